// Packs samples of SAMPLE_SIZE bytes into rows of bits, and unpacks those into bytes.

#define PACK_SAMPLES (PACK_BYTES / SAMPLE_SIZE)
#define CHUNK_BITS PACKED_CHUNK_BITS(SAMPLE_SIZE)
#define CHUNK_PACKS (CHUNK_BITS / PACK_SAMPLES)

#if CHUNK_BITS == 32
typedef u32 Chunk;
#elif CHUNK_BITS == 16
typedef u16 Chunk;
#else
typedef u8 Chunk;
#endif

DEFINE_PACK(Samples, Sample);

#if IS_PACKING

// Bit i is set if sample i is not zero.
FUNCTION u32 nonzero_bits(Pack pack, Sample magnitude) {
  Samples samples;
  samples.pack = pack;
  u32 bits = 0;
#if SAMPLE_SIZE == 1
  UNROLL for (i32 i = 0; i < PACK_BYTES / 4; ++i) {
    // Mark each such byte in its top bit, then gather the four with one product.
    const u32 tops = (((samples.word[i] & 0x7f7f7f7fu) + 0x7f7f7f7fu) | samples.word[i]) & 0x80808080u;
    bits |= tops * 0x00204081u >> 28 << 4 * i;
  }
#else
  UNROLL for (i32 i = 0; i < PACK_SAMPLES; ++i) bits |= (u32)((samples.item[i] & magnitude) != 0) << i;
#endif
  return bits;
}

// The same for a chunk that starts `skew` bytes into an aligned pack.
FUNCTION u32 nonzero_bits_of_packs(const GLOBAL u8* aligned, i32 skew, Sample magnitude) {
  Pack packs[CHUNK_PACKS];
  UNROLL for (i32 p = 0; p < CHUNK_PACKS; ++p) packs[p] = load_pack(aligned + p * PACK_BYTES);
  u64 bits = 0;
  if (skew != 0) {
    bits = (u64)nonzero_bits(load_pack(aligned + CHUNK_PACKS * PACK_BYTES), magnitude) << CHUNK_BITS;
  }
  UNROLL for (i32 p = 0; p < CHUNK_PACKS; ++p) bits |= nonzero_bits(packs[p], magnitude) << p * PACK_SAMPLES;
  return (u32)(bits >> skew / SAMPLE_SIZE);
}

// Loads stay between the bytes `begin` and `end` of the samples. `flip` is all ones to mark the zeros.
KERNEL void pack_bits(i64 first_tile, IN(samples), OUT(mask), AxisTable chunks, i64 count, i64 width,
                      i64 step, i64 begin, i64 end, u64 magnitude, u32 flip) {
  OPEN(const u8, samples);
  OPEN(u8, mask);
  const i64 first = (first_tile + group_id()) * (GROUP_SIZE * CHUNKS_PER_ITEM) + local_id();
  NO_UNROLL for (i32 c = 0; c < CHUNKS_PER_ITEM && first + c * GROUP_SIZE < count; ++c) {
    const Offsets at = axis_offsets(&chunks, first + c * GROUP_SIZE);
    const i32 columns = (i32)clamp(width - at.of[COLUMN], (i64)0, (i64)CHUNK_BITS);
    const i32 skew = (i32)(u64)(samples + at.of[SAMPLE_BYTES]) & (PACK_BYTES - 1);
    const i64 aligned = at.of[SAMPLE_BYTES] - skew;
    u32 bits = 0;
    if (step == SAMPLE_SIZE && aligned >= begin && aligned + (CHUNK_PACKS + 1) * PACK_BYTES <= end) {
      bits = nonzero_bits_of_packs(samples + aligned, skew, (Sample)magnitude);
    } else if (columns > 0) {
      // Repeating the last sample needs no branch, so the loads overlap.
      UNROLL for (i32 i = 0; i < CHUNK_BITS; ++i) {
        const Sample sample =
            *(const GLOBAL Sample*)(samples + at.of[SAMPLE_BYTES] + min(i, columns - 1) * step);
        bits |= (u32)((sample & (Sample)magnitude) != 0) << i;
      }
    }
    *(GLOBAL Chunk*)(mask + at.of[MASK_BYTES]) = (Chunk)((bits ^ flip) & (u32)(((u64)1 << columns) - 1));
  }
}

#else

// A chunk is a pack of results. `skew_mask` is 0, or PACK_BYTES - 1 to move each back to an aligned address.
KERNEL void unpack_bits(i64 first_tile, IN(mask), OUT(out), AxisTable chunks, i64 count, i64 width, i64 step,
                        i32 skew_mask, u32 flip) {
  OPEN(const u8, mask);
  OPEN(u8, out);
  const i64 first = (first_tile + group_id()) * (GROUP_SIZE * CHUNKS_PER_ITEM) + local_id();
  NO_UNROLL for (i32 c = 0; c < CHUNKS_PER_ITEM && first + c * GROUP_SIZE < count; ++c) {
    const Offsets at = axis_offsets(&chunks, first + c * GROUP_SIZE);
    const i32 skew = (i32)(u64)(out + at.of[SAMPLE_BYTES]) & skew_mask;
    GLOBAL u8* const results = out + at.of[SAMPLE_BYTES] - skew;
    const i64 column = at.of[COLUMN] - skew;

    // The bits of the chunk, and those that the skew takes from the one before.
    const GLOBAL u16* const chunk = (const GLOBAL u16*)(mask + at.of[MASK_BYTES]);
    const u32 own = at.of[COLUMN] < width ? chunk[0] : 0;
    const u32 before = skew != 0 && at.of[COLUMN] > 0 ? chunk[-1] : 0;
    const u32 bits = ((own << 16 | before) >> (16 - skew)) ^ flip;

    if (step == 1 && column >= 0 && column + PACK_BYTES <= width && bytes_to_pack_boundary(results) == 0) {
      Samples bytes;
      UNROLL for (i32 i = 0; i < PACK_BYTES / 4; ++i) {
        bytes.word[i] = (bits >> 4 * i & 15) * 0x00204081u & 0x01010101u;
      }
      store_pack(results, bytes.pack);
    } else {
      UNROLL for (i32 i = 0; i < PACK_BYTES; ++i) {
        if (column + i >= 0 && column + i < width) results[i * step] = bits >> i & 1;
      }
    }
  }
}

#endif

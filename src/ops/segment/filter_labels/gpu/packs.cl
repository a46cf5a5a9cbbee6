// How a work-group takes a round of samples, of which each work-item has a few packs.

#define PACK_SAMPLES ((i32)(PACK_BYTES / sizeof(Bits)))
#define sample_of(packs, nth) (packs)[(nth) / PACK_SAMPLES].item[(nth) % PACK_SAMPLES]

DEFINE_PACK(Samples, Bits);

// Where in a round a work-item's nth sample lies. Neighbouring work-items take neighbouring packs.
FUNCTION u32 place_in_round(i32 nth) {
  return (nth / PACK_SAMPLES * GROUP_SIZE + local_id()) * PACK_SAMPLES + nth % PACK_SAMPLES;
}

FUNCTION bool has_whole_packs(const GLOBAL Bits* array, u32 first, u32 count, i32 packs_per_item) {
  return first + GROUP_SIZE * packs_per_item * PACK_SAMPLES <= count && (u64)array % PACK_BYTES == 0;
}

// Samples beyond the end are background.
FUNCTION void load_packs(const GLOBAL Bits* labels, u32 first, u32 count, i32 packs_per_item,
                         Samples* packs) {
  if (has_whole_packs(labels, first, count, packs_per_item)) {
    UNROLL for (i32 p = 0; p < packs_per_item; ++p) {
      packs[p].pack = load_pack(labels + first + place_in_round(p * PACK_SAMPLES));
    }
  } else {
    UNROLL for (i32 n = 0; n < packs_per_item * PACK_SAMPLES; ++n) {
      const u32 position = first + place_in_round(n);
      sample_of(packs, n) = position < count ? labels[position] : 0;
    }
  }
}

// Compares each element of a dense array with a pivot. A tile is a run of consecutive elements.

#define PACK_ELEMENTS ((i32)(PACK_BYTES / sizeof(T)))
#define TILE_ELEMENTS (GROUP_SIZE * PACKS_PER_ITEM * PACK_ELEMENTS)

typedef struct Outcomes Outcomes;
DEFINE_PACK(Values, T);

// The results for one pack of values.
typedef union {
  RESULT_WORD word;
  u8 item[PACK_ELEMENTS];
} Results;

FUNCTION u8 result_for(T value, T pivot, Outcomes outcomes) {
  const u8 at_or_below = value >= pivot ? outcomes.at : outcomes.below;
  const u8 above_or_nan = value >= pivot ? outcomes.above : outcomes.nan;
  return value <= pivot ? at_or_below : above_or_nan;
}

KERNEL void compare(i64 first_tile, IN(input), OUT(out), i64 count, T pivot, Outcomes outcomes) {
  OPEN(const T, input);
  OPEN(u8, out);
  const i64 start = (first_tile + group_id()) * TILE_ELEMENTS;
  const i64 end = min(start + TILE_ELEMENTS, count);

  // A partial tile, or arrays that packs cannot address, go one element at a time.
  if (end - start < TILE_ELEMENTS || (u64)input % PACK_BYTES != 0 || (u64)out % PACK_ELEMENTS != 0) {
    for (i64 i = start + local_id(); i < end; i += GROUP_SIZE) out[i] = result_for(input[i], pivot, outcomes);
    return;
  }

  // Neighbouring work-items take neighbouring packs. All the loads come first, so that they overlap.
  const i64 first = start + local_id() * PACK_ELEMENTS;
  const i32 step = GROUP_SIZE * PACK_ELEMENTS;
  Values values[PACKS_PER_ITEM];
  UNROLL for (i32 p = 0; p < PACKS_PER_ITEM; ++p) values[p].pack = load_pack(input + first + p * step);
  UNROLL for (i32 p = 0; p < PACKS_PER_ITEM; ++p) {
    Results results;
    UNROLL for (i32 i = 0; i < PACK_ELEMENTS; ++i) {
      results.item[i] = result_for(values[p].item[i], pivot, outcomes);
    }
    *(GLOBAL RESULT_WORD*)(out + first + p * step) = results.word;
  }
}

// Turns a block into bit planes, with its borders. Each work-item takes 32 samples of a row.

#define KEY_BITS (8 * (i32)sizeof(Key))

FUNCTION i64 row_offset(const WindowAxes* axes, const PlaneLayout* layout, u32 row) {
  i64 offset = 0;
  UNROLL for (i32 a = RANK - 2; a >= 0; --a) {
    offset += source_offset(&axes->axis[a], layout->origin[a] + row % (u32)layout->shape[a]);
    row /= (u32)layout->shape[a];
  }
  return offset;
}

KERNEL void make_bit_planes(i64 first_tile, IN(input), OUT(planes), INOUT(seen), WindowAxes axes,
                            PlaneLayout layout, KeyCode code) {
  OPEN(const Key, input);
  OPEN(u32, planes);
  OPEN(u32, seen);
  SHARED u32 seen_here[SEEN_WORDS];
  if (local_id() < SEEN_WORDS) seen_here[local_id()] = 0;
  sync_group();

  const u32 rows = (u32)layout.rows;
  const u32 entries = rows * (u32)layout.spans;
  const u32 entry = (u32)(first_tile + group_id()) * GROUP_SIZE + local_id();
  if (entry < entries + rows) {
    // Deal each key's bits to the planes.
    const i64 row = row_offset(&axes, &layout, entry % rows);
    const i64 first = layout.origin[RANK - 1] + entry / rows * SPAN_STEP;
    u32 words[KEY_BITS + 1] = {0};
    u64 set = 0;
    u64 clear = 0;
    NO_UNROLL for (i32 i = SPAN_STEP - 1; i >= 0; --i) {
      const i64 offset = row + source_offset(&axes.axis[RANK - 1], first + i);
      const Key key = offset < 0 ? (Key)code.fill : to_key(input[offset], &code);
      UNROLL for (i32 bit = 0; bit < KEY_BITS; ++bit) words[bit] = 2 * words[bit] + (u32)(key >> bit & 1);
      words[KEY_BITS] = 2 * words[KEY_BITS] + (code.nan != 0 && key == code.nan);
      set |= key;
      clear |= (Key)~key;
    }

    // A word is the low half of its own span, and the high half of the one before.
    UNROLL for (i32 bit = 0; bit <= KEY_BITS; ++bit) {
      if (entry < entries) planes[2 * (bit * entries + entry)] = words[bit];
      if (entry >= rows) planes[2 * (bit * entries + entry - rows) + 1] = words[bit];
    }
    UNROLL for (i32 part = 0; 32 * part < KEY_BITS; ++part) {
      atomic_or32(seen_here + SEEN_SET + part, (u32)(set >> 32 * part));
      atomic_or32(seen_here + SEEN_CLEAR + part, (u32)(clear >> 32 * part));
    }
    if (words[KEY_BITS] != 0) atomic_or32(seen_here + SEEN_NAN, 1u);
  }
  sync_group();
  if (local_id() < SEEN_WORDS) atomic_or32(seen + local_id(), seen_here[local_id()]);
}

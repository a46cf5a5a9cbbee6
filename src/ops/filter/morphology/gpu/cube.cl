// The maximum over 3 x 3 x 3 samples with a constant border, for rows of whole packs. A tile's buffer would
// be nearly half halo, so a work-item takes a few rows of one column of packs through the planes, in
// registers.

// The maxima of three along a row, for the pack at `address`.
FUNCTION Words along_row(const GLOBAL u8* address, bool is_inside, bool has_left, bool has_right,
                         const Keys* keys) {
  const Word outside = (Word)keys->outside;
  Words own;
  FOR_WORDS(w) own.word[w] = outside;
  if (is_inside) own.pack = load_pack(address);
  Word line[PACK_WORDS + 2];
  line[0] = is_inside && has_left ? ((const GLOBAL Word*)address)[-1] : outside;
  FOR_WORDS(w) line[w + 1] = own.word[w];
  line[PACK_WORDS + 1] = is_inside && has_right ? ((const GLOBAL Word*)address)[PACK_WORDS] : outside;

  UNROLL for (i32 w = 0; w < PACK_WORDS + 2; ++w) line[w] = key_of(line[w], keys);
  FOR_WORDS(w) {
    const Word left = bits_from(line[w], line[w + 1], WORD_BITS - SAMPLE_BITS);
    const Word right =
        SAMPLE_BITS < WORD_BITS ? bits_from(line[w + 1], line[w + 2], SAMPLE_BITS) : line[w + 2];
    own.word[w] = greater_keys(greater_keys(left, line[w + 1]), right);
  }
  return own;
}

// The packs in a row of the core divide GROUP_SIZE.
KERNEL void maximum_of_cube(i64 first_tile, IN(input), OUT(out), Tiling tiling, Keys keys) {
  OPEN(const u8, input);
  OPEN(u8, out);
  const Tile tile = tile_at(&tiling, first_tile + group_id());
  const i32 row_packs = tiling.core[X] / PACK_SAMPLES;
  const i64 x = tile.origin[X] + (local_id() & (row_packs - 1)) * PACK_SAMPLES;
  const i64 y = tile.origin[Y] + local_id() / row_packs * CUBE_ROWS;
  const i32 rows_left = (i32)min(tiling.border[Y].length - y, (i64)CUBE_ROWS + 1);
  if (x >= tiling.width || rows_left <= 0) return;
  const i64 row_bytes = bytes_of(tiling.row_stride);
  const i64 plane_bytes = tiling.border[Y].length * row_bytes;
  i64 at = bytes_of(row_start(&tiling, tile.image, tile.origin[Z], y) + x) - plane_bytes;

  // The 3 x 3 maxima of the last plane, and of the last two.
  Words last[CUBE_ROWS];
  Words last_two[CUBE_ROWS];
  UNROLL for (i32 j = 0; j < CUBE_ROWS; ++j) FOR_WORDS(w) last[j].word[w] = last_two[j].word[w] = 0;
  NO_UNROLL for (i32 z = -1; z <= tile.extent[Z]; ++z, at += plane_bytes) {
    const bool has_plane = is_inside(&tiling.border[Z], tile.origin[Z] + z);
    Words rows[CUBE_ROWS + 2];
    UNROLL for (i32 j = -1; j <= CUBE_ROWS; ++j) {
      rows[j + 1] = along_row(input + at + j * row_bytes, has_plane && (j < 0 ? y > 0 : j < rows_left), x > 0,
                              x + PACK_SAMPLES < tiling.width, &keys);
    }
    UNROLL for (i32 j = 0; j < CUBE_ROWS; ++j) {
      const Words square = greater_packs(greater_packs(rows[j], rows[j + 1]), rows[j + 2]);
      Words cube = greater_packs(last_two[j], square);
      FOR_WORDS(w) cube.word[w] = sample_of(cube.word[w], &keys);
      if (z > 0 && j < rows_left) store_pack(out + at - plane_bytes + j * row_bytes, cube.pack);
      last_two[j] = greater_packs(last[j], square);
      last[j] = square;
    }
  }
}

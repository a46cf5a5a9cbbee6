// The maximum over a long window along Y alone, after van Herk (1992) and Gil and Werman (1993). A work-item
// holds a block of rows of one column of packs. A window is the end of one block, some whole blocks, and the
// start of another.

#define BLOCK_ROWS PACKS_PER_ITEM

// The packs in a row of the buffer divide GROUP_SIZE, and the window is longer than a block.
KERNEL void maximum_of_columns(i64 first_tile, IN(input), OUT(out), Tiling tiling, Bounds box, Keys keys,
                               Access access) {
  OPEN(const u8, input);
  OPEN(u8, out);
  SHARED Words starts[BUFFER_WORDS / PACK_WORDS];
  SHARED i64 row_starts[MOST_ROWS];
  LOCAL Word* const buffer = (LOCAL Word*)starts;
  const Tile tile = tile_at(&tiling, first_tile + group_id());
  const i32 column = local_id() & (access.row_packs - 1);
  const Holding held = {(local_id() - column) * BLOCK_ROWS + column, access.row_packs};
  Words own[BLOCK_ROWS];
  load_tile(own, held, buffer, row_starts, input, &tiling, access, &tile, tile.image, &box, &keys);

  // Publish the maxima from the start of the block to each row, and keep those from each row to its end.
  sync_group();
  Words start = own[0];
  FOR_OWN_PACKS(j) starts[held_pack(held, j)] = start = greater_packs(start, own[j]);
  UNROLL for (i32 j = BLOCK_ROWS - 2; j >= 0; --j) own[j] = greater_packs(own[j], own[j + 1]);
  sync_group();

  // The windows of the block's later rows may hold one more whole block than those of the earlier ones.
  const i32 span = (i32)box.span[Y];
  const i32 block_packs = BLOCK_ROWS * access.row_packs;
  Words between;
  Words with_one_more;
  FOR_WORDS(w) with_one_more.word[w] = 0;
  for (i32 block = 1; block <= span / BLOCK_ROWS; ++block) {
    const i32 last = min(held_pack(held, BLOCK_ROWS - 1) + block * block_packs, TILE_PACKS - 1);
    between = with_one_more;
    with_one_more = greater_packs(between, starts[last]);
  }
  FOR_OWN_PACKS(j) {
    if (j + span % BLOCK_ROWS == BLOCK_ROWS) between = with_one_more;
    const i32 end = min(held_pack(held, j) + span * access.row_packs, TILE_PACKS - 1);
    own[j] = greater_packs(greater_packs(own[j], between), starts[end]);
  }

  store_tile(own, held, buffer, row_starts, out, &tiling, access, &tile, 0, &keys);
}

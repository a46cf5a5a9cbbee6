// The recursion over pieces of lines. Each work-item sums its chunk of two blocks, the group scans those
// sums along each piece, and each work-item finishes its blocks from the states that enter them.
//
// With SUMS_ONLY, it stops after the scan and stores carries for the chain to complete.

KERNEL void gaussian_pieces(i64 first_tile, IN(source), OUT(target), INOUT(carries), INOUT(alarm),
                            PieceGeometry geometry, TABLES(PieceTables, tables)) {
  SHARED Pack slots[GROUP_SIZE * SLOT_PACKS];
  SHARED Complex totals[GROUP_SIZE];
  OPEN(const Source, source);
  OPEN(Target, target);
  OPEN(Real, carries);
  OPEN(u32, alarm);
  OPEN_TABLES(PieceTables, tables);

  // Find the piece and the chunk. A work-item without one reads the start of the first line, to no effect.
  const u32 across = ALONG_ROWS ? geometry.chunks_per_piece : geometry.pieces_per_tile;
  const i32 chunk = ALONG_ROWS ? (u32)local_id() % across : (u32)local_id() / across;
  const i32 piece_in_tile = ALONG_ROWS ? (u32)local_id() / across : (u32)local_id() % across;
  const Index first_piece = (Index)(first_tile + group_id()) * geometry.pieces_per_tile;
  const bool has_piece =
      piece_in_tile < geometry.pieces_per_tile && first_piece + piece_in_tile < (Index)geometry.piece_count;
  const Index piece = has_piece ? (Index)geometry.first_piece + first_piece + piece_in_tile : 0;
  const Index row = quotient(piece, geometry.inner_lines);
  const Index outer_line = quotient(row, geometry.pieces_per_line);
  const Offsets at = axis_offsets(&geometry.lines, piece + (outer_line - row) * (Index)geometry.inner_lines);
  const Index piece_start = (row - outer_line * (Index)geometry.pieces_per_line) * geometry.kept;
  const i32 kept = (i32)min((Index)geometry.kept, (Index)geometry.covered - piece_start);
  const i32 chunks = has_piece ? (kept + 2 * geometry.halo + CHUNK - 1) / CHUNK : 0;
  const i32 place = chunk * CHUNK - geometry.halo;
  const Index position = chunk < chunks ? piece_start + place : 0;
  const i64 line_start = chunk < chunks ? at.of[0] : 0;

  // Read it.
  const Complex carried = carried_state(carries, &geometry, first_piece, local_id());
  Real samples[CHUNK];
#if ALONG_ROWS
  SHARED i64 starts[GROUP_SIZE * BLOCKS];
  const Index source_stride = PACKED ? 1 : (Index)geometry.stride[0];
  UNROLL for (i32 i = 0; i < CHUNK; i += BLOCK) {
    starts[local_id() * BLOCKS + i / BLOCK] =
        is_block_inside(&geometry.line, position + i) ? line_start + (position + i) * source_stride : 0;
  }
  sync_warp();
  load_rows(source, source_stride, starts, slots, samples);
#endif
  UNROLL for (i32 i = 0; i < CHUNK; i += BLOCK) {
    if (ALONG_ROWS && is_block_inside(&geometry.line, position + i)) continue;
    load_block(source + line_start, &geometry, position + i, tables->ends.outside_value, samples + i);
  }
  if (SUMS_ONLY && geometry.watches && first_piece == 0 && local_id() == 0) *alarm = 0;
  if (!SUMS_ONLY && geometry.watches) {
    Real energy = 0;
    UNROLL for (i32 i = 0; i < CHUNK; ++i) energy += samples[i] * samples[i];
    report_bad_samples(energy, alarm);
  }

  // Sum its blocks, and scan the sums.
  const TABLE BlockTables* blocks = &tables->blocks;
  LOCAL Pack* const slot = slots + local_id() * SLOT_PACKS;
  ((LOCAL Real*)slot)[END_SAMPLE] = chunk == 0 ? samples[0] : samples[CHUNK - 1];
  Real parts[CHUNK];
  States sums[BLOCKS];
  sum_blocks(blocks, samples, parts, sums);
  put_state(slot, FORWARD, advance(&blocks->power, sums[0].forward, sums[1].forward));
  put_state(slot, BACKWARD, advance(&blocks->power, sums[1].backward, sums[0].backward));
  ((LOCAL Real*)slot)[CHUNK_COUNT] = chunks;
  scan_chunks((LOCAL Real*)slots, totals, carries, &geometry, tables, first_piece, carried);

#if !SUMS_ONLY
  // Finish the blocks, and write those outside the halo.
  Real results[CHUNK];
  const bool has_results = chunk < chunks && place + CHUNK > 0 && place < kept;
  if (has_results) {
    States entering[BLOCKS];
    entering[0].forward = get_state(slot, FORWARD);
    entering[1].backward = get_state(slot, BACKWARD);
    entering[1].forward = advance(&blocks->power, entering[0].forward, sums[0].forward);
    entering[0].backward = advance(&blocks->power, entering[1].backward, sums[1].backward);
    finish_blocks(blocks, parts, entering, lower(entering[1].forward.lowest, entering[0].backward.lowest),
                  results);
  }
  const Index target_stride = PACKED ? 1 : (Index)geometry.stride[1];
  UNROLL for (i32 i = 0; i < CHUNK; i += BLOCK) {
    const i32 count = has_results && place + i >= 0 ? min(kept - place - i, (i32)BLOCK) : 0;
    const i64 start = at.of[1] + (position + i) * target_stride;
    if (count > 0 && (!ALONG_ROWS || count < BLOCK))
      store_results(target + start, target_stride, count, results + i);
#if ALONG_ROWS
    store_rows(target, target_stride, count == BLOCK ? start : NO_BLOCK, starts, slots, results + i);
#endif
  }
#endif
}

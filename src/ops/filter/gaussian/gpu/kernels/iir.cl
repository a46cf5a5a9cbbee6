// The recursion over pieces of lines. Each work-item sums its chunk of two blocks, the group scans those
// sums along each piece, and each work-item finishes its blocks from the states that enter them.
//
// With SUMS_ONLY, it stops after the scan and stores carries, for carry_propagation.cl to complete.

// What a work-item leaves in its slot while it sums its chunk. Registers would spill, and reloading them
// waits behind the reads of other groups.
typedef struct {
  Carried carried;
  /// The work-items at whose levels its sums are used: of the next chunks, or for a carry, of the last.
  i32 ahead, behind;
} Stashed;

KERNEL void gaussian_iir(i64 first_tile, IN(source), OUT(target), INOUT(carries), INOUT(flag),
                         IirGeometry geometry, TABLES(IirTables, tables)) {
  SHARED TileMemory memory;
  OPEN(const Source, source);
  OPEN(Target, target);
  OPEN(Real, carries);
  OPEN(u32, flag);
  OPEN_TABLES(IirTables, tables);

  // Find the piece and the chunk. A work-item without one reads the start of the first line, to no effect.
  const i32 slow = small_quotient(local_id(), geometry.across);
  const i32 fast = local_id() - slow * (i32)geometry.across.value;
  const i32 chunk = ALONG_ROWS ? fast : slow;
  const i32 piece_in_tile = ALONG_ROWS ? slow : fast;
  const Index first_piece = (Index)(first_tile + group_id()) * geometry.pieces_per_tile;
  const bool has_piece =
      piece_in_tile < geometry.pieces_per_tile && first_piece + piece_in_tile < (Index)geometry.piece_count;
  const Index piece = has_piece ? (Index)geometry.first_piece + first_piece + piece_in_tile : 0;
  const Index row = quotient(piece, geometry.inner_lines);
  const Index outer_line = quotient(row, geometry.pieces_per_line);
  const Offsets at =
      axis_offsets(&geometry.lines, piece + (outer_line - row) * (Index)geometry.inner_lines.value);
  const Index piece_start = (row - outer_line * (Index)geometry.pieces_per_line.value) * geometry.kept;
  const i32 kept = (i32)min((Index)geometry.kept, (Index)geometry.covered - piece_start);
  const i32 chunks = has_piece ? (kept + 2 * geometry.halo + CHUNK - 1) / CHUNK : 0;
  const i32 place = chunk * CHUNK - geometry.halo;
  const Index position = chunk < chunks ? piece_start + place : 0;
  const i64 line_start = chunk < chunks ? at.of[0] : 0;

  // Read it.
  const Carried carried = load_carried(carries, &geometry, first_piece, local_id());
  Real samples[CHUNK];
#if ALONG_ROWS
  LOCAL i64* const starts = memory.spare.starts;
  const Index source_stride = PACKED ? 1 : (Index)geometry.stride[0];
  UNROLL for (i32 i = 0; i < CHUNK; i += BLOCK) {
    starts[local_id() * BLOCKS + i / BLOCK] =
        is_block_inside(&geometry.line, position + i) ? line_start + (position + i) * source_stride : 0;
  }
  sync_warp();
  load_rows(source, source_stride, starts, memory.slots, samples);
#endif
  UNROLL for (i32 i = 0; i < CHUNK; i += BLOCK) {
    if (ALONG_ROWS && is_block_inside(&geometry.line, position + i)) continue;
    load_block(source + line_start, &geometry, position + i, tables->borders.outside, samples + i);
  }

  // Put aside what is needed later.
  const Index target_stride = PACKED ? 1 : (Index)geometry.stride[1];
  memory.target_starts[local_id()] = at.of[1] + position * target_stride;
  UNROLL for (i32 b = 0; b < BLOCKS; ++b) {
    const i32 first = place + b * BLOCK;
    memory.result_counts[local_id()][b] =
        (i8)(chunk < chunks && first >= 0 ? clamp(kept - first, 0, (i32)BLOCK) : 0);
  }
  if (!SUMS_ONLY && geometry.entry == FROM_BORDER && has_piece) {
    if (chunk == 0) memory.end_samples[piece_in_tile][FORWARD] = samples[0];
    if (chunk == chunks - 1) memory.end_samples[piece_in_tile][BACKWARD] = samples[CHUNK - 1];
  }
  memory.chunk_counts[local_id()] = (i16)chunks;
  LOCAL Pack* const slot = memory.slots + local_id() * SLOT_PACKS;
  const i32 step = chunk >= chunks ? 0 : ALONG_ROWS ? 1 : geometry.pieces_per_tile;
  const i32 farthest = SUMS_ONLY ? chunks : 1;
  Stashed stashed = {carried, local_id() + min(chunks - 1 - chunk, farthest) * step,
                     local_id() - min(chunk, farthest) * step};
  *(LOCAL Stashed*)slot = stashed;

  // Sum its blocks.
  const TABLE BlockTables* blocks = &tables->blocks;
  const TABLE Factors* block_power = &blocks->run.power;
  const SampleRange own = range_of_blocks(samples);
  Real parts[CHUNK];
  States sums[BLOCKS];
  sum_blocks(blocks, samples, parts, sums);
  States leaving = {advance(block_power, sums[0].forward, sums[1].forward),
                    advance(block_power, sums[1].backward, sums[0].backward)};
  const Real level = leaving.forward.level;
  if (SUMS_ONLY && geometry.checks_samples && first_piece == 0 && local_id() == 0) *flag = 0;
  if (!SUMS_ONLY && geometry.checks_samples && is_flagged(energy_of(own, leaving.forward.re[0])))
    flag_zones(ALL_ZONES, flag);

  // Bring the sums to the levels at which they are used, and scan them.
  memory.levels[local_id()] = level;
  sync_group();
  stashed = *(LOCAL Stashed*)slot;
  leaving.forward = at_level(&tables->ones, leaving.forward, memory.levels[stashed.ahead]);
  leaving.backward = at_level(&tables->ones, leaving.backward, memory.levels[stashed.behind]);
  put_states(slot, leaving, own);
  scan_chunks(&memory, carries, &geometry, tables, first_piece, stashed.carried);

#if !SUMS_ONLY
  // Finish the blocks, and write those outside the halo.
  Real results[CHUNK];
  const LOCAL i8* const counts = memory.result_counts[local_id()];
  if (counts[0] + counts[1] > 0) {
    SampleRange range;
    const States scanned = get_states(slot, memory.levels[local_id()], &range);
    const States entering[BLOCKS] = {
        {scanned.forward, advance(block_power, scanned.backward, sums[1].backward)},
        {advance(block_power, scanned.forward, sums[0].forward), scanned.backward}};
    finish_blocks(blocks, PARITY, parts, entering, range, results);
  }
  UNROLL for (i32 i = 0; i < CHUNK; i += BLOCK) {
    const i32 count = counts[i / BLOCK];
    const i64 start = memory.target_starts[local_id()] + i * target_stride;
    if (count > 0 && (!ALONG_ROWS || count < BLOCK))
      store_results(target + start, target_stride, count, results + i);
#if ALONG_ROWS
    store_rows(target, target_stride, count == BLOCK ? start : NO_BLOCK, starts, memory.slots, results + i);
#endif
  }
#endif
}

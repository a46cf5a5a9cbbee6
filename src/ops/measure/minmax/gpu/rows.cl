// Lines that are dense in memory. A team of neighbouring work-items, a power of two, reads each chunk.

#define LOADS_IN_FLIGHT 4

FUNCTION Extremes read_share(const GLOBAL T* row, i32 length, i32 rank, i32 team_size) {
  const i32 head = min(length, bytes_to_pack_boundary(row) / (i32)sizeof(T));
  const i32 packs = (length - head) / ITEMS_PER_PACK;
  Extremes mine = no_extremes();

  // Whole packs. Past the end the last one is read again, which changes nothing.
  for (i32 first = rank; first < packs; first += LOADS_IN_FLIGHT * team_size) {
    Items loaded[LOADS_IN_FLIGHT];
    i32 start[LOADS_IN_FLIGHT];
    UNROLL for (i32 load = 0; load < LOADS_IN_FLIGHT; ++load) {
      start[load] = head + min(first + load * team_size, packs - 1) * ITEMS_PER_PACK;
      loaded[load].pack = load_pack(row + start[load]);
    }
    UNROLL for (i32 load = 0; load < LOADS_IN_FLIGHT; ++load) {
      UNROLL for (i32 i = 0; i < ITEMS_PER_PACK; ++i)
          absorb_key(&mine, key_in(&loaded[load], i), start[load] + i);
    }
  }

  // The elements before the first pack and after the last.
  const i32 in_packs = packs * ITEMS_PER_PACK;
  NO_UNROLL for (i32 loose = rank; loose < length - in_packs; loose += team_size) {
    const i32 at = loose < head ? loose : loose + in_packs;
    absorb_key(&mine, key_of(row[at]), at);
  }
  return mine;
}

KERNEL void minmax_rows(i64 first_tile, IN(data), RESULTS, SweepGeometry sweep) {
  SHARED Extremes board[GROUP_SIZE];
  OPEN(const T, data);
  OPEN_RESULTS;
  const i32 team_bits = popcount32(sweep.team_size - 1);
  const i32 rank = local_id() & (sweep.team_size - 1);
  const i64 team = ((first_tile + group_id()) * GROUP_SIZE + local_id()) >> team_bits;
  const i64 line = sweep.chunks == 1 ? team : team / sweep.chunks;
  const i64 chunk = team - line * sweep.chunks;
  const bool has_work = line < sweep.lines;

  const Offsets at = chunk_offsets(&sweep, has_work ? line : 0, chunk);
  const i32 length = has_work ? length_of_chunk(&sweep, chunk) : 0;
  const Extremes mine = read_share(data + at.of[INPUT], length, rank, sweep.team_size);
  const Extremes found = join_team(mine, rank, sweep.team_size, 1, board);
  if (has_work && rank == 0)
    store_extremes(results, at.of[TARGET], found, at.of[POSITION], sweep.line_stride[POSITION]);
}

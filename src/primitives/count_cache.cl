// Gathers a work-group's additions to a large table of counts in local memory, so that the commonest indices
// do not queue for their words of the table. The first index to ask for a line keeps it, and one that finds
// its lines taken goes straight to the table. So a group should first offer a sample from all over its tile.
//
// The kernel defines CACHE_BITS.

#define CACHE_LINES (1 << CACHE_BITS)
#define CACHE_PROBES 2
#define VACANT_LINE (~0u)

typedef struct {
  LOCAL u32* indices;
  LOCAL u32* counts;
  GLOBAL u32* table;
} CountCache;

// `memory` has 2 * CACHE_LINES words.
FUNCTION CountCache open_cache(LOCAL u32* memory, GLOBAL u32* table) {
  const CountCache cache = {memory, memory + CACHE_LINES, table};
  for (i32 line = local_id(); line < CACHE_LINES; line += GROUP_SIZE) {
    cache.indices[line] = VACANT_LINE;
    cache.counts[line] = 0;
  }
  sync_group();
  return cache;
}

// The place in a tile of the sample that this work-item offers first. The steps follow the golden ratio.
FUNCTION i32 place_to_offer(i32 tile_size) {
  return (i32)high_product32(local_id() * 0x9e3779b9u, tile_size);
}

FUNCTION bool claim_line(LOCAL u32* line, u32 index) {
#if IS_GPU
  const u32 seen = *(volatile LOCAL u32*)line;
  if (seen != VACANT_LINE) return seen == index;
#endif
  const u32 found = atomic_cas32(line, VACANT_LINE, index);
  return found == VACANT_LINE || found == index;
}

FUNCTION void add_to_count(CountCache cache, u32 index, u32 amount) {
  // Neighbouring indices get neighbouring lines, so that they are flushed together.
  u32 line = (index + (index >> CACHE_BITS) * 0x9e37u) % CACHE_LINES;
  UNROLL for (i32 probe = 0; probe < CACHE_PROBES; ++probe) {
    if (claim_line(cache.indices + line, index)) {
      atomic_add32(cache.counts + line, amount);
      return;
    }
    line = (line + CACHE_LINES / 2 + 1) % CACHE_LINES;
  }
  atomic_add32(cache.table + index, amount);
}

FUNCTION void flush_cache(CountCache cache) {
  sync_group();
  for (i32 line = local_id(); line < CACHE_LINES; line += GROUP_SIZE) {
    if (cache.counts[line] != 0) atomic_add32(cache.table + cache.indices[line], cache.counts[line]);
  }
}

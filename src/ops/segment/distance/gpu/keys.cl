// The keys of the passes, which transform.hpp describes. Without LABEL_WORD they are squared distances.
// An Index holds a place along a line, and a Gap the difference of two.

typedef struct Metric Metric;

#ifndef LABEL_WORD

typedef f32 Key;
typedef f32 Gap;

FUNCTION Key least_key() { return 0; }
FUNCTION Key no_site(Metric metric) { return INFINITY; }
FUNCTION Key key_of_site(const GLOBAL u8* input, i64 index, Metric metric) { return 0; }
FUNCTION Key moved(Key key, Gap gap, Metric metric) { return fma(metric.weight, gap * gap, key); }
FUNCTION bool is_less(Key a, Key b) { return a < b; }

// Floats that are not negative sort as their bits do, and some GPUs take the least of three integers at once.
FUNCTION Key lesser(Key a, Key b) { return f32_from_bits(min(f32_bits(a), f32_bits(b))); }

// No weight is less than 1.
FUNCTION Key result_of(Key key, Metric metric) { return root_of_zero_or_large(key) * metric.unit; }

// These store what the pass writes: a key, or what result_of has made of it.
FUNCTION i32 stored_bytes(Metric metric) { return sizeof(Key); }
FUNCTION void store(GLOBAL u8* place, Key key, Metric metric) { *(GLOBAL Key*)place = key; }

#else

typedef struct __attribute__((aligned(2 * sizeof(LABEL_WORD)))) {
  LABEL_WORD rank;
  LABEL_WORD cost;
} Key;
typedef Index Gap;

FUNCTION Key key_of(u64 rank, u64 cost) {
  const Key key = {(LABEL_WORD)rank, (LABEL_WORD)cost};
  return key;
}

FUNCTION Key least_key() { return key_of(0, 0); }
FUNCTION Key no_site(Metric metric) { return key_of(0, metric.too_far); }

FUNCTION Key key_of_site(const GLOBAL u8* input, i64 index, Metric metric) {
  const u64 bits = metric.label_bytes == 1   ? input[index]
                   : metric.label_bytes == 2 ? ((const GLOBAL u16*)input)[index]
                   : metric.label_bytes == 4 ? ((const GLOBAL u32*)input)[index]
                                             : ((const GLOBAL u64*)input)[index];
  return key_of(rank_of_label(bits, metric), 0);
}

// One step past the reach is too far already, and more might overflow.
FUNCTION Key moved(Key key, Gap gap, Metric metric) {
  const LABEL_WORD steps = (LABEL_WORD)min(max(gap, -gap), (Gap)metric.reach + 1);
  key.cost += (LABEL_WORD)metric.step_cost * steps * steps;
  return key;
}

FUNCTION bool is_less(Key a, Key b) {
  if (sizeof(LABEL_WORD) == 4) return ((u64)a.cost << 32 | a.rank) < ((u64)b.cost << 32 | b.rank);
  return (a.cost < b.cost) | ((a.cost == b.cost) & (a.rank < b.rank));
}

FUNCTION Key lesser(Key a, Key b) {
  const bool takes_b = is_less(b, a);
  return key_of(takes_b ? b.rank : a.rank, takes_b ? b.cost : a.cost);
}

FUNCTION Key result_of(Key key, Metric metric) {
  return key_of(key.cost < (LABEL_WORD)metric.too_far ? label_of_rank(key.rank, metric) : 0, 0);
}

FUNCTION i32 stored_bytes(Metric metric) { return metric.finishes ? metric.label_bytes : sizeof(Key); }

// A result has a cost of 0, so a whole narrow key also serves as a label of 64 bits.
FUNCTION void store(GLOBAL u8* place, Key key, Metric metric) {
  const i32 bytes = stored_bytes(metric);
  if (bytes == sizeof(Key)) *(GLOBAL Key*)place = key;
  if (bytes == 1) *place = (u8)key.rank;
  if (bytes == 2) *(GLOBAL u16*)place = (u16)key.rank;
  if (bytes == 4) *(GLOBAL u32*)place = (u32)key.rank;
  if (bytes == 8 && sizeof(LABEL_WORD) == 8) *(GLOBAL u64*)place = key.rank;
}

#endif

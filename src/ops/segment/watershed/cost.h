// Shared by the host and the kernels: what a way from a marker costs. Level is an unsigned type.

typedef struct {
  // The highest level on the way, and the steps since it reached that level.
  Level level;
  u32 steps;
} Cost;

FUNCTION Level level_of(Level bits, const Encoding* encoding) {
  return key_of_value(bits, &encoding->order) ^ (Level)encoding->flip;
}

FUNCTION Cost cost_of(Level level, u32 steps) {
  const Cost cost = {level, steps};
  return cost;
}

// More than any way costs.
FUNCTION Cost no_way() { return cost_of(~(Level)0, UNREACHED); }

FUNCTION bool is_cheaper(Cost a, Cost b) {
  if (sizeof(Level) == sizeof(u32)) return ((u64)a.level << 32 | a.steps) < ((u64)b.level << 32 | b.steps);
  return a.level < b.level || (a.level == b.level && a.steps < b.steps);
}

// A cheaper way stays at least as cheap after a step. So costs may be lowered in any order, and always end
// the same.
FUNCTION Cost after_step(Cost way, Level level) {
  const u32 unless_higher = (u32)(level > way.level) - 1;
  return cost_of(max(level, way.level), min(way.steps + 1, UNREACHED) & unless_higher);
}

// A sample at its own level can get no cheaper. Most end so.
FUNCTION bool is_final(Cost cost) { return cost.steps == 0; }

FUNCTION bool can_fall(Cost cost) { return cost.steps - 1 < UNREACHED; }

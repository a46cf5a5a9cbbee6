// What several steps need.

#define OPEN_ARRAY(Type, name) level.name = (GLOBAL Type*)(memory + offsets->name);

FUNCTION Level open_level(const Plan* plan, const LevelOffsets* offsets, GLOBAL u8* memory, GLOBAL i32* rows,
                          GLOBAL u8* operand) {
  Level level;
  level.plan = *plan;
  LEVEL_ARRAYS(OPEN_ARRAY)
  level.rows = rows;
  level.operand = operand;
  return level;
}

FUNCTION f32 lesser(f32 a, f32 b) { return a < b ? a : b; }
FUNCTION f32 greater(f32 a, f32 b) { return a > b ? a : b; }
FUNCTION f32 bounded(f32 value, f32 most) { return lesser(greater(value, -most), most); }
FUNCTION i32 magnitude(i32 value) { return value < 0 ? -value : value; }

// For a value from 1 up: its logarithm to base 2, drawn straight between the powers of two, in these units.
enum { LOG2_UNIT = 1 << 23 };
FUNCTION i32 fixed_log2(f32 value) { return (i32)(f32_bits(value) - f32_bits(1.0F)); }

FUNCTION Motion motion_of(i32 u, i32 v) {
  const Motion motion = {u, v};
  return motion;
}

FUNCTION Motion plus(Motion a, Motion b) { return motion_of(a.u + b.u, a.v + b.v); }
FUNCTION Motion minus(Motion a, Motion b) { return motion_of(a.u - b.u, a.v - b.v); }
FUNCTION Motion doubled(Motion motion) { return motion_of(2 * motion.u, 2 * motion.v); }

FUNCTION Motion within(Motion motion, i32 limit) {
  return motion_of(clamp(motion.u, -limit, limit), clamp(motion.v, -limit, limit));
}

FUNCTION i32 city_block_distance(Motion a, Motion b) { return magnitude(a.u - b.u) + magnitude(a.v - b.v); }
FUNCTION i32 chessboard_distance(Motion a, Motion b) {
  return max(magnitude(a.u - b.u), magnitude(a.v - b.v));
}
FUNCTION f32 in_pixels(i32 distance) { return (f32)distance * (1.0F / (f32)PIXEL); }

FUNCTION bool is_trusted(const GLOBAL Segment* segment) {
  return segment->verdict == RELIABLE || segment->verdict == RIVAL_MAY_MATCH;
}

FUNCTION GLOBAL Link* links_of(const Level* level, i64 segment) {
  return level->links + segment * level->plan.links;
}

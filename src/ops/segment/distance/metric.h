// Shared by host code and kernels: what a pass along one axis needs to know.

struct Metric {
  // No site further than this many samples matters.
  i64 reach;
  // Whether the pass writes results in place of keys.
  i32 finishes;

  // For distances: the squared length of a step in `unit`s, and that unit.
  f32 weight;
  f32 unit;

  // For labels: the squared length of a step as an integer, and the least such cost that is too far.
  i32 label_bytes;
  u64 step_cost;
  u64 too_far;
  // The label's sign bit, if it has one, and the bits to flip in a negative label so that all are in order.
  u64 sign;
  u64 negative_flip;
  // A label's bits are cut down to this, which makes every true byte of a bool 1.
  u64 largest_bits;
};

// A label's bits as an unsigned number that sorts as the label does.
FUNCTION u64 rank_of_label(u64 bits, struct Metric metric) {
  if (bits > metric.largest_bits) return metric.largest_bits;
  return bits ^ ((bits & metric.sign) != 0 ? metric.negative_flip : metric.sign);
}

FUNCTION u64 label_of_rank(u64 rank, struct Metric metric) {
  return rank ^ ((rank & metric.sign) != 0 ? metric.sign : metric.negative_flip);
}

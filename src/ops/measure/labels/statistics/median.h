// Shared by host code and kernels.

/// The range of ordered_bits in which a middle value is known to lie: `low` and up to `width` above
/// it. Each 2^shift of them share a bin. A width of 0 leaves nothing to count.
struct Bracket {
  u64 low;
  u64 width;
  i64 shift;
};

/// A cell has a bracket for each of its two middle values.
enum { MIDDLES = 2 };

enum { MEDIAN_GROUP_SIZE = 128, MEDIAN_PIXELS_PER_ITEM = 32 };

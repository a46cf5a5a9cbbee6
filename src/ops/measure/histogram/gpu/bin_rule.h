// Shared by the host and the kernel. bins.hpp says what the fields mean.

/// How the kernel finds a sample's bin.
#define BY_ONE_WINDOW 0
#define BY_PREFIXES 1
#define BY_SEARCH 2
#define BY_RULER 3
#define BY_ROUNDING 4

enum { MOST_PREFIXES = 4 };

struct BinRule {
  u64 first_key;
  u64 last_key;
  u64 span;
  /// The starts of windows without their `low_bits`. The last is repeated if there are fewer.
  u64 prefixes[MOST_PREFIXES];
  i32 low_bits;
  i32 bins;
  i32 windows;
  i32 shift;
  i32 per_window;
  f32 offset;
  /// The bins of one window may be cut into bands of this many, so that each fits local memory.
  i32 band_bins;
  i32 bands;
};

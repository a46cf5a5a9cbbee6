// Shared by the host and the kernel. bins.hpp says what the fields mean.

/// How the kernel finds a sample's bin.
#define BY_ONE_WINDOW 0
#define BY_FEW_WINDOWS 1
#define BY_SEARCH 2
#define BY_RULER 3

enum { FEW_WINDOWS = 4 };

struct BinRule {
  u64 first_key;
  u64 last_key;
  u64 span;
  /// The last is repeated if there are fewer.
  u64 few_starts[FEW_WINDOWS];
  i32 bins;
  i32 windows;
  i32 shift;
  i32 per_window;
  f32 offset;
  f32 margin;
};

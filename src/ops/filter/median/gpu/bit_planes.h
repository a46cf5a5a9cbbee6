// Shared by host code and kernels: the keys of a padded block, as one plane for each of their bits, and a
// last plane that marks NaN.
//
// A plane is an array [span][row] of 64-bit entries. Span s holds positions 32 s to 32 s + 63 of its row, so
// any 32 neighbours are one load and one shift.

enum { SPAN_STEP = 32 };

typedef struct {
  /// The padded position at which the block starts, and its padded shape.
  i64 origin[8];
  i64 shape[8];
  i64 rows, spans;
} PlaneLayout;

/// Words that say what some key has: each bit set (two words), each bit clear (two words), and NaN.
enum { SEEN_SET = 0, SEEN_CLEAR = 2, SEEN_NAN = 4, SEEN_WORDS = 5 };

/// Up to 32 neighbours in a window: their entry in a plane, from that of the window's corner, and a bit for
/// each.
typedef struct {
  u32 entry;
  u32 members;
} WindowWord;

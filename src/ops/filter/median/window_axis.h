// Shared by host code and kernels: an axis of the array, and the window's part along it.
// A padded position counts from the start of the first result's window.

typedef struct {
  Border border;
  i64 length;
  /// In samples.
  i64 stride;
  /// The window's extent, and how much of it comes before its result.
  i64 window, before;
  /// The axis holds this many lines, interleaved. `border`, `window` and `before` are those of one line.
  i64 channels;
} WindowAxis;

/// Stands for an offset beyond a constant border. A sum of offsets that includes it is negative.
#define BEYOND_BORDER (-((i64)1 << 59))

/// The offset of the sample that a padded position holds.
FUNCTION i64 source_offset(const WindowAxis* axis, i64 position) {
  const i64 pixel = axis->channels == 1 ? position : position / axis->channels;
  const i64 channel = position - pixel * axis->channels;
  if (is_constant_at(&axis->border, pixel - axis->before)) return BEYOND_BORDER;
  return (repeated_anywhere(&axis->border, pixel - axis->before) * axis->channels + channel) * axis->stride;
}

enum { MOST_WINDOW_AXES = 8 };

/// Slowest first.
typedef struct {
  WindowAxis axis[MOST_WINDOW_AXES];
} WindowAxes;

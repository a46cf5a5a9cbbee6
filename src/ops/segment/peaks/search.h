// Shared by host code and kernels: an array that is searched for peaks.
//
// A sample's key is an unsigned number in the order of the values, and its place is its index in C order.
// Its window is the samples within the radius along every axis. A cell is a box so small that it lies in the
// window of each of its samples. So only a cell's best sample is a candidate, and the windows of all the
// candidates cover the array about twice per axis, whatever the radius.

enum { MOST_SEARCH_AXES = 8 };

/// The keys of the samples that take part.
typedef struct {
  KeyRule order;
  /// Samples with other keys are left out: NaN, and those that are too low to be a peak or to hide one.
  u64 lowest, highest;
} PeakKeys;

/// Strides are in elements.
typedef struct {
  i64 extent;
  /// Less than the extent.
  i64 radius;
  i64 value_stride, mask_stride, place_stride;
  /// For the number of the image within its batch.
  i64 image_stride;
} SearchAxis;

/// The axes may come in any order. Work goes fastest along the last.
typedef struct {
  SearchAxis axis[MOST_SEARCH_AXES];
  PeakKeys keys;
} Search;

// Shared by host code and kernels. The axes are x, y and z, from the fastest in memory. An image of two has
// no y, and one of a single axis has only x.

enum { SURFACE_AXES = 3, SURFACE_GROUP_SIZE = 256, SURFACE_STEPS = 32, SURFACE_UNROLLED_STEPS = 4 };

struct SurfaceGeometry {
  i64 extent[SURFACE_AXES];
  /// In elements.
  i64 stride[SURFACE_AXES];
  /// The least and the greatest coordinate that has a key. They are outside the extent where there is a halo.
  i64 first[SURFACE_AXES];
  i64 last[SURFACE_AXES];
  /// A key other than 0 that stands for label 0, if there is one; and the key that all above it stand for.
  u64 other_zero;
  u64 greatest_key;
  /// The bit of each axis in the number of a direction, or 0 if the image lacks it.
  i32 axis_bit[SURFACE_AXES];
  i32 directions;
};

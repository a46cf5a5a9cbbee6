// Shared by host code and kernels: see band.hpp.

/// The results in a block, and the steps that a kernel takes at once.
enum { BAND_ROWS = 8, BAND_BATCH = 4 };

/// A coarse grid has a sample for at most LARGEST_FACTOR of the fine one, and a spline spans at most so many.
enum { LARGEST_FACTOR = 8, FLOAT32_SPLINE_CELLS = 6, FLOAT64_SPLINE_CELLS = 8 };

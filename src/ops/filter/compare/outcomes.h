// Shared by the host and the kernel.

// The result, 0 or 1, for an element that is below a pivot, at it, above it, or NaN.
struct Outcomes {
  u8 below;
  u8 at;
  u8 above;
  u8 nan;
};

// Shared by host code and kernels: which derivatives each feature is made of, in an image of `rank` axes.

enum Feature { GRADIENT_MAGNITUDE, LAPLACE, HESSIAN_EIGENVALUES };

/// An image's axes, from the fastest in memory.
enum { ACROSS, DOWN, DEEP };

enum { ORDERS = 3, MOST_DERIVATIVES = 6, LARGEST_FUSED_RADIUS = 32 };

/// The Hessian's diagonal comes first, and then xy, xz and yz.
FUNCTION i32 derivative_count(i32 feature, i32 rank) {
  return feature == HESSIAN_EIGENVALUES ? rank * (rank + 1) / 2 : rank;
}

FUNCTION i32 result_count(i32 feature, i32 rank) { return feature == HESSIAN_EIGENVALUES ? rank : 1; }

/// How often a derivative differentiates along an axis.
FUNCTION i32 order_along(i32 feature, i32 rank, i32 derivative, i32 axis) {
  if (axis >= rank) return 0;
  if (derivative >= rank) return axis == DEEP - (derivative - rank) ? 0 : 1;
  if (axis != derivative) return 0;
  return feature == GRADIENT_MAGNITUDE ? 1 : 2;
}

/// Whether a feature has derivatives of this order along any one axis.
FUNCTION bool uses_order(i32 feature, i32 order) {
  return order == 0 || feature == HESSIAN_EIGENVALUES || order == order_along(feature, 1, 0, ACROSS);
}

/// Where an order stands among those that a feature uses.
FUNCTION i32 order_index(i32 feature, i32 order) { return feature == LAPLACE ? order / 2 : order; }

FUNCTION i32 order_count(i32 feature) { return feature == HESSIAN_EIGENVALUES ? 3 : 2; }

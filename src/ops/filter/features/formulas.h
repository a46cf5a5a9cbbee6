// Shared by host code and kernels: each feature from its derivatives. A Value is one Real on a GPU, and a
// vector of them on the CPU. A NaN in any derivative reaches every result.

/// A magnitude to divide by. Its reciprocal is an ordinary number too.
FUNCTION Value divisor_near(Value size) {
  return lower(higher(size, splat(1 / LARGEST_DIVISOR)), splat(LARGEST_DIVISOR));
}

/// The root of the sum of squares, with no overflow or underflow on the way.
FUNCTION Value length_of(const Value* values, i32 count) {
  Value largest = magnitude(values[0]);
  UNROLL for (i32 i = 1; i < count; ++i) largest = higher(largest, magnitude(values[i]));
  largest = divisor_near(largest);
  const Value scale = reciprocal(largest);
  Value squares = splat(0);
  UNROLL for (i32 i = 0; i < count; ++i) squares = squares + (values[i] * scale) * (values[i] * scale);
  return largest * root(squares);
}

FUNCTION void eigenvalues_2d(const Value* hessian, Value* results) {
  const Value xx = splat(0.5F) * hessian[0];
  const Value yy = splat(0.5F) * hessian[1];
  const Value deviation[2] = {xx - yy, hessian[2]};
  const Value spread = length_of(deviation, 2);
  results[0] = xx + yy + spread;
  results[1] = xx + yy - spread;
}

/// The root of t³ - t = d that is at least 1, for d from 0 to 2 / sqrt(27). It is never near another.
FUNCTION Value largest_root(Value d) {
  // A fitted cubic is within 8e-5, and each of Newton's steps squares the error.
  Value t = splat(1) + d * (splat(0.49715F) + d * (splat(-0.3245F) + d * splat(0.20166F)));
  UNROLL for (i32 step = 0; step < (sizeof(Real) == 4 ? 1 : 2); ++step) {
    t = t - (t * (t * t - splat(1)) - d) * reciprocal(splat(3) * t * t - splat(1));
  }
  return t;
}

/// The characteristic cubic loses half the digits of two roots that are close, so it gives only the third.
/// The gap between those two is the size of what is left of the matrix without that one.
FUNCTION void eigenvalues_3d(const Value* hessian, Value* results) {
  const Value one_half = splat(0.5F);
  const Value one_third = splat((Real)1 / 3);
  const Value half_root_3 = splat(ROOT_3 / 2);

  // Take the mean away, and scale the rest so that its eigenvalues are the roots of t³ - t = determinant.
  const Value mean = one_third * hessian[0] + one_third * hessian[1] + one_third * hessian[2];
  const Value split = one_half * hessian[0] - one_half * hessian[1];
  const Value excess = one_third * (hessian[2] - hessian[0]) + one_third * (hessian[2] - hessian[1]);
  const Value deviation[5] = {split, half_root_3 * excess, hessian[3], hessian[4], hessian[5]};
  const Value spread = length_of(deviation, 5);
  const Value scale = reciprocal(divisor_near(spread));
  const Value zz = excess * scale;
  const Value xx = split * scale - one_half * zz;
  const Value yy = splat(0) - xx - zz;
  const Value xy = hessian[3] * scale;
  const Value xz = hessian[4] * scale;
  const Value yz = hessian[5] * scale;

  const Value determinant = xx * (yy * zz - yz * yz) + xy * (splat(2) * xz * yz - xy * zz) - xz * xz * yy;
  const Value lone = with_sign_of(largest_root(magnitude(determinant)), determinant);

  // The adjugate of the matrix less `lone`, over its trace, projects on that eigenvector. What is left has
  // the eigenvalues 0 and ±gap.
  const Value x = xx - lone;
  const Value y = yy - lone;
  const Value z = zz - lone;
  const Value share = splat(1.5F) * lone * reciprocal(splat(3) * lone * lone - splat(1));
  const Value left[5] = {one_half * (xx - yy - share * (y * z - yz * yz - (x * z - xz * xz))),
                         half_root_3 * (zz + one_half * lone - share * (x * y - xy * xy)),
                         xy - share * (xz * yz - xy * z), xz - share * (xy * yz - xz * y),
                         yz - share * (xy * xz - yz * x)};
  Value squares = splat(0);
  UNROLL for (i32 i = 0; i < 5; ++i) squares = squares + left[i] * left[i];
  const Value gap = root(squares);

  const Value upper = gap - one_half * lone;
  const Value under = splat(0) - gap - one_half * lone;
  results[0] = mean + spread * higher(lone, upper);
  results[1] = mean + spread * lower(higher(lone, under), upper);
  results[2] = mean + spread * lower(lone, under);
}

FUNCTION void combine(i32 feature, i32 rank, const Value* derivatives, Value* results) {
  if (feature == GRADIENT_MAGNITUDE) {
    results[0] = length_of(derivatives, rank);
  } else if (feature == LAPLACE) {
    results[0] = derivatives[0];
    UNROLL for (i32 i = 1; i < rank; ++i) results[0] = results[0] + derivatives[i];
  } else if (rank == 2) {
    eigenvalues_2d(derivatives, results);
  } else {
    eigenvalues_3d(derivatives, results);
  }
}

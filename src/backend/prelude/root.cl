// The square root of 0, or of a value from 1 to infinity, rounded as sqrt rounds it. On NVIDIA this is the
// usual way through sqrt, without the branch to a slow way for 0 and denormals.
FUNCTION f32 root_of_zero_or_large(f32 value) {
#if NVIDIA_ARCH
  f32 inverse;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(fmax(value, 1.0f)));
  const f32 root = value * inverse;
  // Infinity comes out as NaN, which fmin drops.
  return fmin(fma(fma(-root, root, value), 0.5f * inverse, root), value);
#else
  return sqrt(value);
#endif
}

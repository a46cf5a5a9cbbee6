// The lesser and the greater of two floats, or NaN if either is. From Ampere on, each is one instruction.

FUNCTION f32 min_or_nan(f32 a, f32 b) {
#if NVIDIA_ARCH >= 80
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return b < a || b != b ? b : a;
#endif
}

FUNCTION f32 max_or_nan(f32 a, f32 b) {
#if NVIDIA_ARCH >= 80
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return b > a || b != b ? b : a;
#endif
}

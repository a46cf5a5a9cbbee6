// 1 / value within one unit in the last place, for values from 2^-126 to 2^126. On NVIDIA this is one
// instruction, where a division also has to look out for denormals.
FUNCTION f32 fast_reciprocal(f32 value) {
#if NVIDIA_ARCH
  f32 result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
#else
  return 1.0f / value;
#endif
}

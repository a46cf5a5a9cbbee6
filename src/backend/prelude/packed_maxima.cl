// The greater of each pair of unsigned integers, several to a word.

FUNCTION u32 max_of_halves(u32 a, u32 b) {
#if NVIDIA_ARCH >= 90
  asm("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return (max(a, b) & 0xffff0000u) | max(a & 0xffffu, b & 0xffffu);
#endif
}

FUNCTION u32 max_of_bytes(u32 a, u32 b) {
  const u32 even = 0x00ff00ffu;
  return (max_of_halves(a, b) & ~even) | max_of_halves(a & even, b & even);
}

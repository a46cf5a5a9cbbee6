// Arithmetic on four bytes in a word.

#if NVIDIA_ARCH
// `sum` plus the absolute differences of the four pairs of unsigned bytes.
FUNCTION u32 add_byte_distances(u32 sum, u32 a, u32 b) {
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}
#endif

// Bytes `first` to `first` + 3 of the eight in two words.
FUNCTION u32 bytes_from(u32 low, u32 high, i32 first) { return (u32)(((u64)high << 32 | low) >> 8 * first); }

// Arithmetic on four bytes in a word.

// `sum` plus the absolute differences of the four pairs of unsigned bytes.
FUNCTION u32 add_byte_distances(u32 sum, u32 a, u32 b) {
#if NVIDIA_ARCH
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#else
  UNROLL for (i32 shift = 0; shift < 32; shift += 8) {
    sum += abs((i32)(a >> shift & 0xff) - (i32)(b >> shift & 0xff));
  }
#endif
  return sum;
}

// Bytes `first` to `first` + 3 of the eight in two words.
FUNCTION u32 bytes_from(u32 low, u32 high, i32 first) { return (u32)(((u64)high << 32 | low) >> 8 * first); }

// The type that a kernel computes in: Real, of REAL_BYTES.

#if REAL_BYTES == 4
#define REAL_MAX 0x1.fffffep127f
#else
#define REAL_MAX 0x1.fffffffffffffp1023
#endif

// Of the recursion: one is real, and the other stands for a conjugate pair.
#define POLES 2

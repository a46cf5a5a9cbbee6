// The type that a kernel computes in: Real, of REAL_BYTES.

#if REAL_BYTES == 4
#define REAL_MAX 0x1.fffffep127f
#define POLES 3
#else
#define REAL_MAX 0x1.fffffffffffffp1023
#define POLES 5
#endif

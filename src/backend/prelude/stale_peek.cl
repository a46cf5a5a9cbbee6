// Reads some value that a word has had, while others may be changing it with atomics. Unlike atomic_peek,
// this may come from the nearest cache.

#if NVIDIA_ARCH
#define stale_peek32(pointer) (*(pointer))
#define stale_peek64(pointer) (*(pointer))
#else
#define stale_peek32 atomic_peek32
#define stale_peek64 atomic_peek64
#endif

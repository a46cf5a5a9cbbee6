// Reads some value that a word has had, while others may be changing it with atomics. Unlike atomic_peek,
// this may come from the nearest cache.

#if IS_GPU
#define stale_peek32(pointer) (*(pointer))
#else
#define stale_peek32 atomic_peek32
#endif

#if NVIDIA_ARCH && HAS_INT64_ATOMICS
#define stale_peek64(pointer) (*(pointer))
#else
#define stale_peek64 atomic_peek64
#endif

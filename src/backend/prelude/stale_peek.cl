// Reads some value that a word has had, while others may be changing it with atomics. Unlike atomic_peek,
// this may come from the nearest cache. Simulators would report a load as a race, so only GPUs make one.

#if NVIDIA_ARCH
#define stale_peek32(pointer) (*(pointer))
#define stale_peek64(pointer) (*(pointer))
#elif IS_GPU
#define stale_peek32(pointer) (*(volatile GLOBAL u32*)(pointer))
#define stale_peek64 atomic_peek64
#else
#define stale_peek32 atomic_peek32
#define stale_peek64 atomic_peek64
#endif

// Uses of the cache that only change how fast a kernel is.

#if NVIDIA_ARCH

FUNCTION void prefetch_to_l2(const GLOBAL void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"((u64)address));
}

// Some value that the word has had, while others may be changing it with atomics.
FUNCTION u32 stale_peek32(GLOBAL u32* word) { return *word; }
FUNCTION u64 stale_peek64(GLOBAL u64* word) { return *word; }

#else

FUNCTION void prefetch_to_l2(const GLOBAL void* address) {}
#define stale_peek32 atomic_peek32
#define stale_peek64 atomic_peek64

#endif

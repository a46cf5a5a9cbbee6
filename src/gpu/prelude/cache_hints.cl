// Uses of the cache that only change how fast a kernel is.

#if NVIDIA_ARCH

FUNCTION void prefetch_to_l2(const GLOBAL void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"((u64)address));
}

// Some value that the word has had, while others may be changing it with atomics.
FUNCTION u64 stale_peek64(GLOBAL u64* word) { return *word; }

#else

FUNCTION void prefetch_to_l2(const GLOBAL void* address) {}
FUNCTION u64 stale_peek64(GLOBAL u64* word) { return atomic_peek64(word); }

#endif

// Asks for a line of device memory that will soon be read. Elsewhere than on NVIDIA it does nothing.

FUNCTION void prefetch_line(const GLOBAL void* address) {
#if NVIDIA_ARCH
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}

#pragma once

#include "core/numbers.hpp"

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace voxpace {

/// While it lives, this thread takes denormal numbers for 0. Many processors are far slower on them.
class FlushDenormals {
 public:
  FlushDenormals() : callers_mode_(mode()) { set_mode(callers_mode_ | flush_bits); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { set_mode(callers_mode_); }

 private:
#if defined(__x86_64__) || defined(_M_X64)
  static constexpr u64 flush_bits = 0x8040;  // FTZ and DAZ
  static u64 mode() { return _mm_getcsr(); }
  static void set_mode(u64 bits) { _mm_setcsr(static_cast<u32>(bits)); }
#elif defined(__aarch64__)
  static constexpr u64 flush_bits = 1 << 24;  // FZ
  static u64 mode() {
    u64 bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_mode(u64 bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  static constexpr u64 flush_bits = 0;
  static u64 mode() { return 0; }
  static void set_mode(u64) {}
#endif

  u64 callers_mode_;
};

}  // namespace voxpace

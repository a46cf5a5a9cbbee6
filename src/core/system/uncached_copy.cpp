#include "core/system/uncached_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>

namespace voxpace {

void copy_past_caches(std::byte* target, const std::byte* source, std::size_t bytes) {
  constexpr std::size_t line = 64;
  constexpr std::size_t read_ahead = 64 * line;
  std::size_t done = std::min(bytes, (0 - reinterpret_cast<std::uintptr_t>(target)) % line);
  std::memcpy(target, source, done);
  for (; done + line <= bytes; done += line) {
    _mm_prefetch(reinterpret_cast<const char*>(source + std::min(done + read_ahead, bytes)), _MM_HINT_T1);
    for (std::size_t at = done; at < done + line; at += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(target + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + at)));
    }
  }
  std::memcpy(target + done, source + done, bytes - done);
  _mm_sfence();
}

}  // namespace voxpace

#else

void voxpace::copy_past_caches(std::byte* target, const std::byte* source, std::size_t bytes) {
  std::memcpy(target, source, bytes);
}

#endif

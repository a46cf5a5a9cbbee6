// The vectorised part of bit_mask.hpp.

#include <algorithm>

#include "primitives/bit_mask.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "primitives/bit_rows.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::bit_rows::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr i64 word_bits = 64;

template <class T>
HWY_INLINE u64 zero_bits(const T* samples, T magnitude) {
  const hn::CappedTag<T, word_bits> d;
  u64 word = 0;
  for (std::size_t lane = 0; lane < word_bits; lane += hn::Lanes(d)) {
    const auto is_zero = hn::Eq(hn::And(hn::LoadU(d, samples + lane), hn::Set(d, magnitude)), hn::Zero(d));
    u64 bits = 0;
    hn::StoreMaskBits(d, is_zero, reinterpret_cast<u8*>(&bits));
    word |= bits << lane;
  }
  return word;
}

template <class T>
void pack_samples(const T* samples, i64 step, i64 width, T magnitude, u64 flip, u64* words) {
  i64 column = 0;
  for (; step == 1 && column + word_bits <= width; column += word_bits)
    *words++ = zero_bits(samples + column, magnitude) ^ flip;
  if (step == 1 && 0 < column && column < width) {
    *words = (zero_bits(samples + width - word_bits, magnitude) ^ flip) >> (column + word_bits - width);
    return;
  }
  for (; column < width; column += word_bits) {
    const i64 count = std::min(word_bits, width - column);
    u64 word = 0;
    for (i64 i = 0; i < count; ++i) word |= u64{(samples[(column + i) * step] & magnitude) == 0} << i;
    *words++ = word ^ (flip >> (word_bits - count));
  }
}

void pack(const std::byte* samples, DType dtype, i64 step, i64 width, u64 flip, u64* words) {
  visit_size(size_of(dtype), [&]<class T>(T) {
    pack_samples(reinterpret_cast<const T*>(samples), step / i64{sizeof(T)}, width,
                 static_cast<T>(magnitude_bits(dtype)), flip, words);
  });
}

void unpack(const u64* words, i64 width, u64 flip, u8* out, i64 step) {
  const hn::CappedTag<u8, word_bits> d;
  i64 column = 0;
  for (; step == 1 && column + word_bits <= width; column += word_bits) {
    const u64 word = words[column / word_bits] ^ flip;
    for (std::size_t lane = 0; lane < word_bits; lane += hn::Lanes(d)) {
      const u64 bits = word >> lane;
      const auto is_set = hn::LoadMaskBits(d, reinterpret_cast<const u8*>(&bits));
      hn::StoreU(hn::IfThenElseZero(is_set, hn::Set(d, 1)), d, out + column + lane);
    }
  }
  for (; column < width; column += word_bits) {
    const u64 word = words[column / word_bits] ^ flip;
    const i64 count = std::min(word_bits, width - column);
    for (i64 i = 0; i < count; ++i) out[(column + i) * step] = static_cast<u8>(word >> i & 1);
  }
}

}  // namespace voxpace::bit_rows::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace {
namespace bit_rows {

HWY_EXPORT(pack);
HWY_EXPORT(unpack);

}  // namespace bit_rows

void pack_row(const std::byte* samples, DType dtype, i64 step, i64 width, SetBits set, u64* words) {
  using namespace bit_rows;
  HWY_DYNAMIC_DISPATCH(pack)(samples, dtype, step, width, set == SetBits::zero ? 0 : ~u64{0}, words);
}

void unpack_row(const u64* words, i64 width, SetBits set, u8* out, i64 step) {
  using namespace bit_rows;
  HWY_DYNAMIC_DISPATCH(unpack)(words, width, set == SetBits::zero ? ~u64{0} : 0, out, step);
}

}  // namespace voxpace
#endif

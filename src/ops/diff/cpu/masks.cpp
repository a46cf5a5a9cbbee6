#include "ops/diff/cpu/masks.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/diff/cpu/masks.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::diff_detail::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class T>
void fill_mask(const T* before, const T* after, Mask& mask) {
  const hn::CappedTag<T, WORD_BITS> d;
  for (u32& word : mask) {
    u64 equal = 0;
    for (std::size_t lane = 0; lane < WORD_BITS; lane += hn::Lanes(d)) {
      u64 bits = 0;
      hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, before + lane), hn::LoadU(d, after + lane)),
                        reinterpret_cast<u8*>(&bits));
      equal |= bits << lane;
    }
    word = ~static_cast<u32>(equal);
    before += WORD_BITS;
    after += WORD_BITS;
  }
}

void fill_mask_of_any_size(const std::byte* before, const std::byte* after, i64 voxel_bytes, Mask& mask) {
  visit_size(voxel_bytes, [&]<class T>(T) {
    fill_mask(reinterpret_cast<const T*>(before), reinterpret_cast<const T*>(after), mask);
  });
}

}  // namespace voxpace::diff_detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::diff_detail::cpu {

HWY_EXPORT(fill_mask_of_any_size);

void find_mask(const std::byte* before, const std::byte* after, i64 voxel_bytes, Mask& mask) {
  HWY_DYNAMIC_DISPATCH(fill_mask_of_any_size)(before, after, voxel_bytes, mask);
}

}  // namespace voxpace::diff_detail::cpu
#endif

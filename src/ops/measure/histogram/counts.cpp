#include "ops/measure/histogram/counts.hpp"

#include <algorithm>
#include <functional>

namespace voxpace::histogram_detail {

void Counts::add(const Counts& more) {
  if (size() == 0) {
    *this = more;
    return;
  }
  if (array_.dtype() != DType::int64) array_ = widened(size());
  i64* const sums = array_.data<i64>();
  more.visit([=](auto counts) { std::transform(counts.begin(), counts.end(), sums, sums, std::plus()); });
}

Array Counts::widened(i64 bins) const {
  Array wide(DType::int64, {bins});
  visit([&](auto counts) { std::ranges::copy(counts, wide.data<i64>()); });
  std::fill_n(wide.data<i64>() + size(), bins - size(), 0);
  return wide;
}

}  // namespace voxpace::histogram_detail

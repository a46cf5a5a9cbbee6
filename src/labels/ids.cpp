#include "labels/ids.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/fail.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr u64 sign_bit = u64{1} << 63;

template <class T>
T label_of(u64 key) {
  static_assert(std::endian::native == std::endian::little);
  T label;
  std::memcpy(&label, &key, sizeof(T));
  return label;
}

template <class T>
void check_whole_number(T label) {
  constexpr T limit = 0x1p63;
  if (label != std::trunc(label)) fail("labels must be whole numbers, but one is {}", label);
  if (label < -limit || label >= limit) fail("labels must fit in 64-bit integers, but one is {}", label);
}

}  // namespace

void check_label_count(i64 count) {
  if (count > most_labels) fail("labels has more than {} distinct ids, which is the limit", most_labels);
}

void check_whole_numbers(DType dtype, std::span<const u64> keys) {
  if (!is_float(dtype)) return;
  for (const u64 key : keys) {
    dtype == DType::float32 ? check_whole_number(label_of<f32>(key)) : check_whole_number(label_of<f64>(key));
  }
}

Numbering number_keys(DType dtype, std::span<const u64> keys) {
  // With its sign flipped, a signed id sorts as an unsigned one.
  const u64 flip = dtype == DType::uint64 ? 0 : sign_bit;
  std::vector<std::pair<u64, std::size_t>> order(keys.size());
  visit_dtype(dtype, [&]<class T>(T) {
    for (std::size_t i = 0; i < keys.size(); ++i)
      order[i] = {static_cast<u64>(static_cast<i64>(label_of<T>(keys[i]))) ^ flip, i};
  });
  if (!std::ranges::is_sorted(order)) std::ranges::sort(order);

  const Array ids(dtype == DType::uint64 ? DType::uint64 : DType::int64, {std::ssize(keys)});
  std::vector<i32> rows(keys.size());
  i32 count = 0;
  for (const auto& [flipped, index] : order) {
    const u64 id = flipped ^ flip;
    if (count == 0 || ids.data<u64>()[count - 1] != id) ids.data<u64>()[count++] = id;
    rows[index] = count - 1;
  }
  return {ids.sharing(ids.sliced(0, 0, count)), std::move(rows)};
}

}  // namespace voxpace::labels_detail

#include "ops/measure/labels/ids/ids.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/fail.hpp"
#include "core/system/recycled.hpp"
#include "ops/measure/labels/host_list.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

/// With its sign flipped, a signed id sorts as an unsigned one.
u64 sorting_flip(DType dtype) { return dtype == DType::uint64 ? 0 : u64{1} << 63; }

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

/// The indices of the ids in ascending order, as the low halves of words. It is a radix sort of their range,
/// which has 32 bits of that at a time in the high halves.
HostList<u64> sorted_order(std::span<const u64> ids, u64 flip, CancelCheck& cancel_check) {
  constexpr int half_bits = 32;
  constexpr int digit_bits = 11;
  u64 least = ~u64{0};
  u64 greatest = 0;
  for (const u64 id : ids) {
    least = std::min(least, id ^ flip);
    greatest = std::max(greatest, id ^ flip);
  }
  const int bits = static_cast<int>(std::bit_width(greatest - least));
  HostList<u64> order(ids.size());
  HostList<u64> next(ids.size());
  std::iota(order.begin(), order.end(), 0);
  for (int done = 0; done < bits; done += half_bits) {
    for (u64& word : order) {
      const auto index = static_cast<u32>(word);
      word = ((ids[index] ^ flip) - least) >> done << half_bits | index;
      cancel_check.step();
    }
    for (int shift = 0; shift < std::min(bits - done, half_bits); shift += digit_bits) {
      const auto digit_of = [shift](u64 word) {
        return word >> (half_bits + shift) & ((1 << digit_bits) - 1);
      };
      std::array<i32, 1 << digit_bits> starts{};
      for (const u64 word : order) ++starts[digit_of(word)];
      std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
      for (const u64 word : order) {
        next[starts[digit_of(word)]++] = word;
        cancel_check.step();
      }
      order.swap(next);
    }
  }
  return order;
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

Numbering number_keys(DType dtype, std::span<const u64> keys, CancelCheck cancel_check) {
  const u64 flip = sorting_flip(dtype);
  const Array ids = recycled_array(id_type_of(dtype), {std::ssize(keys)});
  const std::span id_of(ids.data<u64>(), keys.size());
  visit_stored(dtype, [&]<class T>(T) {
    std::ranges::transform(keys, id_of.begin(), [](u64 key) {
      if constexpr (std::is_floating_point_v<T>)
        return static_cast<u64>(static_cast<i64>(label_of<T>(key)));
      else
        return static_cast<u64>(number_in(label_of<T>(key)));
    });
  });
  std::vector<i32> rows(keys.size());
  const auto is_out_of_order = [flip](u64 id, u64 next) { return (id ^ flip) >= (next ^ flip); };
  if (std::ranges::adjacent_find(id_of, is_out_of_order) == id_of.end()) {
    std::iota(rows.begin(), rows.end(), 0);
    return {ids, std::move(rows)};
  }

  const Array sorted = recycled_array(ids.dtype(), ids.shape());
  u64* const distinct = sorted.data<u64>();
  i32 count = 0;
  for (const u64 word : sorted_order(id_of, flip, cancel_check)) {
    const auto index = static_cast<u32>(word);
    if (count == 0 || distinct[count - 1] != id_of[index]) distinct[count++] = id_of[index];
    rows[index] = count - 1;
    cancel_check.step();
  }
  return {sorted.sharing(sorted.sliced(0, 0, count)), std::move(rows)};
}

std::vector<i32> number_by_arrival(KeyMap& arrivals, const View& ids) {
  std::vector<i32> numbers(static_cast<std::size_t>(ids.size()));
  arrivals.insert_all({ids.data<const u64>(), numbers.size()}, numbers.data());
  check_label_count(std::ssize(arrivals.keys()));
  return numbers;
}

i64 row_of_id(const View& present, i64 id) {
  const std::span ids(present.data<const i64>(), static_cast<std::size_t>(present.size()));
  const auto sortable = [flip = sorting_flip(present.dtype())](i64 any) {
    return static_cast<u64>(any) ^ flip;
  };
  const auto found = std::ranges::lower_bound(ids, sortable(id), {}, sortable);
  return found != ids.end() && *found == id ? found - ids.begin() : Selection::absent;
}

Array copy_of_ids(const View& ids) {
  Array copy = recycled_array(ids.dtype(), ids.shape());
  std::copy_n(ids.data<const i64>(), ids.size(), copy.data<i64>());
  return copy;
}

Selection select_rows(const Array& present, const std::optional<std::vector<i64>>& wanted,
                      std::optional<i64> background) {
  if (wanted) {
    Selection rows{Array(present.dtype(), {std::ssize(*wanted)})};
    std::ranges::copy(*wanted, rows.ids.data<i64>());
    for (const i64 id : *wanted) rows.sources.push_back(static_cast<i32>(row_of_id(present, id)));
    return rows;
  }
  const i64 skipped = background ? row_of_id(present, *background) : Selection::absent;
  if (skipped == Selection::absent) return {present};
  if (skipped == 0) return {.ids = present.sharing(present.sliced(0, 1, present.size())), .skipped = 0};
  const Array ids = recycled_array(present.dtype(), {present.size() - 1});
  const i64* const first = present.data<const i64>();
  std::copy(first + skipped + 1, first + present.size(), std::copy_n(first, skipped, ids.data<i64>()));
  return {.ids = ids, .skipped = skipped};
}

void fail_with_overflow(const Selection& rows, i64 row, DType sum_type) {
  const i64 id = rows.ids.data<i64>()[row];
  fail("the sum of values over label {} overflows {}: convert them to float64",
       rows.ids.dtype() == DType::uint64 ? std::to_string(static_cast<u64>(id)) : std::to_string(id),
       name_of(sum_type));
}

}  // namespace voxpace::labels_detail

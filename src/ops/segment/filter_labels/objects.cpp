#include "ops/segment/filter_labels/objects.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/option_checks.hpp"
#include "primitives/sort_key.hpp"

namespace voxpace::filter_labels_detail {
namespace {

template <class T>
u64 bits_of(T value) {
  return std::bit_cast<SortKey<T>>(value);
}

/// The greatest whole number up to which a type has them all.
i64 greatest_count(DType dtype) {
  return visit_dtype(dtype, []<class T>(T) {
    constexpr int digits = std::min(std::numeric_limits<T>::digits, 62);
    return (i64{1} << digits) - (std::is_integral_v<T> ? 1 : 0);
  });
}

/// Dealing into about a bucket for each object leaves little to compare, unless the ids come in clusters.
std::vector<Object> sorted(const std::vector<Object>& objects, CancelCheck& cancel_check) {
  const auto [least, greatest] = std::ranges::minmax(objects, {}, &Object::name);
  const u64 first_key = least.name.key;
  const u64 span = greatest.name.key - first_key;
  const int shift = static_cast<int>(std::bit_width(span >> std::bit_width(objects.size())));
  const auto bucket_of = [=](const Object& object) { return (object.name.key - first_key) >> shift; };

  std::vector<i64> ends((span >> shift) + 1);
  for (const Object& object : objects) ++ends[bucket_of(object)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), i64{0});
  std::vector<Object> result(objects.size());
  for (const Object& object : objects) {
    cancel_check.step();
    result[ends[bucket_of(object)]++] = object;
  }
  const auto is_before = [&](const Object& a, const Object& b) {
    cancel_check.step();
    return a.name < b.name;
  };
  i64 start = 0;
  for (const i64 end : ends) {
    if (end - start > 1) std::sort(result.begin() + start, result.begin() + end, is_before);
    start = end;
  }
  return result;
}

}  // namespace

void check_options(const FilterLabelsOptions& options) {
  const i64 least = options.min_size.value_or(0);
  check_not_negative("min_size", least);
  if (!options.max_size) return;
  check_not_negative("max_size", *options.max_size);
  if (*options.max_size < least)
    fail("min_size is {}, which is above max_size, {}", least, *options.max_size);
}

u64 key_of_id(DType dtype, u64 bits) {
  return visit_dtype(dtype, [=]<class T>(T) -> u64 {
    const auto id = std::bit_cast<T>(static_cast<SortKey<T>>(bits));
    if constexpr (std::is_floating_point_v<T>) {
      if (!std::isfinite(id) || id != std::trunc(id)) fail("labels must be whole numbers, but one is {}", id);
    }
    return sort_key(id);
  });
}

void sort_and_join(std::vector<Object>& objects, CancelCheck cancel_check) {
  if (objects.empty()) return;
  const std::vector<Object> parts = sorted(objects, cancel_check);
  std::size_t count = 0;
  for (const Object& part : parts) {
    if (count > 0 && objects[count - 1].name == part.name) {
      objects[count - 1].size += part.size;
      objects[count - 1].touches_border |= part.touches_border;
    } else {
      objects[count++] = part;
    }
  }
  objects.resize(count);
}

void check_count(DType dtype, i64 count, const FilterLabelsOptions& options) {
  if (options.relabel && count > greatest_count(dtype)) {
    fail("{} ids are left, but labels of {} can be numbered only up to {}: use a wider type, or no relabel",
         count, name_of(dtype), greatest_count(dtype));
  }
}

Survivors choose_survivors(DType dtype, std::span<const Object> objects, const FilterLabelsOptions& options) {
  Survivors survivors;
  for (const auto& [name, size, touches_border, place] : objects) {
    if (size < options.min_size.value_or(0) || size > options.max_size.value_or(size) || touches_border != 0)
      continue;
    if (survivors.list.empty() || survivors.list.back().name.key != name.key) ++survivors.count;
    const u64 new_id = visit_dtype(dtype, [&, key = name.key]<class T>(T) {
      return bits_of(options.relabel ? static_cast<T>(survivors.count) : from_sort_key<T>(key));
    });
    survivors.list.push_back({name, new_id});
  }
  check_count(dtype, survivors.count, options);
  return survivors;
}

}  // namespace voxpace::filter_labels_detail

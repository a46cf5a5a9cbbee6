#include "ops/segment/filter_labels/objects.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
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

}  // namespace

void check_options(const FilterLabelsOptions& options) {
  const i64 least = options.min_size.value_or(0);
  if (least < 0) fail("min_size must not be negative, but is {}", least);
  if (!options.max_size) return;
  if (*options.max_size < 0) fail("max_size must not be negative, but is {}", *options.max_size);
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

void merge_lists(std::vector<Object>& objects, std::vector<i64> ends, CancelCheck cancel_check) {
  const auto is_before = [&](const Object& a, const Object& b) {
    cancel_check.step();
    return a.name < b.name;
  };
  ends.insert(ends.begin(), 0);
  const std::size_t lists = ends.size() - 1;
  const auto start_of = [&](std::size_t list) { return objects.begin() + ends[std::min(list, lists)]; };
  for (std::size_t width = 1; width < lists; width *= 2) {
    for (std::size_t list = 0; list + width < lists; list += 2 * width)
      std::inplace_merge(start_of(list), start_of(list + width), start_of(list + 2 * width), is_before);
  }

  std::size_t count = 0;
  for (const Object& part : objects) {
    if (count > 0 && objects[count - 1].name == part.name) {
      objects[count - 1].size += part.size;
      objects[count - 1].touches_border |= part.touches_border;
    } else {
      objects[count++] = part;
    }
  }
  objects.resize(count);
}

Survivors choose_survivors(DType dtype, std::span<const Object> objects, const FilterLabelsOptions& options) {
  Survivors survivors;
  for (const auto& [name, size, touches_border] : objects) {
    if (size < options.min_size.value_or(0) || size > options.max_size.value_or(size) || touches_border != 0)
      continue;
    if (survivors.list.empty() || survivors.list.back().name.key != name.key) ++survivors.count;
    const u64 new_id = visit_dtype(dtype, [&, key = name.key]<class T>(T) {
      return bits_of(options.relabel ? static_cast<T>(survivors.count) : from_sort_key<T>(key));
    });
    survivors.list.push_back({name, new_id});
  }
  if (options.relabel && survivors.count > greatest_count(dtype)) {
    fail("{} ids are left, but labels of {} can be numbered only up to {}: use a wider type, or no relabel",
         survivors.count, name_of(dtype), greatest_count(dtype));
  }
  return survivors;
}

}  // namespace voxpace::filter_labels_detail

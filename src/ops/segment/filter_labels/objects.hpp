#pragma once

// Lists of objects on the host, for ids that are sparse and for labels that come in parts.

#include <span>
#include <vector>

#include "core/cancel_check.hpp"
#include "voxpace/filter_labels.hpp"

namespace voxpace::filter_labels_detail {

/// Lists are in the order of this.
struct ObjectName {
  /// The id's sort key.
  u64 key;
  i64 image;

  auto operator<=>(const ObjectName&) const = default;
};

struct Object {
  ObjectName name;
  i64 size;
  /// 0 or 1, and 0 unless the border is to be cleared.
  i64 touches_border;
};

struct Survivor {
  ObjectName name;
  /// The bits of a sample.
  u64 new_id;
};

struct Survivors {
  std::vector<Survivor> list;
  /// Of different ids.
  i64 count = 0;
};

/// Throws ValueError for a size that makes no sense.
void check_options(const FilterLabelsOptions& options);

/// The sort key of an id. Throws ValueError if it is a float that is no whole number.
u64 key_of_id(DType dtype, u64 bits);

/// Joins lists that have been put end to end into one, with each object once. `ends` says where each ends.
void merge_lists(std::vector<Object>& objects, std::vector<i64> ends, CancelCheck cancel_check = {});

/// Throws ValueError if the type cannot hold their new ids.
Survivors choose_survivors(DType dtype, std::span<const Object> objects, const FilterLabelsOptions& options);

}  // namespace voxpace::filter_labels_detail

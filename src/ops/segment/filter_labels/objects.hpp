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
  u32 touches_border;
  /// Where the table of its box has listed it.
  u32 place;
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

/// Sorts objects by name, and joins those that are parts of one.
void sort_and_join(std::vector<Object>& objects, CancelCheck cancel_check = {});

/// Throws ValueError if this many ids are to be renumbered, and the type cannot hold the new ones.
void check_count(DType dtype, i64 count, const FilterLabelsOptions& options);

/// It checks their count.
Survivors choose_survivors(DType dtype, std::span<const Object> objects, const FilterLabelsOptions& options);

}  // namespace voxpace::filter_labels_detail

#pragma once

// From keys to ids, and from ids to the rows of a result, on the host.

#include <optional>
#include <span>
#include <vector>

#include "core/cancel_check.hpp"
#include "core/numbers.hpp"
#include "ops/measure/labels/ids/key_map.hpp"
#include "voxpace/array.hpp"

namespace voxpace::labels_detail {

/// Rows are int32, and a hash table needs room to spare.
inline constexpr i64 most_labels = i64{1} << 29;

constexpr DType id_type_of(DType labels) { return labels == DType::uint64 ? DType::uint64 : DType::int64; }

/// Throws ValueError if there are more than most_labels.
void check_label_count(i64 count);

/// Throws ValueError if these are the keys of floats, and one is no whole number that int64 can hold.
void check_whole_numbers(DType dtype, std::span<const u64> keys);

struct Numbering {
  /// Ascending.
  Array ids;
  /// For each key, the position of its id. The two zeros of a float share one, as do all true booleans.
  std::vector<i32> rows;
};

/// Numbers the keys of labels of this type, which have passed both checks.
Numbering number_keys(DType dtype, std::span<const u64> keys, CancelCheck cancel_check = {});

/// Enters the ids of one more part of an image, and returns their numbers in order of arrival. Throws
/// ValueError if there are then too many.
std::vector<i32> number_by_arrival(KeyMap& arrivals, const View& ids);

/// The rows of a result.
struct Selection {
  static constexpr i32 absent = -1;

  Array ids;
  /// If the ids were listed, the position of each among the ids present.
  std::vector<i32> sources = {};
  /// Otherwise they are those present, less the one at this position if it is not `absent`.
  i64 skipped = absent;

  i64 source_of(i64 row) const {
    return sources.empty() ? row + (skipped != absent && row >= skipped ? 1 : 0) : sources[row];
  }
};

/// The position of an id among those present, or Selection::absent.
i64 row_of_id(const View& present, i64 id);

/// For a result, whose owner may change it, of ids that outlive the call.
Array copy_of_ids(const View& ids);

/// The ids in `wanted`, or else all that are present but `background`. Those may share the memory of
/// `present`.
Selection select_rows(const Array& present, const std::optional<std::vector<i64>>& wanted,
                      std::optional<i64> background = {});

/// Throws the ValueError for a label whose sum does not fit in `sum_type`.
[[noreturn]] void fail_with_overflow(const Selection& rows, i64 row, DType sum_type);

}  // namespace voxpace::labels_detail

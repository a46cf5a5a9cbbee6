#pragma once

#include <cstdint>
#include <optional>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

/// The indices from `start` to `stop` (exclusive) along every axis. What lies outside the array is ignored.
struct Box {
  Dims start;
  Dims stop;
};

struct DiffOptions {
  /// Where to look; by default everywhere.
  std::optional<Box> box = {};
};

/// One-dimensional arrays with an entry for each element that changed.
template <class ArrayType>
struct BasicChanges {
  /// int64 flat C-order indices into the whole array, ascending.
  ArrayType indices;
  /// What `before` holds there.
  ArrayType old_values;
  /// What `after` holds there.
  ArrayType new_values;
};
/// What changes() returns.
using Changes = BasicChanges<Array>;
/// The caller's memory for changes() to write into.
using ChangesView = BasicChanges<View>;

/// The elements whose bits differ between two arrays of one shape and type: an untouched NaN is no change,
/// and +0 to -0 is one. Bools differ only as true and false, and true is listed as 1. The results are where
/// `after` is.
Changes changes(const Context& context, const View& before, const View& after,
                const DiffOptions& options = {});

/// The same, written to the front of the caller's views, which are of one length. Returns the number of
/// changes. Throws ValueError if the views are too short.
std::int64_t changes(const Context& context, const View& before, const View& after, const ChangesView& out,
                     const DiffOptions& options);

/// The indices of those changes alone, which spares reading the values again.
Array changed_indices(const Context& context, const View& before, const View& after,
                      const DiffOptions& options = {});

/// Compiles every kernel that changes, diff and Patch need for this type on the context's device, so that no
/// later call waits for a compiler. A History does this for itself.
void compile_diff_kernels(const Context& context, DType dtype);

}  // namespace voxpace

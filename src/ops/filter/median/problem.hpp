#pragma once

#include <vector>

#include "core/function_ref.hpp"
#include "exec/filter.hpp"
#include "primitives/border.hpp"
#include "primitives/neighbourhood.hpp"
#include "primitives/sort_key.hpp"

namespace voxpace::median_detail {

#define FUNCTION inline
#include "ops/filter/median/window_axis.h"
#undef FUNCTION
#define FUNCTION       \
  template <class Key> \
  inline
#include "ops/filter/median/keys.h"
#undef FUNCTION

// An index may leave out the last axes.

/// Steps to the next index of a shape in C order. After the last, it returns false.
bool advance(Dims& index, const Dims& shape);
i64 offset_of(const Dims& index, const Dims& strides);

/// One box to filter, in as few axes as it can be, but at least two.
struct Problem {
  /// `window` has a byte for each offset in the stencil's bounds, which is 1 for those that count.
  Problem(const exec::FilterBox& box, const Stencil& stencil, const View& window);

  View input;
  View out;
  KeyCode code;
  /// At first in memory order.
  std::vector<WindowAxis> axes;
  /// The window, along those axes.
  View mask;
  /// The samples in a window.
  i64 count;

  int rank() const { return static_cast<int>(axes.size()); }
  Dims shape() const;
  /// Those of both arrays, in samples.
  Dims strides() const;
  WindowAxes axes_for_kernels() const;
  /// The shape of the samples that a block of results reads.
  Dims padded(const Dims& block) const;
  /// Where a window's samples lie from its first corner, in C order, in an array with these strides.
  std::vector<i64> taps(const Dims& strides) const;

  /// With a short last axis that is not filtered, such as colour, joined to the one before. Rows are then
  /// long enough for vectors.
  Problem with_channels_interleaved() const;
  /// With the axes in rising order of a rank.
  Problem with_axes_sorted(FunctionRef<i64(const WindowAxis&)> rank_of) const;

 private:
  void add_missing_axes();
};

/// Cuts the results into blocks of one shape, but for those at the far ends.
class Blocks {
 public:
  /// Halves the blocks until one `fits`, each time along the axis where that adds the least padding.
  /// `row_cost` is what it costs to start a row, in samples.
  Blocks(const Problem& problem, i64 row_cost, FunctionRef<bool(const Dims&)> fits);

  struct Block {
    Dims origin;
    Dims shape;
  };

  const Dims& largest() const { return largest_; }
  i64 count() const;
  Block operator[](i64 index) const;

 private:
  Dims whole_;
  Dims largest_;
};

void filter_on_cpu(Job& job, const Problem& problem);
void filter_on_gpu(Job& job, const Problem& problem);

/// Checks the neighbourhood, and declares the filter.
exec::Filter declare(DType dtype, const Dims& shape, const Neighbourhood& neighbourhood);

}  // namespace voxpace::median_detail

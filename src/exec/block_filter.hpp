#pragma once

// What a scheduler outside the library, such as Dask, needs to apply a separable filter a few axes at a time.
// It cuts and joins blocks between the passes, and knows nothing of what they hold.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "exec/filter.hpp"

namespace voxpace::exec {

/// A block between two passes. It starts as the input's samples and ends as the result, each in one plane.
struct BlockState {
  static constexpr const char* values = "values";

  /// Arrays of the block's shape. In a block that is joined from pieces, a plane is 0 where a piece had none.
  std::map<std::string, Array> planes;
  /// Numbers that go with the further planes. A joined block has those of all its pieces, one after another.
  std::vector<double> notes = {};
};

struct BlockPass {
  Dims axes;
  /// Those of the passes before. Each axis is in one pass.
  Dims done;
  /// Those along which the block meets no border of the array.
  Dims inner;
};

struct SeparableFilter : Filter {
  /// The type of the values between passes.
  DType working;
  /// Filters a block with its halo.
  std::function<BlockState(const Context&, const BlockState&, const BlockPass&)> run_pass;
  /// Follows the last pass, once the halo is cut off.
  std::function<BlockState(const Context&, const BlockState&)> finish;
};

}  // namespace voxpace::exec

#pragma once

// The rules that every operation keeps, tested once for all of them on every device: layouts, `out` and its
// overlap with an input, empty arrays, offsets past 32 bits, budgets, memory limits, threads, progress,
// cancelling and driver faults. An operation joins with an entry in operations/.
//
// What is expected is the operation's own result for dense arrays on the CPU. Its own tests compare that with
// a reference.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "support/arrays.hpp"

namespace voxpace::test {

using Arrays = std::vector<Array>;
using Views = std::span<const View>;

struct Operation {
  std::string name;
  /// The shape of the first input: some hundred kilobytes, and several tiles.
  Dims shape;
  /// Dense host inputs, for that shape or one whose first extent differs.
  std::function<Arrays(Random&, const Dims&)> inputs;
  std::function<Arrays(const Context&, Views inputs)> run;
  /// The form that writes the same results into the caller's arrays, if there is one.
  std::function<void(const Context&, Views inputs, Views outs)> run_into = {};
  /// How far floats may differ between devices, layouts and memory limits, as a share of the largest.
  double tolerance = 0;
  /// Whether the results are a table on the host, rather than arrays where the first input is.
  bool returns_table = false;
  bool follows_memory_order = false;
  /// False if a first extent of 0 is a ValueError.
  bool takes_empty = true;
};

std::vector<Operation>& operations();

/// Each file in operations/ adds its entries through a static one of these.
struct Conforming {
  Conforming(std::initializer_list<Operation> entries) { operations().insert(operations().end(), entries); }
};

/// Makes one input, of random values.
inline auto noise(DType dtype) {
  return [=](Random& random, const Dims& shape) { return Arrays{random.array(dtype, shape)}; };
}

}  // namespace voxpace::test

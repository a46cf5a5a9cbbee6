#pragma once

#include <span>

#include "runtime/job.hpp"

namespace voxpace::exec {

/// Where the results of a call go: into the caller's `outs` or, if there are none, into new arrays beside
/// the first input.
class Outputs {
 public:
  Outputs(Job& job, std::span<const View> inputs, std::span<const View> outs = {})
      : job_(job), inputs_(inputs), outs_(outs) {}

  /// Where to compute a result: an array that the job holds, with no gaps and its axes in this order.
  /// It is the caller's own if that is such an array and overlaps no input.
  Array workspace(std::size_t index, DType dtype, const Dims& shape, const Dims& order) const;

  /// Puts a result where it belongs, and returns it there. Once it overwrites an input, the call finishes.
  Array deliver(std::size_t index, const Array& result) const;

  bool overlaps_input(const View& out) const;

 private:
  Job& job_;
  std::span<const View> inputs_;
  std::span<const View> outs_;
};

}  // namespace voxpace::exec

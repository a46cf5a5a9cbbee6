#pragma once

// The one way to run a reduction: an operation that finds a partial result for each box of its inputs, merges
// those, and finishes the total. The executor does the rest: the device, uploads, `out`, streaming, and
// progress. An array that fits the device is one box, and nothing is merged.

#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "exec/outputs.hpp"
#include "exec/slabs.hpp"

namespace voxpace::exec {

struct ReductionBox {
  /// Where the box lies in the first input.
  Section section;
  /// That section of each input. The job holds them, and their elements are aligned.
  std::span<const View> inputs;
  /// For results that are arrays. It offers the caller's own only if the box is the whole input.
  const Outputs& outputs;
  bool is_whole;
};

/// How inputs that do not fit the device may be cut.
struct Cutting {
  /// The axes that may be cut, the most preferred first. By default all, the slowest in memory first.
  std::optional<Dims> order = {};
  /// A guess at what `partial` allocates, in multiples of a slab's inputs. It only sizes the first slab.
  double working_space = 1;
};

template <class Partial>
struct Reduction {
  /// Its launches or tasks have shares that add up to 1. After OutOfMemory it is given a smaller box.
  std::function<Partial(Job&, const ReductionBox&)> partial;
  /// The total before the first slab.
  std::function<Partial()> empty = [] { return Partial{}; };
  /// Adds the partial result of the next slab to the total. It must not run out of device memory half way.
  std::function<void(Job&, Partial& total, Partial part, const Section&)> merge;
  Cutting cutting = {};
};

/// Calls `visit` with the whole of the inputs or, if the device has no room for that, with each slab in turn.
/// The shape of each input is the end of the first one's.
void for_each_box(Job& job, std::span<const View> inputs, const Outputs& outputs, const Cutting& cutting,
                  FunctionRef<void(const ReductionBox&)> visit, double share = 1);

/// One read of the inputs, as `share` of a job.
template <class Partial>
Partial reduce(Job& job, const Reduction<Partial>& reduction, std::span<const View> inputs,
               const Outputs& outputs, double share = 1) {
  std::optional<Partial> total;
  const auto visit = [&](const ReductionBox& box) {
    Partial part = reduction.partial(job, box);
    if (box.is_whole) {
      total.emplace(std::move(part));
      return;
    }
    if (!total) total.emplace(reduction.empty());
    reduction.merge(job, *total, std::move(part), box.section);
  };
  for_each_box(job, inputs, outputs, reduction.cutting, visit, share);
  return total ? std::move(*total) : reduction.empty();
}

/// A whole call. It returns what `finish(job, total, outputs)` does.
template <class Partial, class Finish>
auto run_reduction(const Context& context, const Reduction<Partial>& reduction, std::span<const View> inputs,
                   std::span<const View> outs, const Finish& finish) {
  Job job(context, inputs, outs);
  const Outputs outputs(job, inputs, outs);
  auto result = finish(job, reduce(job, reduction, inputs, outputs), outputs);
  job.finish();
  return result;
}

/// The same for a call that returns the total as it is, such as that of one chunk among many.
template <class Partial>
Partial run_reduction(const Context& context, const Reduction<Partial>& reduction,
                      std::span<const View> inputs) {
  return run_reduction(context, reduction, inputs, {},
                       [](Job&, Partial total, const Outputs&) { return total; });
}

}  // namespace voxpace::exec

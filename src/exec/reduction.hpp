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
  /// What a merged total still needs in order to equal the partial result of a whole box, such as a sort or
  /// further reads. Its launches or tasks have shares that add up to `share_after_slabs`.
  std::function<void(Job&, Partial& total)> after_slabs = {};
  double share_after_slabs = 0;
  Cutting cutting = {};
};

using BoxVisitor = FunctionRef<void(const ReductionBox&)>;

// In all of these, the shape of each input is the end of the first one's.

void visit_whole_box(Job& job, std::span<const View> inputs, const Outputs& outputs, BoxVisitor visit);
/// Streams the inputs, as `share` of the job. This also serves further reads in `after_slabs`.
void for_each_slab_box(Job& job, std::span<const View> inputs, const Cutting& cutting, BoxVisitor visit,
                       double share);

/// One read of the inputs, as `share` of a job.
template <class Partial>
Partial reduce(Job& job, const Reduction<Partial>& reduction, std::span<const View> inputs,
               const Outputs& outputs, double share = 1) {
  Partial total;
  const auto whole = [&] {
    visit_whole_box(job, inputs, outputs,
                    [&](const ReductionBox& box) { total = reduction.partial(job, box); });
  };
  const auto in_slabs = [&] {
    total = reduction.empty();
    const auto merge = [&](const ReductionBox& box) {
      reduction.merge(job, total, reduction.partial(job, box), box.section);
    };
    for_each_slab_box(job, inputs, reduction.cutting, merge, 1 - reduction.share_after_slabs);
    if (reduction.after_slabs) reduction.after_slabs(job, total);
  };
  const Progress::Stage stage(job.progress(), share);
  whole_or_in_slabs(job, inputs, whole, in_slabs);
  return total;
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

#include "ops/filter/morphology/apply.hpp"

#include <algorithm>
#include <utility>

#include "primitives/bit_mask.hpp"

namespace voxpace::morphology_detail {
namespace {

constexpr double subtraction_share = 0.1;
/// For packing bits, and the same again for unpacking them.
constexpr double packing_share = 0.25;

/// In C order.
struct Arrays {
  View input;
  View minuend;
  View out;
};

/// Takes the samples through all passes, which write to `out` and to one more such array in turn.
void run_passes(Job& job, const Recipe& recipe, DType dtype, const SampleLayout& layout, const Arrays& arrays,
                double share) {
  const auto& [input, minuend, out] = arrays;
  const Runner& runner = job.on_gpu() ? gpu_runner : cpu_runner;
  const TileLimits limits = runner.limits(job.device());
  std::vector<Pass> passes;
  for (const Step& step : recipe.steps)
    plan_filter(passes, layout, limits, dtype, step.extreme, step.stencil);
  double cost = 0;
  for (const Pass& pass : passes) cost += pass.cost();

  const Progress::Stage stage(job.progress(), share);
  const double share_per_cost = (recipe.subtracts ? 1 - subtraction_share : 1) / cost;
  auto results_left = std::ranges::count(passes, false, &Pass::continues);
  const View spare = results_left > 1 ? job.allocate(out.dtype(), out.shape()) : View{};
  const View* source = nullptr;
  const View* target = &input;
  for (const Pass& pass : passes) {
    if (!pass.continues()) source = std::exchange(target, --results_left % 2 == 0 ? &out : &spare);
    runner.run(job, pass, *source, *target, pass.cost() * share_per_cost);
  }
  if (recipe.subtracts) runner.subtract_from(job, dtype, minuend, out, subtraction_share);
}

/// The rows of the masks are the last axis that is filtered with its channels, or else what follows that
/// axis.
void run_on_bits(Job& job, const Recipe& recipe, const Arrays& arrays) {
  const auto& [input, minuend, out] = arrays;
  SampleLayout layout{.sample_bits = 1, .shape = input.shape(), .strides = dense_strides(input.shape())};
  const int last = last_of(filtered_axes(recipe.steps.front().stencil));
  const int row_axis = last >= 0 && layout.strides[last] < least_row_bits ? last : last + 1;
  const i64 rows = element_count(Dims(input.shape().begin(), input.shape().begin() + row_axis));
  const Dims in_rows{rows, input.size() / rows};

  const BitMask bits = pack_bits(job, input.reshaped(in_rows), SetBits::nonzero, packing_share);
  const BitMask minuend_bits =
      is_same_array(input, minuend) ? bits : pack_bits(job, minuend.reshaped(in_rows));
  const BitMask result = BitMask::allocate(job, in_rows);
  const i64 padded_width = 8 * bits.words.nbytes() / rows;
  for (int axis = 0; axis < row_axis; ++axis)
    layout.strides[axis] = layout.strides[axis] / bits.width * padded_width;
  layout.size = rows * padded_width;
  run_passes(job, recipe, DType::boolean, layout, {bits.words, minuend_bits.words, result.words},
             1 - 2 * packing_share);
  unpack_bits(job, result, out.reshaped(in_rows), SetBits::nonzero, packing_share);
}

void apply(Job& job, const Recipe& recipe, const exec::FilterBox& box) {
  const View input = box.inputs.front().transposed(box.order);
  const Arrays arrays{input, box.inputs.back().transposed(box.order), box.out.transposed(box.order)};
  const DType dtype = input.dtype();
  if (recipe.subtracts && dtype == DType::float64) job.require_float64("top_hat of float64");
  Recipe arranged = recipe;
  for (Step& step : arranged.steps)
    step.stencil = shortened(step.stencil.transposed(box.order), input.shape());

  if (dtype == DType::boolean) {
    run_on_bits(job, arranged, arrays);
  } else {
    const SampleLayout layout{static_cast<int>(8 * size_of(dtype)), input.shape(),
                              dense_strides(input.shape()), input.size()};
    run_passes(job, arranged, dtype, layout, arrays, 1);
  }
}

}  // namespace

exec::Filter filter_of(const Recipe& recipe, DType dtype, const Dims& shape) {
  std::vector<exec::Reach> reach = recipe.steps.front().stencil.reach();
  for (int axis = 0; axis < shape.size(); ++axis)
    reach[axis].halo = std::min(reach[axis].halo, shape[axis]) * std::ssize(recipe.steps);
  const auto body = [recipe](Job& job, const exec::FilterBox& box) { apply(job, recipe, box); };
  return {.result = dtype,
          .reach = reach,
          .cpu = body,
          .gpu = body,
          .scratch_bytes = static_cast<double>(size_of(dtype))};
}

}  // namespace voxpace::morphology_detail

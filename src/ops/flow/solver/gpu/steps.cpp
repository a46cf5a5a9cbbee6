#include <array>

#include "kernels/flow_load.hpp"
#include "kernels/flow_steps.hpp"
#include "ops/flow/solver/level.hpp"

namespace voxpace::flow_detail {
namespace {

#define NAME_KERNEL(name) "flow_" #name,
constexpr std::array kernel_names{ALL_STEPS(NAME_KERNEL, NAME_KERNEL)};

/// The list in level.h that has a step.
const char* list_of(Step step) {
  if (step < Step::sum_piece) return "SETUP_STEPS";
  if (step < Step::offer_first_candidates) return "PIECE_STEPS";
  return step < Step::record_motion ? "ROUND_STEPS" : "RESULT_STEPS";
}

gpu::Kernel kernel_of(Step step) {
  return {kernels::flow_steps,
          kernel_names.at(static_cast<std::size_t>(step)),
          STEP_GROUP_SIZE,
          {{"STEPS", list_of(step)}}};
}

}  // namespace

void prepare_steps(Job& job) {
  for (const Step step :
       {Step::sample_contrast, Step::sum_piece, Step::offer_first_candidates, Step::record_motion})
    job.prepare(kernel_of(step));
}

void run_on_gpu(Job& job, const PlacedLevel& level, Step step, const Calls& calls, const View& operand) {
  job.launch(kernel_of(step),
             {.tiles = ceil_div(calls.lines * calls.columns, STEP_GROUP_SIZE),
              .tile_cost = static_cast<double>(calls.work),
              .cost_spread = calls.spread,
              .share = calls.share},
             level.memory, level.rows, operand, level.plan, level.offsets, calls.lines,
             static_cast<i32>(calls.columns));
}

void load_on_gpu(Job& job, const View& frame, const UsualRange& range, const View& image) {
  constexpr int group_size = 256;
  const i64 channels = frame.shape()[2];
  const i64 pixels = frame.size() / channels;
  visit_dtype(frame.dtype(), [&]<class T>(T) {
    const auto middle = range.middle_for<T>();
    const auto half_range = range.half_range_for<T>();
    using Middle = std::remove_const_t<decltype(middle)>;
    job.launch({kernels::flow_load,
                "flow_load",
                group_size,
                {{"T", frame.dtype()},
                 {"IS_BOOL", frame.dtype() == DType::boolean},
                 {"Middle", dtype_of<Middle>},
                 {"Range", sizeof(half_range) == sizeof(f64) ? "f64" : "f32"},
                 {"deviation_of", std::is_integral_v<Middle> ? "integer_deviation" : "float_deviation"}}},
               {.tiles = ceil_div(pixels, group_size), .tile_cost = static_cast<double>(channels)}, frame,
               image, pixels, static_cast<i32>(channels), middle, half_range);
  });
}

}  // namespace voxpace::flow_detail

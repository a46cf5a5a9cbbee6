#include <array>
#include <string>

#include "kernels/flow_load.hpp"
#include "kernels/flow_steps.hpp"
#include "ops/flow/solver/level.hpp"

namespace voxpace::flow_detail {
namespace {

/// The steps are dealt out to this many programs, which compile side by side. More would not help, as NVRTC
/// parses one program at a time and each repeats the common part.
constexpr std::size_t programs = 8;

#define NAME_KERNEL(name) "flow_" #name,
#define QUOTE_STEP(name) "STEP(" #name ")",
#define QUOTE_FILTER(name) "FILTER(" #name ")",
constexpr std::array kernel_names{ALL_STEPS(NAME_KERNEL, NAME_KERNEL)};
constexpr std::array kernel_macros{ALL_STEPS(QUOTE_STEP, QUOTE_FILTER)};

gpu::Kernel kernel_of(std::size_t step) {
  std::string steps;
  for (std::size_t each = step % programs; each < kernel_macros.size(); each += programs)
    steps += kernel_macros.at(each);
  return {kernels::flow_steps, kernel_names.at(step), STEP_GROUP_SIZE, {{"STEPS", steps}}};
}

constexpr int load_group_size = 256;

gpu::Kernel load_kernel(DType dtype) {
  return visit_dtype(dtype, [&]<class T>(T) {
    using Middle = decltype(UsualRange().middle_for<T>());
    return gpu::Kernel(
        kernels::flow_load, "flow_load", load_group_size,
        {{"T", dtype},
         {"IS_BOOL", dtype == DType::boolean},
         {"Middle", dtype_of<Middle>},
         {"Range", dtype == DType::float64 ? "f64" : "f32"},
         {"deviation_of", std::is_integral_v<Middle> ? "integer_deviation" : "float_deviation"}});
  });
}

}  // namespace

void prepare_kernels(Job& job, DType frame_dtype) {
  prepare_costs(job, DType::uint8);
  job.prepare(load_kernel(frame_dtype));
  for (std::size_t step = 0; step < programs; ++step) job.prepare(kernel_of(step));
}

void run_on_gpu(Job& job, const PlacedLevel& level, Step step, const Calls& calls, const View& operand) {
  job.launch(kernel_of(static_cast<std::size_t>(step)),
             {.tiles = ceil_div(calls.lines * calls.columns, STEP_GROUP_SIZE),
              .tile_cost = static_cast<double>(calls.work),
              .cost_spread = calls.spread,
              .share = calls.share},
             level.memory, level.rows, operand, level.plan, level.offsets, calls.lines,
             static_cast<i32>(calls.columns));
}

void load_on_gpu(Job& job, const View& frame, const UsualRange& range, const View& image) {
  const i64 channels = frame.shape()[2];
  const i64 pixels = frame.size() / channels;
  visit_dtype(frame.dtype(), [&]<class T>(T) {
    job.launch(load_kernel(frame.dtype()),
               {.tiles = ceil_div(pixels, load_group_size), .tile_cost = static_cast<double>(channels)},
               frame, image, pixels, static_cast<i32>(channels), range.middle_for<T>(),
               range.half_range_for<T>());
  });
}

}  // namespace voxpace::flow_detail

// Launches the rounds of co-adding.

#include <bit>
#include <utility>

#include "kernels/gaussfit_coadd.hpp"
#include "ops/gaussfit/gpu/parameters.hpp"

namespace voxpace::gaussfit_detail {
namespace {

gpu::Kernel coadd_kernel(const char* name, DType dtype) {
  const bool is_float64 = dtype == DType::float64;
  return {kernels::gaussfit_coadd,
          name,
          group_size,
          {{"T", dtype}, {"Sum", is_float64 ? dtype : DType::float32}, {"IS_FLOAT64", is_float64}}};
}

void launch_coadd(Job& job, const Lines& lines, const View& line_list, const CoaddRound& round,
                  const View& sums, const View& overflows, double share) {
  // Neighbouring lines may be neighbours in memory, or each in a cache line of its own.
  constexpr double worst_gather_cost = 8;
  const auto full_cost = static_cast<double>(round.rows_per_item * (round.fan_in + 1));
  // A work-item of a retry usually reads one flag.
  const double usual_cost = round.attempt == COADD_RETRY ? 2 : full_cost;
  job.launch(coadd_kernel("gaussfit_coadd", lines.data.dtype()),
             {.tiles = ceil_div(ceil_div(round.rows, round.rows_per_item) * lines.count, group_size),
              .tile_cost = usual_cost,
              .cost_spread = worst_gather_cost * full_cost / usual_cost,
              .share = share},
             lines.data, line_list, sums, overflows, range_of(lines, line_list), round);
}

}  // namespace

Array coadd_on_gpu(Job& job, Lines lines, double share, View line_list) {
  constexpr i64 wanted_loads_per_item = 16;
  constexpr i32 retried_items_per_item = 8;
  const auto length = static_cast<i32>(lines.length);
  const bool is_float64 = lines.data.dtype() == DType::float64;
  if (is_float64) job.require_float64("gaussfit of float64");
  const bool may_overflow = is_float(lines.data.dtype()) && lines.rebin > 1;
  const Array overflows = may_overflow ? job.allocate_zeros(DType::uint32, {lines.count}) : Array();
  Array sums;
  i64 addends = lines.rebin;
  do {
    const i64 fan_in = std::min(addends, coadd_fan_in);
    CoaddRound round{.addends = addends,
                     .sums = ceil_div(addends, fan_in),
                     .rows = length * ceil_div(addends, fan_in),
                     .fan_in = static_cast<i32>(fan_in),
                     .rows_per_item = static_cast<i32>(ceil_div(wanted_loads_per_item, fan_in)),
                     .attempt = may_overflow ? COADD_TRY : COADD_CANNOT_OVERFLOW,
                     .scale = 1};
    Array fewer = job.allocate(is_float64 ? DType::float64 : DType::float32, {round.rows, lines.count});
    launch_coadd(job, lines, line_list, round, fewer, overflows, std::exchange(share, 0));
    if (may_overflow) {
      round.rows_per_item *= retried_items_per_item;
      round.attempt = COADD_RETRY;
      round.scale = 1 / static_cast<f32>(std::bit_ceil(static_cast<u64>(fan_in)));
      launch_coadd(job, lines, line_list, round, fewer, overflows, 0);
    }
    sums = std::move(fewer);
    lines = Lines::of(sums, round.sums);
    line_list = {};
    addends = round.sums;
  } while (addends > 1);
  if (!is_float64) return sums;

  Array points = job.allocate(DType::float32, sums.shape());
  job.launch(coadd_kernel("gaussfit_to_float32", DType::float64),
             {.tiles = ceil_div(lines.count, group_size), .tile_cost = static_cast<double>(length)}, sums,
             points, lines.count, length);
  return points;
}

}  // namespace voxpace::gaussfit_detail

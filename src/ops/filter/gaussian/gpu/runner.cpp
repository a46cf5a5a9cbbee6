#include "ops/filter/gaussian/gpu/runner.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "core/shape.hpp"

namespace voxpace::gaussian_detail {
namespace {

// The largest tables, with room for the geometry and the arrays beside them.
constexpr i64 most_parameter_bytes = 4 * KiB;
static_assert(sizeof(KernelTables<f64>::IirTables) + sizeof(IirGeometry) + 128 <= most_parameter_bytes);
static_assert(sizeof(KernelTables<f64>::Fir2dTables) + sizeof(Fir2dGeometry) + 128 <= most_parameter_bytes);

}  // namespace

// Granlund and Montgomery (1994).
Divisor divisor_of(i64 value) {
  const auto narrow = static_cast<u64>(std::min(value, i64{1} << 31));
  const auto shift = static_cast<u32>(std::bit_width(narrow - 1));
  return {value, static_cast<u32>((((u64{1} << shift) - narrow) << 32) / narrow + 1), shift};
}

bool has_filters_for_means(const GaussianPlan& plan) {
  const auto is_narrow = [](const AxisFilter& each) {
    return each.filter.is_direct() && each.filter.radius() <= LARGEST_MEANS_RADIUS;
  };
  return !plan.filters.empty() && plan.only_smooths() && std::ranges::all_of(plan.filters, is_narrow);
}

GpuRunner::GpuRunner(Job& job, const GaussianPlan& plan, DType from, DType to)
    : job_(job),
      real_(plan.real),
      from_(from),
      to_(to),
      has_coarse_grids_(plan.first_decimated() != nullptr),
      suits_means_(has_filters_for_means(plan)),
      tables_fit_(job.session().parameter_bytes() >= most_parameter_bytes) {
  for (const AxisFilter& each : plan.filters) {
    const LineFilter* filter = &each.filter;
    for (; filter->decimation; filter = &filter->decimation->coarse)
      bands_.insert(bands_.end(), {&filter->decimation->reduce, &filter->decimation->expand});
    if (filter->band) bands_.push_back(filter->band.get());
  }
}

gpu::Kernel GpuRunner::kernel(const gpu::KernelSource& code, const char* name, i64 group_size,
                              const PassArrays& pass, Serves serves, i64 largest_index) const {
  // That leaves room for the overhangs of tiles and for borders.
  constexpr i64 limit_of_32_bits = i64{1} << 29;
  const auto fits = [](const View& view) {
    return std::max(view.size(), byte_span(view).size() / size_of(view.dtype())) < limit_of_32_bits;
  };
  const bool is_narrow = fits(pass.from) && fits(pass.to) && largest_index < 2 * limit_of_32_bits;
  const DType from = serves == Serves::one_pass ? pass.from.dtype() : from_;
  const DType to = serves == Serves::one_pass ? pass.to.dtype() : to_;
  const bool is_signed = is_signed_integer(to);
  return {code,
          name,
          static_cast<int>(group_size),
          {{"Real", real_},
           {"REAL_BYTES", size_of(real_)},
           {"Index", is_narrow ? "i32" : "i64"},
           {"Source", from},
           {"SOURCE_IS_BOOL", from == DType::boolean},
           {"READS_SOURCE", from != real_},
           {"Target", to},
           {"WRITES_TARGET", to != real_},
           {"TARGET_DIGITS", is_float(to) ? 0 : 8 * size_of(to) - (is_signed ? 1 : 0)},
           {"TARGET_IS_SIGNED", is_signed},
           {"TABLES_FIT", tables_fit_}}};
}

View GpuRunner::flag_for(const PassArrays& pass, bool needs_clearing) {
  if (pass.checks_samples && flag_.size() == 0) {
    flag_ = needs_clearing ? job_.allocate_zeros(DType::uint32, {2}) : job_.allocate(DType::uint32, {2});
    // The pacer learns nothing from kernels that give up, so the first attempt of a size runs to its end.
    static std::atomic<i64> largest_attempt;
    may_give_up_ = pass.from.size() <= largest_attempt;
    if (!may_give_up_) largest_attempt = pass.from.size();
  }
  return flag_;
}

View GpuRunner::carries(i64 count, const PassArrays& pass) {
  if (carries_.size() < count) {
    carries_ = job_.allocate(real_, {std::max(count, pass.to.size() / samples_per_carried_real)});
  }
  return carries_;
}

Zones GpuRunner::flagged_zones() {
  const Zones zones = *job_.to_host(flag_).data<Zones>();
  return std::popcount(zones) > MOST_PATCHED_ZONES ? all_zones : zones;
}

bool GpuRunner::has_packs(const View& view, Operand operand, const Axis& line, const Axes& others) const {
  const auto steps_by_packs = [&](const Axis& axis) {
    return axis.extent == 1 || axis.stride[operand] * size_of(real_) % pack_bytes == 0;
  };
  return view.dtype() == real_ && line.stride[operand] == 1 && start_alignment(view) == pack_bytes &&
         std::ranges::all_of(others, steps_by_packs);
}

double GpuRunner::tile_cost(i64 samples, i64 tiles, i64 capacity, const Axis& fastest) {
  // Samples this far apart have a sector of memory each.
  constexpr i64 costliest_stride = 8;
  constexpr double empty_tile = 0.25;
  const i64 stride = std::max(std::abs(fastest.stride[source]), std::abs(fastest.stride[target]));
  const double filled = static_cast<double>(samples) / static_cast<double>(tiles * capacity);
  return std::max(empty_tile, filled * static_cast<double>(std::clamp<i64>(stride, 1, costliest_stride)));
}

std::unique_ptr<PassRunner> gpu_runner(Job& job, const GaussianPlan& plan, DType from, DType to) {
  return std::make_unique<GpuRunner>(job, plan, from, to);
}

}  // namespace voxpace::gaussian_detail

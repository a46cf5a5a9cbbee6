#include <algorithm>
#include <numeric>

#include "core/shape.hpp"
#include "exec/slabs.hpp"
#include "kernels/features_combine.hpp"
#include "kernels/features_depth.hpp"
#include "kernels/features_plane.hpp"
#include "ops/filter/features/passes.hpp"

namespace voxpace::features_detail {
namespace {

/// Those of a kernel: of its windows, and of its smoothing, which needs fewer samples than a derivative.
struct Radii {
  i64 all;
  i64 smoothing;
};

template <class Real>
class FusedPasses {
#include "ops/filter/features/gpu/geometry.h"

 public:
  FusedPasses(Job& job, const FeaturePlan& plan, const Images& images, const View& input, const View& out)
      : job_(job),
        plan_(plan),
        images_(images),
        input_(input),
        out_(out),
        flag_(may_be_nonfinite(plan, input.dtype()) ? job.allocate_zeros(DType::uint32, {1}) : View{}) {}

  bool run(double share) {
    plan_.rank() == 2 ? filter_planes(input_, images_.batch.collapsed(), 0, share) : filter_volumes(share);
    return flag_.size() == 0 || *job_.to_host(flag_).template data<u32>() == 0;
  }

 private:
  /// The results of the first pass wait in a buffer for a slab at a time, which keeps it small.
  void filter_volumes(double share) {
    constexpr i64 least_cut_bytes = 1 * MiB;
    constexpr double share_in_depth = 0.3;
    const Axis& deep = images_.axis[DEEP];
    const i64 lines = deep.stride[0];
    const Dims whole{input_.size() / lines / deep.extent, deep.extent};
    const i64 slabs = out_.nbytes() < least_cut_bytes ? 1 : 4;
    const int cut = whole[0] >= std::min(slabs, whole[1]) ? 0 : 1;
    Section slab{{0, 0}, whole};
    slab.shape[cut] = ceil_div(whole[cut], slabs);
    const View buffer =
        job_.allocate(plan_.real, {order_count(plan_.feature), element_count(slab.shape) * lines});

    for (i64& start = slab.origin[cut]; start < whole[cut]; start += slab.shape[cut]) {
      slab.shape[cut] = std::min(slab.shape[cut], whole[cut] - start);
      const double part = share * static_cast<double>(slab.shape[cut]) / static_cast<double>(whole[cut]);
      filter_in_depth(slab, buffer, part * share_in_depth);
      Axes planes;
      planes.push_back({slab.shape[0], {slab.shape[1] * lines, deep.extent * lines}});
      planes.push_back({slab.shape[1], {lines, lines}});
      for (const Axis& axis : images_.batch) {
        if (axis.stride[0] < lines) planes.push_back(axis);
      }
      filter_planes(buffer, planes.collapsed(), (slab.origin[0] * deep.extent + slab.origin[1]) * lines,
                    part * (1 - share_in_depth));
    }
  }

  /// `slab` is a section of (stacks, depth).
  void filter_in_depth(const Section& slab, const View& buffer, double share) {
    constexpr int group_size = 128;
    constexpr i64 tile_depth = 64 / sizeof(Real);
    const i64 lines = images_.axis[DEEP].stride[0];
    const DepthGeometry geometry{.deep = images_.border(DEEP),
                                 .lines = lines,
                                 .first = slab.origin[1],
                                 .depth = slab.shape[1],
                                 .first_stack = slab.origin[0],
                                 .tiles_deep = ceil_div(slab.shape[1], tile_depth),
                                 .tiles_per_plane = ceil_div(lines, group_size),
                                 .order_stride = buffer.shape()[1]};
    gpu::Kernel kernel =
        kernel_for(kernels::features_depth, "features_depth", group_size, input_, radii_along({DEEP}));
    kernel.define({"TILE_DEPTH", tile_depth});
    launch(kernel, {.tiles = slab.shape[0] * geometry.tiles_per_plane * geometry.tiles_deep, .share = share},
           DepthTables{weights_along(DEEP), static_cast<Real>(plan_.cval)}, input_, buffer, geometry);
  }

  void filter_planes(const View& source, const Axes& planes, i64 target_start, double share) {
    constexpr i64 tile_rows = 32;
    constexpr i64 band_rows = 32 / sizeof(Real);
    const Axis& across = images_.axis[ACROSS];
    const Axis& down = images_.axis[DOWN];
    const int bands = plan_.feature == LAPLACE ? 2 : derivative_count(plan_.feature, plan_.rank());
    const Radii radii = radii_along({DOWN, ACROSS});
    const int group_size = plane_group_size(radii.all, bands * band_rows * i64{sizeof(Real)});
    const i64 tiles_across = ceil_div(across.extent, group_size - 2 * radii.all);

    // The channels of a tile follow one another, since they share its memory.
    Axes tiles = planes;
    const Axis channels = across.stride[0] > 1 ? tiles.take_fastest() : Axis{};
    tiles.push_back({ceil_div(down.extent, tile_rows) * tiles_across, {0, 0, 1}});
    if (channels.extent > 1) tiles.push_back(channels);

    const PlaneGeometry geometry{.tiles = tiles.table(),
                                 .tiles_across = tiles_across,
                                 .down = images_.border(DOWN),
                                 .across = images_.border(ACROSS),
                                 .down_stride = down.stride[0],
                                 .across_stride = across.stride[0],
                                 .order_stride = source.shape().back(),
                                 .result_stride = input_.size(),
                                 .target_start = target_start,
                                 .stores_packs = across.stride[0] == 1 &&
                                                 start_alignment(out_) == pack_bytes &&
                                                 across.extent * sizeof(Real) % pack_bytes == 0,
                                 .checks_results = flag_.size() > 0};
    gpu::Kernel kernel = kernel_for(kernels::features_plane, "features_plane", group_size, source, radii);
    kernel.define({"RANK", plan_.rank()})
        .define({"BANDS", bands})
        .define({"TILE_ROWS", tile_rows})
        .define({"BAND_ROWS", band_rows});
    const auto filled_rows = static_cast<double>(round_up(std::min(down.extent, tile_rows), band_rows));
    launch(kernel,
           {.tiles = tiles.count(),
            .tile_cost = filled_rows * static_cast<double>(across.stride[0]),
            .share = share},
           PlaneTables{weights_along(DOWN), weights_along(ACROSS), static_cast<Real>(plan_.cval)}, source,
           out_, flag_, geometry);
  }

  /// The size that covers a row and the halos of its tiles with the fewest work-items, and fits local memory.
  int plane_group_size(i64 radius, i64 bytes_per_item) const {
    constexpr i64 room_for_offsets = 1 * KiB;
    const i64 room = std::clamp(job_.device().local_memory, 32 * KiB, 48 * KiB) - room_for_offsets;
    const auto work_items = [&](int size) {
      const bool fits = size > 2 * radius && size * bytes_per_item <= room;
      return fits ? size * ceil_div(images_.axis[ACROSS].extent, size - 2 * radius) : most_elements * 4;
    };
    return std::ranges::min({256, 192, 128, 64}, {}, work_items);
  }

  Weights weights_along(int axis) const {
    const auto& [smooth, slope, curvature] = images_.filter.at(axis)->taps;
    Weights weights{};
    std::ranges::copy(smooth, weights.smooth);
    std::ranges::copy(slope, weights.slope);
    // A step counts for all the samples beyond it.
    const auto sum_tails = [](const std::vector<double>& taps, Real* steps) {
      std::partial_sum(taps.rbegin(), taps.rend(), std::reverse_iterator(steps + taps.size()));
    };
    sum_tails(smooth, weights.smooth_steps);
    sum_tails(curvature, weights.curvature_steps);
    return weights;
  }

  /// Each pair of radii is a kernel of its own, so there are few, and other filters are padded with zeros.
  Radii radii_along(std::initializer_list<int> axes) const {
    Radii needed{4, 0};
    for (const int axis : axes) {
      needed.all = std::max(needed.all, images_.radius(axis));
      needed.smoothing = std::max(needed.smoothing, images_.filter.at(axis)->smoothing_radius);
    }
    const i64 all = round_up(needed.all, needed.all <= 16 ? 2 : 4);
    const i64 usual_smoothing = all - all / 8;
    return {all, needed.smoothing <= usual_smoothing ? usual_smoothing : all};
  }

  /// Whether 32 bits hold a position or a stride along any axis, the number of a tile, and offsets within
  /// one.
  bool is_narrow() const {
    constexpr i64 limit = i64{1} << 29;
    const auto fits = [](const Axis& axis) { return axis.extent < limit && axis.stride[0] < limit / 2; };
    return std::ranges::all_of(images_.axis, fits) && images_.axis[DOWN].stride[0] < limit / 64 &&
           input_.size() < 16 * limit;
  }

  bool weights_fit() const { return job_.session().parameter_bytes() >= 4 * KiB; }

  gpu::Kernel kernel_for(const gpu::KernelSource& code, const char* name, int group_size, const View& source,
                         const Radii& radii) const {
    const auto is_constant = [](const FilteredAxis& along) { return along.mode == BorderMode::constant; };
    return {code,
            name,
            group_size,
            {{"FEATURE", int{plan_.feature}},
             {"Real", plan_.real},
             {"REAL_BYTES", sizeof(Real)},
             {"Index", is_narrow() ? "i32" : "i64"},
             {"Source", source.dtype()},
             {"SOURCE_IS_BOOL", source.dtype() == DType::boolean},
             {"RADIUS", radii.all},
             {"SMOOTHING_RADIUS", radii.smoothing},
             {"HAS_CONSTANT_BORDER", std::ranges::any_of(plan_.axes, is_constant)},
             {"WEIGHTS_FIT", weights_fit()}}};
  }

  template <class Tables, class... Args>
  void launch(const gpu::Kernel& kernel, const gpu::Pass& pass, const Tables& tables, const Args&... args) {
    if (weights_fit()) {
      job_.launch(kernel, pass, args..., tables);
    } else {
      job_.launch(kernel, pass, args..., job_.upload(std::span(&tables, 1)));
    }
  }

  Job& job_;
  const FeaturePlan& plan_;
  const Images& images_;
  const View& input_;
  const View& out_;
  /// Set if a result is not finite.
  View flag_;
};

}  // namespace

bool fuse_on_gpu(Job& job, const FeaturePlan& plan, const Images& images, const View& input, const View& out,
                 double share) {
  return plan.real == DType::float32 ? FusedPasses<f32>(job, plan, images, input, out).run(share)
                                     : FusedPasses<f64>(job, plan, images, input, out).run(share);
}

void combine_on_gpu(Job& job, const Combination& arrays, double share) {
  constexpr int group_size = 256;
  constexpr i64 samples_per_item = 4;
  const DType real = job.device().has_float64 ? arrays.results.dtype() : DType::float32;
  const gpu::Kernel kernel(kernels::features_combine, "features_combine", group_size,
                           {{"FEATURE", int{arrays.feature}},
                            {"RANK", arrays.rank},
                            {"Real", real},
                            {"REAL_BYTES", size_of(real)},
                            {"NARROWS", real != arrays.results.dtype()},
                            {"SAMPLES_PER_ITEM", samples_per_item}});
  job.launch(kernel, {.tiles = ceil_div(arrays.count, group_size * samples_per_item), .share = share},
             arrays.results, arrays.others.size() > 0 ? arrays.others : View{}, arrays.count);
}

}  // namespace voxpace::features_detail

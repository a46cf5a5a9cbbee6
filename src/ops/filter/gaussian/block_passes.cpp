// What non-finite and no-data samples do to a result cannot be taken one axis at a time. So a block that
// meets any carries their mask, and each kind of sample in a plane of its own, until after the last pass.
// Other blocks hold only their values, and pay nothing for this.

#include "ops/filter/gaussian/block_passes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "core/shape.hpp"
#include "ops/filter/gaussian/apply.hpp"
#include "ops/filter/gaussian/nonfinite/checks.hpp"
#include "ops/filter/gaussian/nonfinite/mask.hpp"
#include "ops/filter/gaussian/nonfinite/nonfinite.hpp"

namespace voxpace {
namespace {

using namespace gaussian_detail;
using exec::BlockPass;
using exec::BlockState;

// The planes beside the values. A mask of 0 means that the sample is still whole, among the values.
// The notes are the ends of the finite samples' range.
constexpr const char* mask_plane = "mask";
constexpr const char* no_data_plane = "no_data";
constexpr const char* weights_plane = "weights";

bool contains(const Dims& axes, i64 axis) { return std::ranges::count(axes, axis) > 0; }

/// The options that filter `axes` alone, with no border of the caller's along `inner`.
GaussianOptions restricted(GaussianOptions options, int rank, const Dims& axes, const Dims& inner = {}) {
  const Dims listed = checked_axes(options.axes, rank);
  const auto one_each = [&](auto& values) {
    if (values.size() == 1) values = std::vector(listed.size(), values[0]);
  };
  one_each(options.sigma);
  one_each(options.order);
  one_each(options.mode);
  for (int i = 0; i < listed.size(); ++i) {
    if (!contains(axes, listed[i])) options.sigma[i] = options.order[i] = 0;
    if (contains(inner, listed[i])) options.mode[i] = BorderMode::reflect;
  }
  return options;
}

/// For a step too light to be worth a transfer.
Context where_it_is(Job& job, const View& array) {
  return array.memory() == Memory::host ? job.on_host() : job.part(0);
}

template <class Real>
class BlockGaussian {
  using M = Mask<Real>;

 public:
  BlockGaussian(DType input, GaussianOptions options, GaussianPlan whole)
      : input_(input), options_(std::move(options)), whole_(std::move(whole)) {}

  BlockState run_pass(const Context& context, const BlockState& block, const BlockPass& pass) const {
    const Array& values = block.planes.at(BlockState::values);
    const int rank = values.rank();
    GaussianOptions options = restricted(options_, rank, pass.axes, pass.inner);
    const GaussianPlan plan = make_plan(input_, values.shape(), options);
    const double gain = gain_of(make_plan(input_, values.shape(), restricted(options_, rank, pass.done)));
    const bool is_only = pass.axes.size() == rank;
    // A halo's own results are wrong, so any check against the result's type waits until it is cut off.
    options.dtype = is_only && !whole_.may_not_fit ? whole_.result : whole_.real;

    Job job(context, {values});
    BlockState next;
    if (is_only || (block.planes.size() == 1 && is_ordinary_sample(plan.outside) &&
                    (!pass.done.empty() || has_only_ordinary_samples(job, values)))) {
      options.cval = plan.outside * gain;
      next.planes[BlockState::values] = gaussian(job.part(1), values, options);
    } else {
      next = split(job, block, plan);
      dilate(job, next.planes[mask_plane], plan);
      const double share = 1 / static_cast<double>(next.planes.size() - 1);
      for (const auto& [name, layer] : layers) {
        if (!next.planes.contains(name)) continue;
        options.cval = M::layer_value(static_cast<Real>(plan.outside), layer) * gain;
        gaussian(job.part(share), next.planes[name], next.planes[name], options);
      }
      for (auto& [name, plane] : next.planes) plane = job.copy_back(plane, values);
    }
    job.finish();
    return next;
  }

  BlockState finish(const Context& context, const BlockState& block) const {
    Array values = block.planes.at(BlockState::values);
    if (block.planes.size() == 1 && values.dtype() == whole_.result) return block;
    Job job(context, {values});
    if (block.planes.size() > 1) values = job.copy_back(join(job, block), values);
    if (values.dtype() != whole_.result) values = converted(where_it_is(job, values), values);
    job.finish();
    return {{{BlockState::values, values}}};
  }

 private:
  static constexpr std::array<std::pair<const char*, i32>, 3> layers{{{BlockState::values, M::LAYER_ORDINARY},
                                                                      {no_data_plane, M::LAYER_NO_DATA},
                                                                      {weights_plane, M::LAYER_WEIGHT}}};

  /// What becomes of a constant 1.
  static double gain_of(GaussianPlan plan) {
    plan.outside = 1;
    return plan.outside_after(plan.filters.size());
  }

  Array converted(const Context& context, const View& values) const {
    Job job(context, {values});
    if (values.size() == 0) return job.allocate(whole_.result, values.shape());
    const Dims order = result_order(values);
    Array result = job.allocate(whole_.result, values.shape(), order);
    filter_into(job, {.real = whole_.real, .result = whole_.result, .may_not_fit = whole_.may_not_fit},
                job.to_device(values).transposed(order), result.transposed(order));
    job.finish();
    return result;
  }

  /// A copy of a plane on the host, or zeros if the block has none.
  static Array copy_of(Job& job, const BlockState& block, const char* name, DType dtype = dtype_of<Real>) {
    const Array copy = Array::zeros(dtype, block.planes.at(BlockState::values).shape());
    if (block.planes.contains(name)) gaussian(job.on_host(), block.planes.at(name), copy, {.sigma = {0}});
    return copy;
  }

  /// The block on the host, with every sample in the mask and shared among the planes.
  BlockState split(Job& job, const BlockState& block, const GaussianPlan& plan) const {
    BlockState all{{{mask_plane, copy_of(job, block, mask_plane, DType::uint8)}}};
    std::vector<std::pair<Real*, i32>> targets;
    for (const auto& [name, layer] : layers) {
      if (layer == M::LAYER_WEIGHT && !whole_.only_smooths()) continue;
      all.planes[name] = copy_of(job, block, name);
      targets.emplace_back(all.planes[name].template data<Real>(), layer);
    }
    auto summary = M::summary_of(plan.has_constant_border() ? static_cast<Real>(plan.outside) : NAN);
    for (const double end : block.notes)
      summary = M::merge_summaries(summary, M::summary_of(static_cast<Real>(end)));
    const Real* values = all.planes[BlockState::values].template data<Real>();
    const std::span<u8> mask = all.planes[mask_plane].template elements<u8>();
    for (std::size_t i = 0; i < mask.size(); ++i) {
      if (mask[i] != 0) continue;
      const Real sample = values[i];
      mask[i] = static_cast<u8>(M::mask_of(sample));
      summary = M::merge_summaries(summary, M::summary_of(sample));
      for (const auto& [target, layer] : targets) target[i] = M::layer_value(sample, layer);
    }
    if (summary.low <= summary.high) all.notes = {summary.low, summary.high};
    if ((static_cast<u32>(summary.mask) & M::MASK_NO_DATA) == 0) all.planes.erase(no_data_plane);
    return all;
  }

  static void dilate(Job& job, Array& mask, const GaussianPlan& plan) {
    Job host(job.on_host(), {});
    const bool has_no_data =
        std::ranges::any_of(mask.elements<u8>(), [](u8 each) { return (each & M::MASK_NO_DATA) != 0; });
    for (const AxisFilter& each : plan.filters) dilate_mask(host, mask, each, plan.outside, has_no_data);
  }

  Array join(Job& job, const BlockState& block) const {
    const std::vector<double> range = block.notes.empty() ? std::vector{0.0} : block.notes;
    const auto how = M::join_options(whole_, static_cast<Real>(range.front()),
                                     static_cast<Real>(range.back()), block.planes.contains(weights_plane));
    const Array mask = job.to_host(block.planes.at(mask_plane));
    const Array no_data = copy_of(job, block, no_data_plane);
    const Array weights = copy_of(job, block, weights_plane);
    Array results = copy_of(job, block, BlockState::values);
    Real* values = results.data<Real>();
    for (i64 i = 0; i < results.size(); ++i) {
      values[i] = M::joined(values[i], no_data.data<Real>()[i], weights.data<Real>()[i],
                            mask.data<const u8>()[i], NAN, &how);
    }
    return results;
  }

  DType input_;
  GaussianOptions options_;
  GaussianPlan whole_;
};

}  // namespace

exec::SeparableFilter gaussian_in_blocks(DType dtype, const Dims& shape, const GaussianOptions& options) {
  const GaussianPlan plan = make_plan(dtype, shape, options);
  exec::SeparableFilter declared{};
  declared.result = plan.result;
  declared.working = plan.real;
  declared.reach = reach_of(plan, shape.size());
  const auto bind = [&]<class Real>(const BlockGaussian<Real>& blocks) {
    declared.run_pass = std::bind_front(&BlockGaussian<Real>::run_pass, blocks);
    declared.finish = std::bind_front(&BlockGaussian<Real>::finish, blocks);
  };
  if (plan.real == DType::float32) {
    bind(BlockGaussian<f32>(dtype, options, plan));
  } else {
    bind(BlockGaussian<f64>(dtype, options, plan));
  }
  return declared;
}

}  // namespace voxpace

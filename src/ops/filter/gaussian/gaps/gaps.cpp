#include "ops/filter/gaussian/gaps/gaps.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>

#include "core/shape.hpp"
#include "exec/slabs.hpp"
#include "ops/filter/gaussian/checks.hpp"
#include "ops/filter/gaussian/cpu/fir.hpp"
#include "ops/filter/gaussian/gpu/runner.hpp"
#include "ops/filter/gaussian/passes.hpp"
#include "ops/filter/gaussian/scratch.hpp"
#include "voxpace/compare.hpp"

namespace voxpace::gaussian_detail {
namespace {

constexpr double share_per_step = 0.1;

void convert(Job& job, DType real, const View& from, const View& to) {
  if (from.dtype() == to.dtype()) {
    job.copy(from, to);
  } else {
    run_passes(job, {real, to.dtype()}, from, to, false, 0);
  }
}

/// The samples themselves if they are dense, of this type and aligned for a kernel, or else a copy that is.
View as_dense(Job& job, DType dtype, const View& samples) {
  if (samples.dtype() == dtype && samples.is_dense() &&
      (!job.on_gpu() || start_alignment(samples) == pack_bytes))
    return samples;
  View copy = allocate_scratch(job, dtype, samples.shape());
  convert(job, dtype, samples, copy);
  return copy;
}

View as_dense_bytes(Job& job, const View& mask) {
  const View bytes =
      size_of(mask.dtype()) == 1 ? mask : compare(job.part(0), mask, Comparison::not_equal, i64{0});
  return as_dense(job, bytes.dtype(), bytes);
}

template <class Real>
Gaps<Real>::Summary survey(Job& job, const View& samples) {
  return GapSteps<Real>::split(job, {.values = as_dense(job, dtype_of<Real>, samples)},
                               {.count = samples.size()}, 0);
}

template <class Summary>
bool has_no_data(const Summary& summary) {
  return summary.low <= summary.high &&
         !(is_ordinary_sample(summary.low) && is_ordinary_sample(summary.high));
}

/// The smallest box that holds a set of samples, unless that is empty.
std::optional<Section> box_around(const View& set, const Dims& shape) {
  const int last = shape.size() - 1;
  Dims first = shape;
  Dims end = Dims::filled(shape.size(), 0);
  for (i64 row = 0, rows = element_count(shape) / shape[last]; row < rows; ++row) {
    bool has_any = false;
    for (i64 x = 0; x < shape[last]; x += 64) {
      const u64 bits = Gaps<f32>::bits_from(set.data<const u64>(), set.size(), row * shape[last] + x) &
                       Gaps<f32>::lowest_bits(shape[last] - x);
      if (bits == 0) continue;
      has_any = true;
      first[last] = std::min(first[last], x + std::countr_zero(bits));
      end[last] = std::max(end[last], x + 64 - std::countl_zero(bits));
    }
    for (i64 axis = last - 1, rest = row; has_any && axis >= 0; rest /= shape[axis--]) {
      first[axis] = std::min(first[axis], rest % shape[axis]);
      end[axis] = std::max(end[axis], rest % shape[axis] + 1);
    }
  }
  for (int axis = 0; axis <= last; ++axis) end[axis] -= first[axis];
  return end[last] > 0 ? std::optional(Section{first, end}) : std::nullopt;
}

template <class Real>
class GapFilter {
  using G = Gaps<Real>;
  using Steps = GapSteps<Real>;

 public:
  GapFilter(Job& job, const GaussianPlan& plan, std::span<const View> inputs,
            std::optional<LayerFilter> filter_layer)
      : job_(job),
        plan_(plan),
        filter_layer_(filter_layer),
        has_mask_(inputs.size() > 1),
        omits_(plan.nan == NanPolicy::omit),
        outside_counts_(plan.has_constant_border() && !has_mask_),
        is_outside_valid_(outside_counts_ && std::isfinite(plan.outside)),
        words_(ceil_div(inputs[0].size(), 64)),
        box_{Dims::filled(inputs[0].rank(), 0), inputs[0].shape()} {
    const Dims& shape = inputs[0].shape();
    arrays_.values = as_dense(job, plan.real, inputs[0]);
    if (has_mask_) arrays_.mask = as_dense_bytes(job, inputs[1]);
    if (job.on_gpu()) {
      arrays_.sums = allocate_scratch(job, plan.real, shape);
      arrays_.weights = allocate_scratch(job, DType::boolean, shape);
    } else {
      arrays_.weights = new_set();
    }
    // To omit, every level of the dilation is kept. To propagate, two sets go to and fro.
    arrays_.bits =
        allocate_scratch(job, DType::uint64, {omits_ ? std::ssize(dilations(false)) + 2 : 4, words_});
  }

  void filter_into(const View& out) {
    typename G::Summary summary = split(1);
    const Real scale = has_no_data(summary) ? prepare_for_no_data() : 1;
    if (scale != 1 && job_.on_gpu()) split(scale);
    auto how = join_options(plan_, summary.low, summary.high);
    how.count = out.size();
    how.words = words_;
    how.scale = 1 / scale;
    how.has_mask = has_mask_;
    how.has_weights =
        plan_.only_smooths() && (summary.kinds != 0 || (plan_.has_constant_border() && !is_outside_valid_));
    if (how.has_weights == 0) how.tie_rounding = 0;
    how.has_seeds = (summary.kinds & (G::HAS_NAN | G::HAS_INFINITY)) != 0;
    const auto steps = how.has_seeds != 0 ? dilate((summary.kinds & G::HAS_INFINITY) != 0, how) : Dilations{};

    const bool is_in_out = out.dtype() == plan_.real && out.is_dense() && !may_overlap(out, arrays_.values) &&
                           !(has_mask_ && may_overlap(out, arrays_.mask));
    const View results = is_in_out ? out : allocate_scratch(job_, plan_.real, out.shape());
    const bool may_overflow = !plan_.only_smooths() && (scale != 1 || plan_.may_overflow);
    // A scan often has its subject in the middle, and only gaps around it, whose results need no filtering.
    if (!job_.on_gpu() && !filter_layer_ && !may_overflow)
      plan_.first_decimated() == nullptr ? find_wanted(how) : crop(omits_ && how.has_seeds != 0);
    const double share = std::max(1 - share_per_step - job_.progress().done(), 0.0) / (1 + how.has_weights);
    filter_layer(false, scale, results, share);
    if (how.has_weights != 0) {
      if (!job_.on_gpu()) arrays_.sums = allocate_scratch(job_, plan_.real, out.shape());
      filter_layer(true, 1, arrays_.sums, share);
    }
    arrays_.weights = std::exchange(arrays_.sums, results);
    if (may_overflow) require_no_overflow(job_, results, how.scale);

    const auto fastest = std::ranges::max_element(plan_.filters, {}, &AxisFilter::axis);
    const i64 neighbour = fastest == plan_.filters.end() ? 1 : dense_strides(out.shape())[fastest->axis];
    Steps::join(job_, arrays_, steps, how, neighbour, share_per_step);
    if (!is_in_out) convert(job_, plan_.real, results, out);
  }

 private:
  using Dilations = std::vector<typename G::Dilation>;

  void filter_layer(bool is_weights, Real scale, const View& result, double share) {
    GaussianPlan plan = plan_;
    plan.outside = is_weights ? 1 : plan_.outside * scale;
    if (!is_outside_valid_) plan.outside = 0;
    if (job_.on_gpu()) {
      run_passes(job_, plan, is_weights ? arrays_.weights : arrays_.sums, result, false, share);
      return;
    }
    const auto bits_of = [](const View& set) { return set.size() > 0 ? set.data<const u64>() : nullptr; };
    const View samples = box_.of(arrays_.values);
    const Layer layer{bits_of(arrays_.weights),
                      samples.data<const Real>() - arrays_.values.data<const Real>(),
                      is_weights,
                      scale,
                      bits_of(wanted_),
                      bits_of(wanted_before_last_)};
    if (!filter_layer_) {
      run_passes(job_, plan, samples, box_.of(result), false, share, &layer);
      return;
    }
    const Array dense = job_.allocate(is_weights ? DType::uint8 : plan.real, result.shape());
    run_passes(job_, {plan.real, dense.dtype()}, arrays_.values, dense, false, 0, &layer);
    (*filter_layer_)(plan, dense, result, share);
  }

  /// A set of samples for a Layer.
  View new_set() {
    return allocate_scratch(job_, DType::uint64, {words_ + Layer::spare_words}).sliced(0, 0, words_);
  }

  /// Coarse grids skip no blocks, so they take only a box. It includes any results that are filled in.
  void crop(bool fills_gaps) {
    constexpr i64 shortest_row = 32;
    const Dims& shape = arrays_.values.shape();
    if (is_outside_valid_ || shape.back() < shortest_row) return;
    const std::optional<Section> valid = box_around(arrays_.weights, shape);
    if (!valid) return;
    box_ = *valid;
    for (auto& [axis, filter, layout] : plan_.filters) {
      // An axis is cut if no border brings valid samples within reach.
      const i64 filled = fills_gaps ? filter.nan_radius : 0;
      const i64 margin = std::min(box_.origin[axis], filter.length - box_.origin[axis] - box_.shape[axis]);
      const bool is_cut = 2 * margin - filled > std::max(filter.reach, filter.nan_radius);
      box_.origin[axis] = is_cut ? box_.origin[axis] - filled : 0;
      box_.shape[axis] = filter.length = is_cut ? box_.shape[axis] + 2 * filled : filter.length;
      if (is_cut) filter.mode = BorderMode::constant;
    }
  }

  void find_wanted(const G::JoinOptions& how) {
    wanted_ = arrays_.weights;
    if (how.has_seeds != 0 && omits_) {
      wanted_ = new_set();
      job_.copy(arrays_.bits.indexed(0, how.dilations), wanted_);
    } else if (how.has_seeds != 0) {
      wanted_ = new_set();
      const u64* valid = arrays_.weights.data<const u64>();
      const u64* spoiled = arrays_.bits.data<const u64>();
      std::transform(valid, valid + words_, spoiled + how.dilated[0], wanted_.data<u64>(),
                     [](u64 is_valid, u64 is_spoiled) { return is_valid & ~is_spoiled; });
    }
    // The first two filters usually go together.
    if (plan_.filters.size() < 3 || !plan_.filters.back().filter.is_direct()) return;
    // A FirPass may weigh a few more rows, with 0.
    const AxisFilter& last = plan_.filters.back();
    wanted_before_last_ = wanted_;
    for (const auto& step : dilations_along(
             last, std::min(last.filter.radius() + rows_at_once - 1, last.filter.length), false)) {
      const View wider = new_set();
      Steps::dilate(job_, wanted_before_last_, wider, step);
      wanted_before_last_ = wider;
    }
  }

  /// The summary includes the value beyond constant borders.
  G::Summary split(Real scale) {
    const typename G::SplitOptions how{arrays_.values.size(), scale, has_mask_, omits_, 1};
    typename G::Summary summary = Steps::split(job_, arrays_, how, scale == 1 ? share_per_step : 0);
    if (is_outside_valid_) {
      summary.low = std::min(summary.low, static_cast<Real>(plan_.outside));
      summary.high = std::max(summary.high, static_cast<Real>(plan_.outside));
    } else if (outside_counts_) {
      summary.kinds |= std::isnan(plan_.outside) ? G::HAS_NAN : G::HAS_INFINITY;
    }
    return summary;
  }

  /// Returns the scale at which no step or state of a filter overflows.
  Real prepare_for_no_data() {
    plan_ = for_no_data(plan_);
    const bool recurses =
        std::ranges::any_of(plan_.filters, [](const AxisFilter& each) { return each.filter.is_recursive(); });
    return recurses ? 0x1p-40 : 0x1p-8;
  }

  Dilations dilations_along(const AxisFilter& along, i64 distance, bool is_outside_set) const {
    const LineFilter& filter = along.filter;
    const i64 stride = dense_strides(arrays_.values.shape())[along.axis];
    Dilations steps;
    // The windows that a step joins must meet.
    for (i64 radius = 0; radius < distance;) {
      const i64 added = std::min(G::DILATION_STEPS * (radius + 1), distance - radius);
      steps.push_back({filter.length * stride, (radius + 1) * stride, added * stride,
                       filter.mode == BorderMode::wrap,
                       is_outside_set && filter.mode == BorderMode::constant});
      radius += added;
    }
    return steps;
  }

  Dilations dilations(bool is_outside_set) const {
    Dilations steps;
    for (const AxisFilter& each : plan_.filters)
      std::ranges::copy(dilations_along(each, each.filter.nan_radius, is_outside_set),
                        std::back_inserter(steps));
    return steps;
  }

  /// Spreads the seeds over their windows, and notes where the results are.
  Dilations dilate(bool has_infinities, G::JoinOptions& how) {
    Dilations steps;
    for (int set = 0; set < (has_infinities && !omits_ ? 2 : 1); ++set) {
      const bool is_other_sign = set == 0 ? plan_.outside < 0 : plan_.outside > 0;
      steps = dilations(omits_ ? is_outside_valid_ : outside_counts_ && !is_outside_valid_ && !is_other_sign);
      i64 level = set;
      for (const auto& step : steps) {
        const i64 next = omits_ ? level + 1 : level ^ 2;
        Steps::dilate(job_, arrays_.bits.indexed(0, level), arrays_.bits.indexed(0, next), step);
        level = next;
      }
      std::fill(how.dilated + set, std::end(how.dilated), level * words_);
    }
    how.dilations = static_cast<i32>(steps.size());
    return steps;
  }

  Job& job_;
  GaussianPlan plan_;
  std::optional<LayerFilter> filter_layer_;
  bool has_mask_;
  bool omits_;
  bool outside_counts_;
  bool is_outside_valid_;
  i64 words_;
  /// The part that is filtered.
  Section box_;
  GapArrays arrays_;
  /// See Layer.
  View wanted_, wanted_before_last_;
};

/// The smallest box that holds the samples from one flat index to another.
Section box_between(i64 first, i64 last, const Dims& shape) {
  Section box{Dims::filled(shape.size(), 0), shape};
  const Dims strides = dense_strides(shape);
  for (int axis = 0; axis < shape.size(); ++axis) {
    box.origin[axis] = first / strides[axis] % shape[axis];
    box.shape[axis] = last / strides[axis] % shape[axis] + 1 - box.origin[axis];
    if (box.shape[axis] > 1) break;
  }
  return box;
}

/// The results that gaps in a box have flooded, with the halo that gives them their true values.
Slab flooded_by(const Section& gaps, const GaussianPlan& plan) {
  Slab slab{gaps, gaps};
  for (const auto& [axis, filter, layout] : plan.filters) {
    const i64 first = gaps.origin[axis] - filter.flood();
    const i64 end = gaps.origin[axis] + gaps.shape[axis] + filter.flood();
    const bool is_whole =
        filter.mode == BorderMode::wrap && (first < filter.halo() || end + filter.halo() > filter.length);
    for (const auto& [section, halo, alignment] :
         {std::tuple{&slab.core, i64{0}, i64{1}}, {&slab.padded, filter.halo(), filter.alignment()}}) {
      section->origin[axis] = is_whole ? 0 : std::max<i64>(first - halo, 0) / alignment * alignment;
      section->shape[axis] =
          (is_whole ? filter.length : std::min(end + halo, filter.length)) - section->origin[axis];
    }
  }
  return slab;
}

template <class Real>
bool patch(Job& job, const GaussianPlan& plan, const View& input, const View& out, Zones zones) {
  constexpr int most_patches = 4;
  if (std::popcount(zones & ~(zones << 1)) > most_patches || std::popcount(zones) > MOST_PATCHED_ZONES)
    return false;
  std::vector<Slab> patches;
  i64 samples = 0;
  while (zones != 0) {
    const i64 first = std::countr_zero(zones);
    const i64 end = first + std::countr_one(zones >> first);
    zones &= static_cast<Zones>(~u64{0} << end);
    const Section box = box_between(first << zone_shift(input),
                                    std::min(end << zone_shift(input), input.size()) - 1, input.shape());
    Section gaps = box;
    // A pass of means goes through the whole box in less time than it takes to ask where the gaps are.
    if (!suits_means(job, plan, input, out)) {
      const auto summary = survey<Real>(job, box.of(input));
      if (has_no_data(summary)) return false;
      if (summary.kinds == 0) continue;
      gaps = box_between(summary.first, summary.last, box.shape);
      gaps.origin = gaps.origin_from(box.origin);
    }
    patches.push_back(flooded_by(gaps, plan));
    samples += element_count(patches.back().padded.shape);
    if (samples > input.size() * 3 / 4) return false;
  }
  for (const Slab& slab : patches) {
    const Progress::Stage this_patch(job.progress(), 0);
    const View part = slab.padded.of(input);
    const Array results = allocate_scratch(job, plan.real, part.shape());
    filter_with_gaps(job, plan.for_part(part.shape()), {&part, 1}, results);
    convert(job, plan.real, slab.core_in_padded().of(results), slab.core.of(out));
  }
  return true;
}

}  // namespace

void filter_with_gaps(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out,
                      std::optional<LayerFilter> filter_layer) {
  const Progress::Stage rest(job.progress(), std::max(1 - job.progress().done(), 0.0));
  if (suits_means(job, plan, inputs[0], out)) {
    take_means(job, plan, inputs[0], inputs.size() > 1 ? as_dense_bytes(job, inputs[1]) : View{}, out);
  } else if (plan.real == DType::float32) {
    GapFilter<f32>(job, plan, inputs, filter_layer).filter_into(out);
  } else {
    GapFilter<f64>(job, plan, inputs, filter_layer).filter_into(out);
  }
}

bool patch_gaps(Job& job, const GaussianPlan& plan, const View& input, const View& out, Zones zones) {
  return (plan.real == DType::float32 ? patch<f32> : patch<f64>)(job, plan, input, out, zones);
}

GaussianPlan for_no_data(GaussianPlan plan) {
  for (AxisFilter& each : plan.filters) each.filter = cut_at_support(each.filter);
  return plan;
}

std::array<double, 2> finite_extremes(Job& job, const View& values) {
  const auto summary = survey<f64>(job, job.to_device(values));
  return summary.low <= summary.high ? std::array{summary.low, summary.high} : std::array{0.0, 0.0};
}

}  // namespace voxpace::gaussian_detail

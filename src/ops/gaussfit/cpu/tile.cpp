// The gate runs on a vector of neighbouring lines, and the chi-square of an offset that passes along its
// line.

#include "ops/gaussfit/cpu/tile.hpp"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/gaussfit/cpu/tile.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::gaussfit_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<f32, most_lanes>;
using Words = hn::RebindToUnsigned<Floats>;
using Vector = hn::Vec<Floats>;
constexpr i64 lanes = hn::MaxLanes(Floats{});
constexpr i64 offsets_per_word = 32;
/// Offsets whose cores are summed together, to hide the latency of each sum.
constexpr i64 offsets_at_once = 8;

/// An offset that passed the gate.
struct QueuedFit {
  i32 lane;
  i32 offset;
  Fit fit;
};

/// A vector of neighbouring lines. Its arrays hold a vector for each time.
class LineVector {
 public:
  explicit LineVector(const SearchPlan& plan)
      : plan_(plan),
        model_(plan.model),
        rows_(round_up(model_.length + model_.half_width + offsets_at_once, most_lanes)),
        memory_(hwy::AllocateAligned<f32>((5 * lanes + 1) * rows_)),
        points_(memory_.get()),
        before_(points_ + (rows_ + model_.half_width) * lanes),
        from_(points_ + 2 * rows_ * lanes),
        cores_(from_ + rows_ * lanes),
        lines_(cores_ + rows_ * lanes),
        is_present_(lines_ + rows_ * lanes),
        passed_(ceil_div(plan.offsets(), offsets_per_word) * lanes) {
    if (!memory_) throw std::bad_alloc();
    std::fill(points_, is_present_ + rows_, 0.0F);
    std::fill_n(is_present_, model_.length, 1.0F);
  }

  /// Scales the lines, and sums each from both ends: the mean adds the two wings, as taking the window from
  /// the total would leave only rounding error beside a strong pulse.
  void load(const f32* powers, i64 pitch) {
    const Floats d;
    const i64 length = model_.length;
    auto greatest = hn::Zero(Words{});
    for (i64 i = 0; i < length; ++i) {
      // Adding 0 turns -0 into a proper power.
      const Vector power = hn::Add(hn::LoadU(d, powers + i * pitch), hn::Zero(d));
      greatest = hn::Max(greatest, hn::BitCast(Words{}, power));
    }
    hn::StoreU(greatest, Words{}, greatest_bits_.data());
    for (i64 lane = 0; lane < lanes; ++lane) scales_[lane] = scale_for(greatest_bits_[lane]);

    const Vector scale = hn::LoadU(d, scales_.data());
    Vector before = hn::Zero(d);
    Vector from = hn::Zero(d);
    for (i64 i = 0, j = length - 1; i < length; ++i, --j) {
      const Vector point = hn::Mul(hn::LoadU(d, powers + i * pitch), scale);
      before = hn::Add(before, point);
      from = hn::MulAdd(hn::LoadU(d, powers + j * pitch), scale, from);
      hn::Store(point, d, points_ + i * lanes);
      hn::Store(before, d, before_ + (i + 1) * lanes);
      hn::Store(from, d, from_ + j * lanes);
    }
  }

  /// Finds every offset's core, and sets its bit if it passes the peak gate.
  void gate() {
    const Floats d;
    const i64 offsets = plan_.offsets();
    const f32* const wing_weights = plan_.wing_weights.data();
    const f32* const left = left_wing(model_.half_width);
    const f32* const right = right_wing(model_.half_width);
    f32* const first_core = cores_ + model_.half_width * lanes;
    for (i64 word = 0; word * offsets_per_word < offsets; ++word) {
      auto passed = hn::Zero(Words{});
      auto bit = hn::Set(Words{}, 1);
      const i64 end = std::min(offsets, (word + 1) * offsets_per_word);
      for (i64 first = word * offsets_per_word; first < end; first += offsets_at_once) {
        Vector cores[offsets_at_once];
        for (Vector& core : cores) core = hn::Zero(d);
        const f32* point = points_ + first * lanes;
        for (const f32 weight : plan_.core_weights) {
          for (i64 j = 0; j < offsets_at_once; ++j) {
            cores[j] = hn::MulAdd(hn::Set(d, weight), hn::Load(d, point + j * lanes), cores[j]);
          }
          point += lanes;
        }
        for (i64 j = 0; j < offsets_at_once; ++j) {
          const i64 at = (first + j) * lanes;
          const Vector wings = hn::Add(hn::Load(d, left + at), hn::Load(d, right + at));
          const Vector margin = hn::MulAdd(wings, hn::Set(d, wing_weights[first + j]), cores[j]);
          passed =
              hn::Or(passed, hn::IfThenElseZero(hn::RebindMask(Words{}, hn::Ge(margin, hn::Zero(d))), bit));
          bit = hn::Add(bit, bit);
          hn::Store(cores[j], d, first_core + at);
        }
      }
      hn::StoreU(passed, Words{}, passed_.data() + word * lanes);
    }
  }

  /// Fits the offsets that passed in the first `lines` lanes. The loop of chi-squares has no branch on a
  /// result, so the processor overlaps them.
  void fit(i64 first_line, i64 lines, u64& best_rank, SearchResult& result) {
    queue_.clear();
    for (i32 lane = 0; lane < lines; ++lane) {
      if (scales_[lane] != 0) queue_line(lane, first_line + lane, best_rank);
    }
    for (auto& [lane, offset, fit] : queue_) find_chi_squares(lane, offset, fit);
    const f32* const root_curve = plan_.root_curve.data() + model_.length;
    for (auto& [lane, offset, fit] : queue_) {
      const f32 average = from_[lane] / static_cast<f32>(model_.length);
      fit.grade = grade_of(&model_, &fit, lines_ + lane * rows_, average, root_curve, offset);
      if (!passed_prefilter_[lane]) fit.grade = GRADE_NONE;
      if (!complete_if_wanted(&model_, &fit, average, offset, best_rank)) continue;
      best_rank = std::max(best_rank, rank_of(&model_, &fit));
      result.fits.push_back(fit);
    }
  }

  bool skips(i64 lane) const { return scales_[lane] == 0; }

 private:
  const f32* left_wing(i64 offset) const { return before_ + (offset - 2 * model_.half_width) * lanes; }
  const f32* right_wing(i64 offset) const { return from_ + (offset + 2 * model_.half_width + 1) * lanes; }

  void queue_line(i32 lane, i64 line_number, u64 best_rank) {
    u32 any_passed = 0;
    for (i64 at = lane; at < std::ssize(passed_); at += lanes) any_passed |= passed_[at];
    if (any_passed == 0) return;
    passed_prefilter_[lane] = !plan_.options.prefilter || passes_prefilter(lane);
    if (!passed_prefilter_[lane] && plan_.options.keep != KeepFits::all) return;

    const std::size_t queued_before = queue_.size();
    for (i64 word = 0; word * lanes < std::ssize(passed_); ++word) {
      for (u32 bits = passed_[word * lanes + lane]; bits != 0; bits &= bits - 1) {
        const auto offset =
            static_cast<i32>(model_.half_width + word * offsets_per_word + std::countr_zero(bits));
        Fit fit = peak_and_mean(lane, offset);
        fit.index = static_cast<u32>(line_number * model_.length + offset);
        if (model_.is_automatic != 0 && !screen_by_z(&model_, &fit, offset, best_rank)) continue;
        queue_.push_back({lane, offset, fit});
      }
    }
    if (queue_.size() == queued_before) return;

    // In short runs, which stops compilers from vectorising it with a slow permutation for each point.
    f32* const line = lines_ + lane * rows_;
    for (i64 i = 0; i < model_.length; i += offsets_at_once) {
      for (i64 j = i; j < i + offsets_at_once; ++j) line[j] = points_[j * lanes + lane];
    }
  }

  /// The peak and mean at one offset, in the lane's own units.
  Fit peak_and_mean(i64 lane, i32 offset) const {
    const f32 mean =
        (left_wing(offset)[lane] + right_wing(offset)[lane]) / static_cast<f32>(wing_points(&model_, offset));
    return {.peak = cores_[offset * lanes + lane] - mean, .mean = mean};
  }

  bool passes_prefilter(i64 lane) const {
    // In float64 the sliding sum is exact, unless the powers are very far apart.
    f64 boxcar = 0;
    f64 strongest = -1;
    i32 strongest_end = 0;
    for (i32 end = 0; end < model_.length; ++end) {
      const f32* point = points_ + end * lanes + lane;
      boxcar += f64{*point} - (end < model_.half_width ? 0 : point[-model_.half_width * lanes]);
      strongest_end = boxcar > strongest ? end : strongest_end;
      strongest = std::max(strongest, boxcar);
    }
    const Fit fit = peak_and_mean(lane, prefilter_offset(&model_, strongest_end));
    const f32 greatest = f32_from_bits(greatest_bits_[lane]) * scales_[lane];
    return greatest * static_cast<f32>(model_.length) > model_.power_thresh * from_[lane] &&
           fit.peak >= fit.mean * model_.boxcar_gate;
  }

  /// Both chi-squares, from the fit's peak and mean.
  void find_chi_squares(i64 lane, i32 offset, Fit& fit) const {
    const Floats d;
    const f32* line = lines_ + lane * rows_;
    const Vector one = hn::Set(d, 1);
    const Vector per_mean = hn::Set(d, 1 / fit.mean);
    const Vector height = hn::Mul(hn::Set(d, fit.peak), per_mean);
    const Vector spread = hn::Mul(hn::Set(d, 2), hn::Sqrt(hn::ZeroIfNegative(height)));
    const f32* roots = plan_.root_curve.data() + model_.length - offset;
    const i64 first_near = first_near_point(&model_, offset);
    const i64 near_begin = first_near / lanes * lanes;
    const i64 near_end = round_up(first_near + model_.near_points, lanes);

    // Far from the offset the curve is 0 and the variance 1, so both statistics gain the same.
    Vector chisq = hn::Zero(d);
    for (const auto& [begin, end] : {std::pair<i64, i64>(0, near_begin), {near_end, model_.length}}) {
      for (i64 i = begin; i < end; i += lanes) {
        const Vector excess = hn::MulSub(hn::Load(d, line + i), per_mean, hn::Load(d, is_present_ + i));
        chisq = hn::MulAdd(excess, excess, chisq);
      }
    }
    Vector null_chisq = chisq;
    for (i64 i = near_begin; i < near_end; i += lanes) {
      const Vector root = hn::LoadU(d, roots + i);
      const Vector excess = hn::MulSub(hn::Load(d, line + i), per_mean, one);
      const Vector residual = hn::NegMulAdd(hn::Mul(height, root), root, excess);
      const Vector weight = hn::Div(hn::Load(d, is_present_ + i), hn::MulAdd(spread, root, one));
      chisq = hn::MulAdd(hn::Mul(residual, weight), residual, chisq);
      null_chisq = hn::MulAdd(hn::Mul(excess, weight), excess, null_chisq);
    }
    fit.chisq = hn::GetLane(hn::SumOfLanes(d, chisq)) * model_.statistic_scale;
    fit.null_chisq = hn::GetLane(hn::SumOfLanes(d, null_chisq)) * model_.statistic_scale;
  }

  const SearchPlan& plan_;
  const FitModel model_;
  i64 rows_;
  hwy::AlignedFreeUniquePtr<f32[]> memory_;
  f32* points_;
  /// The sums of the points before each time, and from it on. They are 0 for half_width past the ends.
  f32* before_;
  f32* from_;
  f32* cores_;
  /// The points again, a line at a time, and 1 for each that is no padding.
  f32* lines_;
  f32* is_present_;
  std::vector<u32> passed_;
  std::array<u32, lanes> greatest_bits_{};
  std::array<f32, lanes> scales_{};
  std::array<bool, lanes> passed_prefilter_{};
  std::vector<QueuedFit> queue_;
};

void skip_line(const SearchPlan& plan, const Tile& tile, i64 line, SearchResult& result) {
  ++result.skipped_lines;
  for (i64 time = 0; time < plan.model.length && !result.negative_line; ++time) {
    if (tile.points[time * tile.pitch + line] < 0) result.negative_line = tile.first_line + line;
  }
}

void search_vectors(const SearchPlan& plan, const Tile& tile, u64& best_rank, SearchResult& result) {
  LineVector lines_at_once(plan);
  for (i64 first = 0; first < tile.lines; first += lanes) {
    const i64 lines = std::min(lanes, tile.lines - first);
    lines_at_once.load(tile.points + first, tile.pitch);
    lines_at_once.gate();
    lines_at_once.fit(tile.first_line + first, lines, best_rank, result);
    for (i64 lane = 0; lane < lines; ++lane) {
      if (lines_at_once.skips(lane)) skip_line(plan, tile, first + lane, result);
    }
  }
}

}  // namespace voxpace::gaussfit_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::gaussfit_detail {

HWY_EXPORT(search_vectors);

void search_tile(const SearchPlan& plan, const Tile& tile, u64& best_rank, SearchResult& result) {
  HWY_DYNAMIC_DISPATCH(search_vectors)(plan, tile, best_rank, result);
}

}  // namespace voxpace::gaussfit_detail
#endif

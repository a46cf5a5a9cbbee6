#include "ops/filter/gaussian/cpu/gaps.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/gaussian/cpu/gaps.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::gaussian_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr i64 word_bits = 64;

// A comparison of a vector as bits, and back.

template <class D>
HWY_INLINE u64 bits_of(D d, hn::Mask<D> mask) {
  u64 bits = 0;
  hn::StoreMaskBits(d, mask, reinterpret_cast<u8*>(&bits));
  return bits;
}

template <class D>
HWY_INLINE hn::Mask<D> mask_of(D d, u64 bits) {
  return hn::LoadMaskBits(d, reinterpret_cast<const u8*>(&bits));
}

/// A word's elements of an array. Those of the last word are padded in a copy, which goes back if it may.
template <class T>
class WordOf {
 public:
  WordOf(T* first, i64 count) : first_(first), count_(count) {
    if (count < word_bits) std::fill(std::copy_n(first, count, padded_.begin()), padded_.end(), 0);
  }
  WordOf(const WordOf&) = delete;
  WordOf& operator=(const WordOf&) = delete;
  ~WordOf() {
    if constexpr (!std::is_const_v<T>) {
      if (count_ < word_bits) std::copy_n(padded_.begin(), count_, first_);
    }
  }

  T* data() { return count_ < word_bits ? padded_.data() : first_; }

 private:
  T* first_;
  i64 count_;
  std::array<std::remove_const_t<T>, word_bits> padded_;
};

using Bytes = hn::ScalableTag<u8>;
constexpr i64 byte_lanes = sizeof(hn::Vec<Bytes>);

HWY_INLINE u64 nonzero_bits(const u8* first, i64 count) {
  WordOf bytes(first, count);
  u64 bits = 0;
  for (i64 i = 0; i < word_bits; i += byte_lanes)
    bits |= bits_of(Bytes(), hn::Ne(hn::LoadU(Bytes(), bytes.data() + i), hn::Zero(Bytes()))) << i;
  return bits;
}

/// Gaps::dilated, with a word in each lane.
struct Dilator {
  using G = Gaps<f32>;
  using D = hn::ScalableTag<i64>;
  using Words = hn::Vec<D>;
  static constexpr i64 lanes = sizeof(Words) / sizeof(i64);

  static HWY_INLINE Words bits_from(const u64* bits, i64 index) {
    const hn::RebindToUnsigned<D> d;
    const int shift = static_cast<int>(index & 63);
    const auto high = hn::ShiftLeft<1>(hn::LoadU(d, bits + (index >> 6) + 1));
    return hn::BitCast(D(), hn::Or(hn::ShiftRightSame(hn::LoadU(d, bits + (index >> 6)), shift),
                                   hn::ShiftLeftSame(high, 63 - shift)));
  }

  static HWY_INLINE Words all_but_lowest(Words count) {
    const Words last = hn::Set(D(), 63);
    return hn::IfThenZeroElse(hn::Gt(count, last),
                              hn::Shl(hn::Set(D(), -1), hn::And(hn::Max(count, hn::Zero(D())), last)));
  }

  static HWY_INLINE Words bits_before(i64 end, Words phase, i64 period) {
    Words bits = hn::Not(all_but_lowest(hn::Set(D(), end) - phase));
    for (i64 next = period; next < period + 63; next += period) {
      const Words start = hn::Set(D(), next) - phase;
      bits = hn::Or(bits, hn::AndNot(all_but_lowest(start + hn::Set(D(), end)), all_but_lowest(start)));
    }
    return bits;
  }

  /// For a step that does not wrap, and words whose neighbours lie in the array.
  static HWY_INLINE Words dilated(const u64* bits, i64 word, Words phase, const G::Dilation& step) {
    Words result = bits_from(bits, word * word_bits);
    if (hn::AllTrue(D(), hn::Eq(result, hn::Set(D(), -1)))) return result;
    const bool meets_no_end =
        hn::AllFalse(D(), hn::Or(hn::Lt(phase, hn::Set(D(), step.farthest)),
                                 hn::Gt(phase, hn::Set(D(), step.period - step.farthest - word_bits))));
    for (i64 offset = 0; offset < step.farthest;) {
      offset = std::min(offset + step.distance, step.farthest);
      Words ahead = bits_from(bits, word * word_bits + offset);
      Words behind = bits_from(bits, word * word_bits - offset);
      if (!meets_no_end &&
          (step.outside != 0 || !hn::AllTrue(D(), hn::Eq(hn::Or3(result, ahead, behind), result)))) {
        const Words past_end = hn::Not(bits_before(step.period - offset, phase, step.period));
        const Words past_start = bits_before(offset, phase, step.period);
        ahead = step.outside != 0 ? hn::Or(past_end, ahead) : hn::AndNot(past_end, ahead);
        behind = step.outside != 0 ? hn::Or(past_start, behind) : hn::AndNot(past_start, behind);
      }
      result = hn::Or3(result, ahead, behind);
    }
    return result;
  }
};

void dilate(const View& bits, const View& wider, const Dilator::G::Dilation& of_step, i64 first, i64 end) {
  using D = Dilator::D;
  constexpr i64 lanes = Dilator::lanes;
  const auto step = of_step;  // which no store can change
  const u64* from = bits.data<const u64>();
  const i64 words = bits.size();
  const auto dilate_singly = [&](i64 word) {
    wider.data<u64>()[word] = Dilator::G::dilated(from, words, word, word * word_bits % step.period, &step);
  };
  const i64 margin = step.wraps != 0 ? words : step.farthest / word_bits + 1;
  i64 word = first;
  while (word < std::min(margin, end)) dilate_singly(word++);

  std::array<i64, lanes> phases;
  for (i64 i = 0; i < lanes; ++i) phases[i] = (word + i) * word_bits % step.period;
  auto phase = hn::LoadU(D(), phases.data());
  const auto period = hn::Set(D(), step.period);
  const auto advance = hn::Set(D(), lanes * word_bits % step.period);
  for (i64* to = wider.data<i64>(); word + lanes <= std::min(words - margin, end); word += lanes) {
    hn::StoreU(Dilator::dilated(from, word, phase, step), D(), to + word);
    phase = phase + advance;
    phase = hn::IfThenElse(hn::Lt(phase, period), phase, phase - period);
  }
  while (word < end) dilate_singly(word++);
}

template <class Real>
struct GapWords {
  using G = Gaps<Real>;
  using D = hn::ScalableTag<Real>;
  using Value = hn::Vec<D>;
  static constexpr i64 lanes = sizeof(Value) / sizeof(Real);

  static G::Summary split(const GapArrays& arrays, const G::SplitOptions& how, i64 first, i64 end) {
    const Real* all_values = arrays.values.data<const Real>();
    const i64 words = ceil_div(how.count, word_bits);
    const Value largest = hn::Set(D(), G::REAL_MAX);
    Value low = largest;
    Value high = hn::Neg(largest);
    auto summary = G::empty_summary();
    for (i64 start = first; start < end; start += word_bits) {
      const i64 count = std::min(word_bits, end - start);
      const u64 existing = G::lowest_bits(count);
      const u64 counted =
          how.has_mask != 0 ? nonzero_bits(arrays.mask.data<const u8>() + start, count) : existing;
      WordOf values(all_values + start, count);
      u64 valid = 0;
      for (i64 i = 0; i < word_bits; i += lanes) {
        const Value sample = hn::LoadU(D(), values.data() + i);
        const auto is_valid = hn::And(hn::Le(hn::Abs(sample), largest), mask_of(D(), counted >> i));
        valid |= bits_of(D(), is_valid) << i;
        low = hn::Min(low, hn::IfThenElse(is_valid, sample, largest));
        high = hn::Max(high, hn::IfThenElse(is_valid, sample, hn::Neg(largest)));
      }

      const u64 gaps = counted & ~valid;
      u64 positive = 0;
      u64 negative = 0;
      for (i64 i = 0; i < word_bits && gaps != 0; i += lanes) {
        positive |= bits_of(D(), hn::Gt(hn::LoadU(D(), values.data() + i), largest)) << i;
        negative |= bits_of(D(), hn::Lt(hn::LoadU(D(), values.data() + i), hn::Neg(largest))) << i;
      }
      if (gaps != 0) {
        summary.first = std::min(summary.first, start + std::countr_zero(gaps));
        summary.last = start + word_bits - 1 - std::countl_zero(gaps);
      }
      if ((gaps & (positive | negative)) != 0) summary.kinds |= G::HAS_INFINITY;
      if ((gaps & ~(positive | negative)) != 0) summary.kinds |= G::HAS_NAN;
      if (counted != existing) summary.kinds |= G::HAS_MASKED;
      if (how.writes == 0) continue;
      arrays.weights.data<u64>()[start / word_bits] = valid;
      arrays.bits.data<u64>()[start / word_bits] = how.omits != 0 ? valid : gaps & ~negative;
      arrays.bits.data<u64>()[words + start / word_bits] = gaps & ~positive;
    }
    summary.low = hn::GetLane(hn::MinOfLanes(D(), low));
    summary.high = hn::GetLane(hn::MaxOfLanes(D(), high));
    return summary;
  }

  /// Gaps::weighted_mean for a word. It returns the bits whose own samples are not finite, which keep their
  /// plain means, or else those samples.
  static HWY_INLINE u64 take_means(const Real* values, const Real* weights, const G::JoinOptions& how,
                                   Real* sums) {
    const Value one = hn::Set(D(), 1);
    u64 gaps = 0;
    for (i64 i = 0; i < word_bits; i += lanes) {
      const Value weight = hn::LoadU(D(), weights + i);
      const auto is_one = hn::Eq(weight, one);
      const auto is_whole = hn::And(is_one, hn::Eq(hn::Set(D(), how.tie_rounding), hn::Zero(D())));
      if (how.scale == 1 && hn::AllTrue(D(), is_whole)) continue;
      const Value sample = hn::LoadU(D(), values + i);
      const Value mean = hn::LoadU(D(), sums + i) / weight * hn::Set(D(), how.scale);
      const Value rounding =
          hn::MulAdd(hn::Set(D(), how.gap_rounding), one - weight, hn::Set(D(), how.rounding));
      const Value error = hn::IfThenElse(is_one, hn::Set(D(), how.tie_rounding), rounding) * hn::Abs(sample);
      const auto has_weight = hn::Gt(weight, hn::Zero(D()));
      const auto differs = hn::Gt(hn::Abs(mean - sample), error);
      const auto is_gap = hn::Not(hn::Le(hn::Abs(sample), hn::Set(D(), G::REAL_MAX)));
      const Value held = hn::Min(hn::Max(mean, hn::Set(D(), how.low)), hn::Set(D(), how.high));
      hn::StoreU(hn::IfThenElse(hn::And(has_weight, hn::Or(differs, hn::Or(is_gap, is_whole))), held, sample),
                 D(), sums + i);
      gaps |= bits_of(D(), hn::AndNot(is_whole, is_gap)) << i;
    }
    return gaps;
  }

  static HWY_INLINE void set_where(u64 bits, Real value, Real* results) {
    for (i64 i = 0; i < word_bits && bits != 0; i += lanes) {
      const Value kept = ~bits == 0 ? hn::Zero(D()) : hn::LoadU(D(), results + i);
      hn::StoreU(hn::IfThenElse(mask_of(D(), bits >> i), hn::Set(D(), value), kept), D(), results + i);
    }
  }

  /// The bits of a word whose means may lie on a flat ground, as they are like a neighbour's, or both
  /// neighbours are NaN or masked.
  static HWY_INLINE u64 nearly_flat(const Real* means, i64 neighbour, const G::JoinOptions& how) {
    u64 bits = 0;
    for (i64 i = 0; i < word_bits; i += lanes) {
      const Value mean = hn::LoadU(D(), means + i);
      const Value error = hn::Set(D(), 2 * (how.rounding + how.gap_rounding)) * hn::Abs(mean);
      u64 is_like = 0;
      u64 has_neighbour = 0;
      for (const i64 offset : {-neighbour, neighbour}) {
        const Value other = hn::LoadU(D(), means + i + offset);
        is_like |= bits_of(D(), hn::Le(hn::Abs(other - mean), error));
        has_neighbour |= bits_of(D(), hn::Gt(hn::Abs(other), hn::Zero(D())));
      }
      bits |= (is_like | (~has_neighbour & G::lowest_bits(lanes))) << i;
    }
    return bits;
  }

  /// Asks for a later word, which the processor cannot foresee where many are skipped.
  static HWY_INLINE void prefetch_word(const Real* word) {
    constexpr i64 distance = 8 * word_bits;
    constexpr i64 cache_line = 64 / sizeof(Real);
    for (i64 i = 0; i < word_bits; i += cache_line) hwy::Prefetch(word + distance + i);
  }

  static void join(const GapArrays& arrays, const G::Dilation* steps, const G::JoinOptions& how,
                   i64 neighbour, i64 first, i64 end) {
    const Real* all_values = arrays.values.data<const Real>();
    const Real* all_weights = arrays.weights.data<const Real>();
    const u64* bits = arrays.bits.data<const u64>();
    Real* all_sums = arrays.sums.data<Real>();
    std::array<Real, word_bits> ones;
    ones.fill(1);
    std::vector<std::pair<i64, u64>> filled;
    for (i64 start = first; start < end; start += word_bits) {
      const i64 count = std::min(word_bits, end - start);
      const u64 existing = G::lowest_bits(count);
      const u64 counted =
          how.has_mask != 0 ? nonzero_bits(arrays.mask.data<const u8>() + start, count) : existing;
      const u64 plus = how.has_seeds != 0 ? bits[how.dilated[0] + start / word_bits] : 0;
      const u64 minus = how.has_seeds != 0 ? bits[how.dilated[1] + start / word_bits] : 0;
      const u64 spoiled = counted & (how.omits != 0 && how.has_seeds != 0 ? ~plus : plus | minus);
      WordOf sums(all_sums + start, count);
      if ((counted & ~spoiled) != 0) {
        prefetch_word(all_values + start);
        prefetch_word(all_sums + start);
        if (how.has_weights != 0) prefetch_word(all_weights + start);
        WordOf values(all_values + start, count);
        WordOf<const Real> weights(how.has_weights != 0 ? all_weights + start : ones.data(), count);
        const u64 gaps = take_means(values.data(), weights.data(), how, sums.data()) & counted & ~spoiled;
        if (gaps != 0) filled.emplace_back(start, gaps);
      }
      set_where(spoiled & ~(plus ^ minus), NAN, sums.data());
      set_where(spoiled & plus & ~minus, G::spoiled(true, false, &how), sums.data());
      set_where(spoiled & minus & ~plus, G::spoiled(false, true, &how), sums.data());
      set_where(~counted, 0, sums.data());
    }

    // To find a valid sample for a gap is slow, and matters only where the ground is flat.
    for (auto& [start, gaps] : filled) {
      if (start - neighbour >= first && start + word_bits + neighbour <= end)
        gaps &= nearly_flat(all_sums + start, neighbour, how);
    }
    std::vector<std::pair<i64, const Real*>> seeds;
    for (auto [start, gaps] : filled) {
      for (; gaps != 0; gaps &= gaps - 1) {
        const i64 index = start + std::countr_zero(gaps);
        const i64 seed = G::seed_of(index, bits, how.words, steps, how.dilations);
        hwy::Prefetch(seeds.emplace_back(index, seed < 0 ? &how.outside : all_values + seed).second);
      }
    }
    for (const auto& [index, seed] : seeds)
      all_sums[index] = G::settled(all_sums[index], all_weights[index], *seed, &how);
  }
};

constexpr auto& split_f32 = GapWords<f32>::split;
constexpr auto& split_f64 = GapWords<f64>::split;
constexpr auto& join_f32 = GapWords<f32>::join;
constexpr auto& join_f64 = GapWords<f64>::join;

}  // namespace voxpace::gaussian_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::gaussian_detail {

HWY_EXPORT(split_f32);
HWY_EXPORT(split_f64);
HWY_EXPORT(dilate);
HWY_EXPORT(join_f32);
HWY_EXPORT(join_f64);

Gaps<f32>::Summary split_range(const GapArrays& arrays, const Gaps<f32>::SplitOptions& how, i64 first,
                               i64 end) {
  return HWY_DYNAMIC_DISPATCH(split_f32)(arrays, how, first, end);
}

Gaps<f64>::Summary split_range(const GapArrays& arrays, const Gaps<f64>::SplitOptions& how, i64 first,
                               i64 end) {
  return HWY_DYNAMIC_DISPATCH(split_f64)(arrays, how, first, end);
}

void dilate_range(const View& bits, const View& wider, const Gaps<f32>::Dilation& step, i64 first, i64 end) {
  HWY_DYNAMIC_DISPATCH(dilate)(bits, wider, step, first, end);
}

void join_range(const GapArrays& arrays, const Gaps<f32>::Dilation* steps, const Gaps<f32>::JoinOptions& how,
                i64 neighbour, i64 first, i64 end) {
  HWY_DYNAMIC_DISPATCH(join_f32)(arrays, steps, how, neighbour, first, end);
}

void join_range(const GapArrays& arrays, const Gaps<f64>::Dilation* steps, const Gaps<f64>::JoinOptions& how,
                i64 neighbour, i64 first, i64 end) {
  HWY_DYNAMIC_DISPATCH(join_f64)(arrays, steps, how, neighbour, first, end);
}

}  // namespace voxpace::gaussian_detail
#endif

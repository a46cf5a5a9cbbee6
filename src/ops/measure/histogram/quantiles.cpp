// Quantiles by radix selection. Each read counts the next digit of the keys that can still have a wanted
// rank.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/option_checks.hpp"
#include "core/shape.hpp"
#include "ops/measure/histogram/samples.hpp"

namespace voxpace {

using namespace histogram_detail;

namespace {

constexpr int least_digit_bits = 8;
constexpr int most_digit_bits = 16;

/// A sample that is looked for.
struct Target {
  /// The bits of its key that are known.
  u64 prefix;
  /// Its rank among the samples that share those.
  i64 rank;
  /// How many those are.
  i64 rivals = 0;
};

/// The longest digit that `cheap_bins` allows.
int widest_digit(i64 prefixes, i64 cheap_bins) {
  const int cheap = static_cast<int>(std::bit_width(static_cast<u64>(cheap_bins / prefixes))) - 1;
  const int allowed = static_cast<int>(std::bit_width(static_cast<u64>(max_bins / prefixes))) - 1;
  return std::min(std::clamp(cheap, least_digit_bits, most_digit_bits), allowed);
}

/// Gives each target its next digit. Targets ascend, as do the bins.
template <class Count>
void descend(std::vector<Target>& targets, const Bins& bins, std::span<const Count> counts) {
  auto target = targets.begin();
  for (i64 window = 0; window < std::ssize(bins.starts); ++window) {
    const auto own = counts.subspan(window * bins.per_window);
    i64 digit = 0;
    i64 below = 0;
    for (; target != targets.end() && target->prefix == bins.starts[window]; ++target) {
      while (digit + 1 < bins.per_window && below + own[digit] <= target->rank) below += own[digit++];
      *target = {target->prefix + (static_cast<u64>(digit) << bins.shift), target->rank - below, own[digit]};
    }
  }
}

/// The keys at some ascending ranks, given the counts of their first digit.
std::vector<Target> select(Samples& samples, const std::vector<i64>& ranks, Bins bins, Counts counts) {
  const double key_bits = 8 * static_cast<double>(size_of(samples.dtype()));
  std::vector<Target> targets;
  targets.reserve(ranks.size());
  for (const i64 rank : ranks) targets.push_back({0, rank});
  const auto take_digit = [&] { counts.visit([&](auto all) { descend(targets, bins, all); }); };
  for (take_digit(); bins.shift > 0; take_digit()) {
    std::vector<u64> prefixes;
    i64 rivals = 0;
    for (const Target& target : targets) {
      if (!prefixes.empty() && prefixes.back() == target.prefix) continue;
      prefixes.push_back(target.prefix);
      rivals += target.rivals;
    }
    // As few digits as may be, and of one size.
    const i64 digits = ceil_div(bins.shift, widest_digit(std::ssize(prefixes), samples.cheap_bins()));
    const auto digit_bits = static_cast<int>(ceil_div(bins.shift, digits));
    bins = bins_of_digits(std::move(prefixes), bins.shift, digit_bits);
    if (digits > 1) samples.narrow_to(bins, rivals);
    counts = samples.count(bins, digit_bits / key_bits);
  }
  return targets;
}

/// As NumPy interpolates, except that nothing overflows and an infinity gives itself rather than NaN.
f64 interpolate(DType dtype, const KeyRange& ends, f64 weight) {
  const f64 low = to_double(value_of(dtype, ends.first));
  const f64 high = to_double(value_of(dtype, ends.last));
  if (weight == 0 || ends.first == ends.last) return low;
  const f64 distance = distance_in(dtype, ends, 0);
  if (std::isinf(distance)) return low * (1 - weight) + high * weight;
  const volatile f64 step = distance * (weight < 0.5 ? weight : 1 - weight);  // not fused with the sum
  return weight < 0.5 ? low + step : high - step;
}

void find_quantiles(Samples& samples, const std::vector<double>& q, NanPolicy nan, std::span<f64> results) {
  const DType dtype = samples.dtype();
  const auto key_bits = static_cast<int>(8 * size_of(dtype));
  // The first digit is long, so that few samples share it, and NaN has the last bin to itself.
  const int digit_bits =
      std::clamp(widest_digit(1, samples.cheap_bins()), dtype == DType::float64 ? 13 : 0, key_bits);
  const Bins bins = bins_of_digits({0}, key_bits, digit_bits);
  const Counts counts = samples.count(bins, static_cast<double>(digit_bits) / key_bits);
  const i64 nans = is_float(dtype) ? counts[bins.count - 1] : 0;
  const i64 total = counts.visit([](auto all) { return std::reduce(all.begin(), all.end(), i64{0}); });
  const i64 last_rank = total - nans - 1;
  if (last_rank < 0 || (nans > 0 && nan == NanPolicy::propagate)) {
    std::ranges::fill(results, std::numeric_limits<f64>::quiet_NaN());
    return;
  }

  // A quantile lies between the samples at the two ranks around its position.
  std::vector<i64> ranks;
  for (std::size_t i = 0; i < q.size(); ++i) {
    results[i] = static_cast<f64>(last_rank) * q[i];
    ranks.insert(ranks.end(), {static_cast<i64>(results[i]), static_cast<i64>(std::ceil(results[i]))});
  }
  std::ranges::sort(ranks);
  const std::vector<Target> found = select(samples, ranks, bins, counts);
  const auto key_at = [&](f64 rank) {
    return found[std::ranges::lower_bound(ranks, static_cast<i64>(rank)) - ranks.begin()].prefix;
  };
  for (f64& result : results)
    result = interpolate(dtype, {key_at(result), key_at(std::ceil(result))}, result - std::floor(result));
}

Array run_quantiles(const Context& context, const View& input, const std::vector<double>& q,
                    const QuantilesOptions& options, std::span<const View> outs) {
  constexpr std::size_t most_quantiles = max_bins / 16;
  check_fractions("q", q, most_quantiles);
  const bool has_own_shape = !outs.empty() && outs.front().size() == std::ssize(q);
  const Array results(DType::float64, has_own_shape ? outs.front().shape() : Dims{std::ssize(q)});
  for (const View& out : outs) check_output("out", out, DType::float64, results.shape());

  SamplesJob call(context, input, options.mask, outs);
  if (!q.empty())
    call.run([&](Samples& samples) { find_quantiles(samples, q, options.nan, results.elements<f64>()); });
  Array delivered = call.deliver(results);
  call.finish();
  return delivered;
}

}  // namespace

Array quantiles(const Context& context, const View& input, const std::vector<double>& q,
                const QuantilesOptions& options) {
  return run_quantiles(context, input, q, options, {});
}

void quantiles(const Context& context, const View& input, const View& out, const std::vector<double>& q,
               const QuantilesOptions& options) {
  run_quantiles(context, input, q, options, {&out, 1});
}

}  // namespace voxpace

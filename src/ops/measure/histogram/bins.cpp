#include "ops/measure/histogram/bins.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace voxpace::histogram_detail {
namespace {

/// Twice what a fused multiply-add and the addition of the margin can move a place, as a share of the bins.
constexpr f64 rounding_share = 0x1p-21;
/// Among float32 bins narrower than this, it matters that some devices take denormal numbers for 0.
constexpr f64 narrowest_float32_bin = 0x1p-100;

template <class Real>
f32 place_on(const Ruler& ruler, Real x) {
  const Real distance = x * static_cast<Real>(ruler.prescale) - static_cast<Real>(ruler.origin);
  return static_cast<f32>(distance * static_cast<Real>(ruler.scale)) + ruler.offset;
}

f32 place_of(DType dtype, const Ruler& ruler, u64 first_key, u64 key) {
  if (dtype == DType::float64) return place_on(ruler, from_sort_key<f64>(key));
  return place_on(ruler, is_float(dtype) ? from_sort_key<f32>(key) : static_cast<f32>(key - first_key));
}

/// A ruler that starts at the first of `keys`, and is yet to be scaled.
Ruler ruler_from(DType dtype, const KeyRange& keys) {
  if (!is_float(dtype)) return {};
  const int widest = dtype == DType::float32 ? 120 : 1000;
  const f64 prescale = std::ldexp(1.0, std::clamp(-distance_exponent(dtype, keys), -widest, widest));
  return {.prescale = prescale, .origin = to_double(value_of(dtype, keys.first)) * prescale};
}

/// A ruler for the bins, if they are nearly equal. Places rise with keys, so trying the keys on both sides of
/// each edge shows what margin is right for all.
std::optional<Ruler> fitted_ruler(DType dtype, const Bins& bins, const View& edges) {
  const f64 least = to_double(value_of(dtype, bins.keys.first));
  const f64 greatest = to_double(value_of(dtype, bins.keys.last));
  if (!std::isfinite(least) || !std::isfinite(greatest) || least == greatest) return std::nullopt;
  Ruler ruler = ruler_from(dtype, bins.keys);
  const f64 first_edge = to_double(number_at(edges, 0)) * ruler.prescale;
  const f64 last_edge = to_double(number_at(edges, edges.size() - 1)) * ruler.prescale;
  const f64 width = (last_edge - first_edge) / static_cast<f64>(edges.size() - 1);
  const f64 offset = (least * ruler.prescale - first_edge) / width;
  const f64 unscaled_width = dtype == DType::float64 ? width : std::min(width, width / ruler.prescale);
  if (!(unscaled_width > narrowest_float32_bin) || !(std::abs(offset) <= max_bins)) return std::nullopt;
  ruler.scale = 1 / width;
  ruler.offset = static_cast<f32>(offset);

  f64 error = 0;
  for (i64 edge = 1; edge < bins.count; ++edge) {
    const u64 key = bins.starts[edge];
    const auto beyond = [&](u64 each) {
      return place_of(dtype, ruler, bins.keys.first, each) - static_cast<f64>(edge);
    };
    error = std::max({error, -beyond(key), key > bins.keys.first ? beyond(key - 1) : 0});
  }
  const f64 margin = error + rounding_share * static_cast<f64>(bins.count);
  if (margin > 0.25) return std::nullopt;
  ruler.margin = static_cast<f32>(margin);
  return ruler;
}

}  // namespace

Counts Bins::gathered(const Counts& key_counts, const KeyRange& counted) const {
  const Array array = Array::zeros(DType::int64, {count});
  for (std::size_t window = 0; window < starts.size(); ++window) {
    const u64 start = starts[window];
    const bool is_last = window + 1 == starts.size();
    if (!is_last && starts[window + 1] == start) continue;
    const u64 reach = std::min(span, (is_last ? keys.last : starts[window + 1] - 1) - start);
    const KeyRange own{std::max(start, counted.first), std::min(start + reach, counted.last)};
    if (own.is_empty()) continue;
    i64* const sums = array.data<i64>() + window * per_window;
    key_counts.visit([&, shift = shift, last_bin = per_window - 1](auto all) {
      for (u64 key = own.first; key != own.last + 1; ++key)
        sums[std::min<u64>((key - start) >> shift, last_bin)] += all[key & (all.size() - 1)];
    });
  }
  return Counts(array);
}

Bins bins_of_keys(const KeyRange& keys, int shift) {
  const u64 span = keys.last - keys.first;
  const auto count = static_cast<i64>(span >> shift) + 1;
  return {.count = count,
          .keys = keys,
          .starts = {keys.first},
          .span = span,
          .shift = shift,
          .per_window = count};
}

Bins bins_of_digits(std::vector<u64> starts, int low_bits, int digit_bits) {
  const u64 span = ~u64{0} >> (64 - low_bits);
  return {.count = std::ssize(starts) << digit_bits,
          .keys = {starts.front(), starts.back() + span},
          .starts = std::move(starts),
          .span = span,
          .shift = low_bits - digit_bits,
          .per_window = i64{1} << digit_bits};
}

Bins bins_between(DType dtype, const View& edges, const KeyRange& keys) {
  const i64 last_edge = edges.size() - 1;
  const KeyRange covered = keys_between(dtype, number_at(edges, 0), number_at(edges, last_edge));
  Bins bins{.keys = {std::max(keys.first, covered.first), std::min(keys.last, covered.last)}};
  if (bins.keys.is_empty()) return {};
  bins.starts = keys_at(dtype, edges.sliced(0, 0, last_edge), bins.keys);
  bins.count = std::ssize(bins.starts);
  bins.ruler = fitted_ruler(dtype, bins, edges);
  return bins;
}

Bins bins_of_rounding(DType dtype, const KeyRange& keys, int exponent) {
  // Every product is by a power of two, so devices agree whether or not they fuse it with a sum.
  Ruler ruler = ruler_from(dtype, keys);
  ruler.scale = std::ldexp(1.0, -exponent - std::ilogb(ruler.prescale));
  ruler.offset = 0.5F;
  Bins bins{.keys = keys, .ruler = ruler};
  bins.count = rounded_index(dtype, bins, keys.last) + 1;
  return bins;
}

i64 rounded_index(DType dtype, const Bins& bins, u64 key) {
  return static_cast<i64>(place_of(dtype, bins.ruler.value_or(Ruler{}), bins.keys.first, key));
}

int distance_exponent(DType dtype, const KeyRange& keys) {
  const f64 distance = distance_in(dtype, keys, 0);
  return std::isinf(distance) ? std::numeric_limits<f64>::max_exponent : std::ilogb(distance);
}

f64 distance_in(DType dtype, const KeyRange& keys, int exponent) {
  if (!is_float(dtype)) return std::ldexp(static_cast<f64>(keys.last - keys.first), -exponent);
  const auto scaled = [&](u64 key) { return std::ldexp(to_double(value_of(dtype, key)), -exponent); };
  return scaled(keys.last) - scaled(keys.first);
}

}  // namespace voxpace::histogram_detail

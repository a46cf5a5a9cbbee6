#include "ops/measure/minmax/cpu/lines.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/measure/minmax/cpu/lines.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::minmax_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr bool is_real = std::is_floating_point_v<T>;

/// Rows that are read together, so that running extremes are loaded and stored less often.
constexpr i64 rows_at_once = 8;
/// Lines up to this far apart are turned, so many at a time.
constexpr i64 most_channels = 4;
constexpr i64 turned_lines = 1024;

// Plain minima and maxima are the fast path, and a sum beside them tells whether a NaN went by, as
// instruction sets disagree on what those do to a minimum. Only then is the line read again with care.

/// The careful way, for one element or a vector of them.
template <class D, class V>
HWY_INLINE void absorb_with_care(D /*tag*/, V value, NanPolicy nan, V& low, V& high) {
  const auto wins = [&](V held) HWY_ATTR { return hn::IsNaN(nan == NanPolicy::omit ? held : value); };
  low = hn::IfThenElse(hn::Or(hn::Lt(value, low), wins(low)), value, low);
  high = hn::IfThenElse(hn::Or(hn::Gt(value, high), wins(high)), value, high);
}

template <class T>
HWY_INLINE void scan_one_by_one(const T* line, i64 length, i64 step, NanPolicy nan, T& low_out, T& high_out) {
  T low = line[0];
  T high = low;
  for (i64 i = 1; i < length; ++i) {
    const T value = line[i * step];
    const T decisive = nan == NanPolicy::omit ? low : value;
    const bool wins = is_real<T> && decisive != decisive;
    low = value < low || wins ? value : low;
    high = value > high || wins ? value : high;
  }
  low_out = low;
  high_out = high;
}

template <class D, class T = hn::TFromD<D>>
HWY_NOINLINE void scan_row_with_care(D d, const T* row, i64 length, NanPolicy nan, T& low, T& high) {
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  auto lows = hn::LoadU(d, row + length - lanes);
  auto highs = lows;
  for (i64 i = 0; i + lanes < length; i += lanes)
    absorb_with_care(d, hn::LoadU(d, row + i), nan, lows, highs);
  std::array<T, 2 * hn::MaxLanes(D{})> candidates{};
  hn::StoreU(lows, d, candidates.data());
  hn::StoreU(highs, d, candidates.data() + lanes);
  scan_one_by_one(candidates.data(), 2 * lanes, 1, nan, low, high);
}

/// A dense row at least one vector long. The last vector overlaps the others, which changes nothing.
template <class D, class T = hn::TFromD<D>>
HWY_INLINE void scan_row(D d, const T* row, i64 length, NanPolicy nan, T& low, T& high) {
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  auto lows = hn::LoadU(d, row + length - lanes);
  auto highs = lows;
  auto sum = lows;
  for (i64 i = 0; i + lanes < length; i += 2 * lanes) {
    const auto a = hn::LoadU(d, row + i);
    const auto b = hn::LoadU(d, row + std::min(i + lanes, length - lanes));
    lows = hn::Min(lows, hn::Min(a, b));
    highs = hn::Max(highs, hn::Max(a, b));
    if constexpr (is_real<T>) sum = hn::Add(sum, hn::Add(a, b));
  }

  if constexpr (is_real<T>) {
    if (!hn::AllFalse(d, hn::IsNaN(sum))) return scan_row_with_care(d, row, length, nan, low, high);
    low = hn::GetLane(hn::MinOfLanes(d, lows));
    high = hn::GetLane(hn::MaxOfLanes(d, highs));
  } else {
    // Highway 1.0 has no reduction of bytes; compilers vectorise these loops.
    std::array<T, hn::MaxLanes(D{})> each{};
    hn::StoreU(lows, d, each.data());
    T least = each[0];
    for (i64 i = 0; i < lanes; ++i) least = std::min(least, each[i]);
    hn::StoreU(highs, d, each.data());
    T greatest = each[0];
    for (i64 i = 0; i < lanes; ++i) greatest = std::max(greatest, each[i]);
    low = least;
    high = greatest;
  }
}

template <class D, class T = hn::TFromD<D>>
void scan_rows(D d, const Lines lines, const T* data, T* lows, T* highs) {
  for (i64 i = 0; i < lines.count; ++i)
    scan_row(d, data + i * lines.line_step, lines.length, lines.nan, lows[i], highs[i]);
}

/// Lines that lie side by side, at least one vector of them.
template <class D, class T = hn::TFromD<D>>
void scan_columns(D d, const Lines lines, const T* data, T* lows, T* highs) {
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  std::copy_n(data, lines.count, lows);
  std::copy_n(data, lines.count, highs);
  for (i64 top = 1; top < lines.length; top += rows_at_once) {
    std::array<const T*, rows_at_once> rows{};
    for (i64 i = 0; i < rows_at_once; ++i)
      rows[i] = data + std::min(top + i, lines.length - 1) * lines.item_step;
    for (i64 next = 0; next < lines.count; next += lanes) {
      const i64 x = std::min(next, lines.count - lanes);
      auto low = hn::LoadU(d, lows + x);
      auto high = hn::LoadU(d, highs + x);
      auto sum = low;
      for (const T* row : rows) {
        const auto value = hn::LoadU(d, row + x);
        low = hn::Min(low, value);
        high = hn::Max(high, value);
        if constexpr (is_real<T>) sum = hn::Add(sum, value);
      }
      if constexpr (is_real<T>) {
        if (!hn::AllFalse(d, hn::IsNaN(sum))) {
          low = hn::LoadU(d, lows + x);
          high = hn::LoadU(d, highs + x);
          for (const T* row : rows) absorb_with_care(d, hn::LoadU(d, row + x), lines.nan, low, high);
        }
      }
      hn::StoreU(low, d, lows + x);
      hn::StoreU(high, d, highs + x);
    }
  }
}

template <class T>
HWY_INLINE bool is_same_value(T a, T b) {
  return a == b || (a != a && b != b);
}

/// How far into a dense line there is surely no `value`. Bytes count as at most `ceiling`.
template <class T>
HWY_INLINE i64 skip_vectors_without(T value, const T* line, i64 length, [[maybe_unused]] T ceiling) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  i64 at = 0;
  for (; at + lanes < length; at += lanes) {
    auto values = hn::LoadU(d, line + at);
    if constexpr (sizeof(T) == 1) values = hn::Min(values, hn::Set(d, ceiling));
    if (!hn::AllFalse(d, hn::Eq(values, hn::Set(d, value)))) break;
  }
  return at;
}

/// Finds where each line first holds its extreme, while the block is still in the cache.
template <class T>
void locate(const Lines lines, const T* data, const T* extremes, i32* HWY_RESTRICT indices) {
  // Any byte of a bool but 0 is true, and all of them tie.
  const T ceiling = lines.dtype == DType::boolean ? 1 : std::numeric_limits<T>::max();
  const auto canonical = [=](T value) { return sizeof(T) == 1 ? std::min(value, ceiling) : value; };
  if (lines.line_step == 1 && lines.item_step != 1) {
    for (auto at = static_cast<i32>(lines.length - 1); at >= 0; --at) {
      const T* row = data + at * lines.item_step;
      for (i64 i = 0; i < lines.count; ++i)
        indices[i] = is_same_value(canonical(row[i]), extremes[i]) ? at : indices[i];
    }
  } else {
    for (i64 i = 0; i < lines.count; ++i) {
      const T* line = data + i * lines.line_step;
      const bool is_dense_number = lines.item_step == 1 && extremes[i] == extremes[i];
      i64 at = is_dense_number ? skip_vectors_without(extremes[i], line, lines.length, ceiling) : 0;
      while (at + 1 < lines.length && !is_same_value(canonical(line[at * lines.item_step]), extremes[i]))
        ++at;
      indices[i] = static_cast<i32>(at);
    }
  }
  if (!is_real<T> || lines.nan != NanPolicy::omit) return;
  for (i64 i = 0; i < lines.count; ++i) indices[i] = extremes[i] == extremes[i] ? indices[i] : -1;
}

template <class T>
void find_extremes_of(const Lines& lines) {
  const hn::ScalableTag<T> wide;
  const hn::CappedTag<T, 16 / sizeof(T)> narrow;
  const auto fills = [](auto d, i64 count) HWY_ATTR { return count >= static_cast<i64>(hn::Lanes(d)); };
  const auto* data = static_cast<const T*>(lines.data);
  auto* lows = static_cast<T*>(lines.lows);
  auto* highs = static_cast<T*>(lines.highs);

  if (lines.item_step == 1 && fills(wide, lines.length)) {
    scan_rows(wide, lines, data, lows, highs);
  } else if (lines.item_step == 1 && fills(narrow, lines.length)) {
    scan_rows(narrow, lines, data, lows, highs);
  } else if (lines.line_step == 1 && fills(wide, lines.count)) {
    scan_columns(wide, lines, data, lows, highs);
  } else {
    for (i64 i = 0; i < lines.count; ++i) {
      scan_one_by_one(data + i * lines.line_step, lines.length, lines.item_step, lines.nan, lows[i],
                      highs[i]);
    }
  }
  for (i64 i = 0; sizeof(T) == 1 && lines.dtype == DType::boolean && i < lines.count; ++i) {
    lows[i] = lows[i] != 0 ? 1 : 0;
    highs[i] = highs[i] != 0 ? 1 : 0;
  }
  if (lines.low_indices != nullptr) {
    locate(lines, data, lows, lines.low_indices);
    locate(lines, data, highs, lines.high_indices);
  }
}

/// Makes the first `count` lines from `data` the columns of rows that are turned_lines apart. The first
/// `whole_steps` of them may be read up to the next line.
template <class Bits>
void deinterleave(const Lines& lines, const Bits* data, i64 count, i64 whole_steps, Bits* rows) {
  const hn::ScalableTag<Bits> d;
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  const i64 step = lines.line_step;
  i64 line = 0;
  for (; line + lanes <= whole_steps; line += lanes) {
    auto first = hn::Zero(d);
    auto second = first;
    auto third = first;
    auto fourth = first;
    if (step == 2) hn::LoadInterleaved2(d, data + 2 * line, first, second);
    if (step == 3) hn::LoadInterleaved3(d, data + 3 * line, first, second, third);
    if (step == 4) hn::LoadInterleaved4(d, data + 4 * line, first, second, third, fourth);
    hn::Store(first, d, rows + line);
    hn::Store(second, d, rows + turned_lines + line);
    hn::Store(third, d, rows + 2 * turned_lines + line);
    hn::Store(fourth, d, rows + 3 * turned_lines + line);
  }
  for (; line < count; ++line) {
    for (i64 i = 0; i < lines.length; ++i)
      std::memcpy(rows + i * turned_lines + line, data + line * step + i, sizeof(Bits));
  }
}

/// A vector holds several lines as short as a pixel's channels, so they are turned to lie side by side.
template <class Bits>
void find_extremes_of_pixels(const Lines& lines) {
  HWY_ALIGN std::array<Bits, most_channels * turned_lines> rows;
  for (i64 first = 0; first < lines.count; first += turned_lines) {
    Lines turned = lines;
    turned.data = rows.data();
    turned.count = std::min(turned_lines, lines.count - first);
    turned.line_step = 1;
    turned.item_step = turned_lines;
    turned.lows = static_cast<Bits*>(lines.lows) + first;
    turned.highs = static_cast<Bits*>(lines.highs) + first;
    if (lines.low_indices != nullptr) {
      turned.low_indices += first;
      turned.high_indices += first;
    }
    deinterleave(lines, static_cast<const Bits*>(lines.data) + first * lines.line_step, turned.count,
                 std::min(turned_lines, lines.count - first - 1), rows.data());
    find_extremes(turned);
  }
}

void find_extremes_of_any_type(const Lines& lines) {
  if (lines.item_step == 1 && lines.length > 1 && lines.length <= lines.line_step &&
      lines.line_step <= most_channels) {
    visit_size(size_of(lines.dtype), [&]<class Bits>(Bits) { find_extremes_of_pixels<Bits>(lines); });
  } else {
    visit_dtype(lines.dtype, [&]<class T>(T) { find_extremes_of<T>(lines); });
  }
}

}  // namespace voxpace::minmax_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::minmax_detail {

HWY_EXPORT(find_extremes_of_any_type);

void find_extremes(const Lines& lines) { HWY_DYNAMIC_DISPATCH(find_extremes_of_any_type)(lines); }

}  // namespace voxpace::minmax_detail
#endif

// Turns powers of any type into float32 points, adding them up in float64.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "ops/gaussfit/lines.hpp"

namespace voxpace::gaussfit_detail {
namespace {

/// Lines that are evenly spaced in memory. Steps are in elements.
template <class T>
struct LineRun {
  const T* powers;
  i64 lines;
  i64 line_step;
  i64 time_step;

  /// Calls `visit(line, power)` for one spectrum, in a loop that vectorises where the lines are neighbours.
  template <class Visitor>
  void for_spectrum(i64 time, const Visitor& visit) const {
    const T* spectrum = powers + time * time_step;
    if (line_step == 1) {
      for (i64 line = 0; line < lines; ++line) visit(line, spectrum[line]);
    } else {
      for (i64 line = 0; line < lines; ++line) visit(line, spectrum[line * line_step]);
    }
  }
};

/// For each line, a power of two that brings its powers within float32's range.
void find_scales(const Lines& lines, const LineRun<f64>& run, f64* scales) {
  std::fill_n(scales, run.lines, std::numeric_limits<f64>::min());
  for (i64 time = 0; time < lines.length * lines.rebin; ++time) {
    run.for_spectrum(time, [&](i64 line, f64 power) { scales[line] = std::max(scales[line], power); });
  }
  for (i64 line = 0; line < run.lines; ++line) {
    scales[line] = std::ldexp(1.0, -std::ilogb(std::min(scales[line], std::numeric_limits<f64>::max())));
  }
}

/// A negative power makes its sum -inf.
template <class T>
void add_scaled(const Lines& lines, const LineRun<T>& run, const f64* scales, f32* points, i64 pitch) {
  const i64 rebin = lines.rebin;
  std::array<f64, most_tile_lines> sums;
  for (i64 point = 0; point < lines.length; ++point) {
    std::fill_n(sums.begin(), run.lines, 0);
    for (i64 time = point * rebin; time < (point + 1) * rebin; ++time) {
      run.for_spectrum(time, [&](i64 line, T power) {
        const auto wide = static_cast<f64>(power);
        const bool is_negative = std::is_signed_v<T> && wide < 0;
        sums[line] += (is_negative ? -std::numeric_limits<f64>::infinity() : wide) * scales[line];
      });
    }
    std::copy_n(sums.begin(), run.lines, points + point * pitch);
  }
}

/// Scales down the lines whose points have overflowed, and returns whether there are any. To scale the others
/// would round subnormal powers.
bool scale_overflows(const Lines& lines, const f32* points, i64 pitch, std::span<f64> scales) {
  std::array<f32, most_tile_lines> greatest{};
  for (i64 point = 0; point < lines.length; ++point) {
    const f32* row = points + point * pitch;
    for (std::size_t line = 0; line < scales.size(); ++line)
      greatest[line] = std::max(greatest[line], row[line]);
  }
  bool has_any = false;
  for (std::size_t line = 0; line < scales.size(); ++line) {
    if (!std::isinf(greatest[line])) continue;
    scales[line] = 1 / static_cast<f64>(std::bit_ceil(static_cast<u64>(lines.rebin)));
    has_any = true;
  }
  return has_any;
}

template <class T>
void coadd(const Lines& lines, const LineRun<T>& run, f32* points, i64 pitch) {
  if (lines.rebin == 1 && !std::is_same_v<T, f64>) {
    for (i64 time = 0; time < lines.length; ++time) {
      f32* row = points + time * pitch;
      run.for_spectrum(time, [&](i64 line, T power) { row[line] = static_cast<f32>(power); });
    }
    return;
  }

  std::array<f64, most_tile_lines> scales;
  scales.fill(1);
  if constexpr (std::is_same_v<T, f64>) find_scales(lines, run, scales.data());
  add_scaled(lines, run, scales.data(), points, pitch);
  if (std::is_same_v<T, f32> && scale_overflows(lines, points, pitch, std::span(scales).first(run.lines))) {
    add_scaled(lines, run, scales.data(), points, pitch);
  }
}

}  // namespace

void coadd_on_cpu(const Lines& lines, f32* points, i64 pitch) {
  const Axis fastest = Axes(lines.axes).take_fastest();
  for (i64 done = 0; done < lines.count;) {
    const i64 run_lines =
        std::min(lines.count - done, fastest.extent - (lines.first + done) % fastest.extent);
    const i64 start = lines.axes.offsets(lines.first + done)[0];
    visit_dtype(lines.data.dtype(), [&]<class T>(T) {
      coadd(lines,
            LineRun<T>{lines.data.data<const T>() + start, run_lines, fastest.stride[0], lines.time_stride},
            points + done, pitch);
    });
    done += run_lines;
  }
}

}  // namespace voxpace::gaussfit_detail

#pragma once

// A few long lines leave most of a tile empty. So each is cut into stretches, which count as lines of their
// own. Its two ends meet the borders, and go by themselves.

#include <algorithm>
#include <vector>

#include "ops/filter/gaussian/pass_runner.hpp"

namespace voxpace::gaussian_detail {

/// Result r reads `steps` + 1 samples of a line, from `first` + r * `down` / `up` on.
struct Windows {
  i64 samples;
  i64 first, steps;
  i64 up = 1, down = 1;
};

/// The results of a line from `first` up to `end`, and any others that are `repeats` of those.
struct Stretch {
  i64 first, end;
  Axis repeats = {};
  /// Of the line's results.
  double share = 1;
};

/// Whether a line has enough stretches of this length to repay two more launches.
inline bool is_worth_cutting(const Axis& line, i64 length) {
  constexpr i64 fewest_stretches = 64;
  return line.extent >= fewest_stretches * length;
}

/// `line` counts results, and `length` is a multiple of `windows.up`.
inline std::vector<Stretch> stretches_of(const Axis& line, const Windows& windows, i64 length) {
  const auto& [samples, first, steps, up, down] = windows;
  const i64 start = round_up(ceil_div(std::max<i64>(-first, 0) * up, down), length);
  const i64 end = std::min((samples - first - steps) * up / down, line.extent) / length * length;
  if (end <= start) return {{0, line.extent}};
  const i64 distance = length / up * down;
  const Offsets stride{distance * line.stride[source], length * line.stride[target],
                       distance * line.stride[counter]};
  std::vector<Stretch> parts{
      {0, start}, {start, start + length, {(end - start) / length, stride}}, {end, line.extent}};
  for (Stretch& part : parts)
    part.share =
        static_cast<double>((part.end - part.first) * part.repeats.extent) / static_cast<double>(line.extent);
  std::erase_if(parts, [](const Stretch& part) { return part.first == part.end; });
  return parts;
}

}  // namespace voxpace::gaussian_detail

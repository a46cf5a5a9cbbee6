#include "ops/flow/solver/graph.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "ops/flow/segments.hpp"

namespace voxpace::flow_detail {
namespace {

constexpr i64 pixels_per_band = 64 * KiB;

struct Border {
  i32 low;
  i32 high;
  i64 length;

  bool joins_the_same(const Border& other) const { return low == other.low && high == other.high; }
};

/// Each pair of segments once, with its lengths added up.
void combine(std::vector<Border>& borders) {
  std::sort(borders.begin(), borders.end(), [](const Border& a, const Border& b) {
    return std::pair(a.low, a.high) < std::pair(b.low, b.high);
  });
  std::size_t kept = 0;
  for (const Border& border : borders) {
    if (kept > 0 && borders[kept - 1].joins_the_same(border)) {
      borders[kept - 1].length += border.length;
    } else {
      borders[kept++] = border;
    }
  }
  borders.resize(kept);
}

/// The borders to the right of and below the pixels of some rows.
std::vector<Border> borders_in_band(const View& rows, i64 top, i64 bottom) {
  const i64 width = rows.shape()[1];
  std::vector<Border> borders;
  // Most pairs have been seen lately, and are found again through this table instead of being listed anew.
  std::array<u32, 4096> lately{};
  const auto count = [&](i32 one, i32 other) {
    const Border border{std::min(one, other), std::max(one, other), 1};
    u32& seen = lately[(static_cast<u32>(border.low) * 37 + static_cast<u32>(border.high)) % lately.size()];
    if (seen < borders.size() && borders[seen].joins_the_same(border)) {
      ++borders[seen].length;
    } else {
      seen = static_cast<u32>(borders.size());
      borders.push_back(border);
    }
  };
  for (i64 y = top; y < bottom; ++y) {
    const i32* line = rows.data<const i32>() + y * width;
    const i32* below = y + 1 < rows.shape()[0] ? line + width : line;
    for (i64 x = 0; x < width; ++x) {
      if (x + 1 < width && line[x] != line[x + 1]) count(line[x], line[x + 1]);
      if (line[x] != below[x]) count(line[x], below[x]);
    }
  }
  combine(borders);
  return borders;
}

}  // namespace

Graph::Graph(Job& job, const View& rows, i64 segments) : first_link_(segments + 1) {
  const i64 height = rows.shape()[0];
  const i64 band_height = ceil_div(pixels_per_band, rows.shape()[1]);
  std::vector<std::vector<Border>> bands(ceil_div(height, band_height));
  job.parallel_for(std::ssize(bands), 0, [&](i64 band, int) {
    bands[band] = borders_in_band(rows, band * band_height, std::min(height, (band + 1) * band_height));
  });
  std::vector<Border> borders;
  for (const auto& band : bands) borders.insert(borders.end(), band.begin(), band.end());
  combine(borders);

  for (const Border& border : borders) {
    ++first_link_[border.low + 1];
    ++first_link_[border.high + 1];
  }
  std::partial_sum(first_link_.begin(), first_link_.end(), first_link_.begin());
  links_.resize(2 * borders.size());
  std::vector<i64> next = first_link_;
  for (const Border& border : borders) {
    const i64 up = next[border.low]++;
    const i64 down = next[border.high]++;
    links_[up] = {border.high, static_cast<f32>(border.length), down};
    links_[down] = {border.low, static_cast<f32>(border.length), up};
  }
}

}  // namespace voxpace::flow_detail

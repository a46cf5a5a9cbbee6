#include "ops/flow/solver/image.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "ops/flow/cpu/distances.hpp"

namespace voxpace::flow_detail {
namespace {

/// The part of the shading that is removed, so that a change of lighting is not taken for motion.
constexpr f32 shading_removed = 0.9F;
/// The search's grey levels for one unit of contrast.
constexpr f32 levels_per_contrast = 8;

/// Halves, so that their difference cannot overflow.
struct Range {
  double half_low = std::numeric_limits<double>::infinity();
  double half_high = -std::numeric_limits<double>::infinity();

  bool has_width() const { return half_low < half_high; }
  void include(const Range& other) {
    half_low = std::min(half_low, other.half_low);
    half_high = std::max(half_high, other.half_high);
  }
};

/// Reads `count` samples of a dense frame, `step` apart, as halves.
void read_halves(const View& frame, i64 first, i64 step, i64 count, double* halves) {
  visit_dtype(frame.dtype(), [&]<class T>(T) {
    const T* samples = frame.data<const T>() + first;
    for (i64 i = 0; i < count; ++i) halves[i] = static_cast<double>(samples[i * step]) / 2;
  });
  if (frame.dtype() == DType::boolean) {
    for (i64 i = 0; i < count; ++i) halves[i] = std::min(halves[i], 0.5);
  }
}

/// From the 1st to the 99th percentile of finite samples spread over both frames.
Range percentile_range(const FramePair& frames) {
  constexpr i64 wanted = 8 * KiB;
  const i64 size = frames.a.size();
  i64 step = ceil_div(size, wanted);
  while (std::gcd(step, frames.width() * frames.channels()) > 1) ++step;
  const i64 count = ceil_div(size, step);
  std::vector<double> halves(2 * count);
  read_halves(frames.a, 0, step, count, halves.data());
  read_halves(frames.b, 0, step, count, halves.data() + count);
  std::erase_if(halves, [](double half) { return !std::isfinite(half); });
  if (halves.empty()) return {};
  const auto ranked = [&](std::size_t rank) {
    std::nth_element(halves.begin(), halves.begin() + static_cast<i64>(rank), halves.end());
    return halves[rank];
  };
  return {ranked(halves.size() / 100), ranked(halves.size() - 1 - halves.size() / 100)};
}

/// Calls `visit(sample, half)` along one row of a dense frame.
template <class Visit>
void visit_halves(const View& frame, i64 y, const Visit& visit) {
  std::array<double, 256> halves{};
  const i64 samples = frame.shape()[1] * frame.shape()[2];
  for (i64 first = 0; first < samples; first += std::ssize(halves)) {
    const i64 count = std::min<i64>(std::ssize(halves), samples - first);
    read_halves(frame, y * samples + first, 1, count, halves.data());
    for (i64 i = 0; i < count; ++i) visit(first + i, halves[i]);
  }
}

Range finite_range(Job& job, const FramePair& frames) {
  std::vector<Range> rows(frames.height());
  for_each_index(job, frames.height(), frames.width() * frames.channels(), [&](i64 y) {
    for (const View& frame : {frames.a, frames.b}) {
      visit_halves(frame, y, [&](i64, double half) {
        if (std::isfinite(half)) rows[y].include({half, half});
      });
    }
  });
  Range range;
  for (const Range& row : rows) range.include(row);
  return range;
}

/// Levels beyond the percentile range grow ever more slowly, so that a rare bright object keeps its texture
/// while hot pixels cannot outweigh the scene.
f32 soft_clipped(double level) {
  constexpr double linear = 0.6;
  constexpr double softness = 0.1;
  constexpr double farthest = 100;
  if (std::abs(level) <= linear) return static_cast<f32>(level);
  if (std::isnan(level)) return 0;
  const double excess = std::min(std::abs(level), farthest) - linear;
  return static_cast<f32>(std::copysign(linear + softness * std::log1p(excess / softness), level));
}

/// Weights for offsets 0, ±1 and ±2.
using Taps = std::array<f32, 3>;
constexpr Taps narrow_taps{2.F / 4, 1.F / 4, 0};
constexpr Taps wide_taps{6.F / 16, 4.F / 16, 1.F / 16};
constexpr Taps flat_taps{1.F / 5, 1.F / 5, 1.F / 5};

void convolve(const f32* __restrict in, i64 step, Taps taps, i64 count, f32* __restrict out) {
  for (i64 i = 0; i < count; ++i) {
    out[i] = taps[0] * in[i] + taps[1] * (in[i - step] + in[i + step]) +
             taps[2] * (in[i - 2 * step] + in[i + 2 * step]);
  }
}

/// One row of the image, blurred along both axes.
std::vector<f32> blurred_row(const PaddedImage& image, i64 y, Taps taps) {
  const i64 channels = image.channels();
  std::vector<f32> columns(image.pitch());
  std::vector<f32> row(image.width() * channels);
  convolve(image.at(y, -PaddedImage::padding), image.pitch(), taps, image.pitch(), columns.data());
  convolve(columns.data() + PaddedImage::padding * channels, channels, taps, std::ssize(row), row.data());
  return row;
}

}  // namespace

PaddedImage::PaddedImage(i64 height, i64 width, i64 channels)
    : height_(height),
      width_(width),
      channels_(channels),
      memory_(DType::float32, {(height + 2 * padding) * pitch() + vector_slack}) {
  std::fill_n(memory_.data<f32>() + memory_.size() - vector_slack, vector_slack, 0);
}

void PaddedImage::fill_rows(Job& job, FunctionRef<void(i64, f32*)> fill) const {
  for_each_index(job, height_, pitch(), [&](i64 y) {
    fill(y, at(y, 0));
    for (i64 out = 1; out <= padding; ++out) {
      std::copy_n(at(y, 0), channels_, at(y, -out));
      std::copy_n(at(y, width_ - 1), channels_, at(y, width_ - 1 + out));
    }
  });
  for (i64 out = 1; out <= padding; ++out) {
    std::copy_n(at(0, -padding), pitch(), at(-out, -padding));
    std::copy_n(at(height_ - 1, -padding), pitch(), at(height_ - 1 + out, -padding));
  }
}

ImagePair normalised(Job& job, const FramePair& frames) {
  Range range = percentile_range(frames);
  if (!range.has_width()) range = finite_range(job, frames);
  if (!range.has_width()) range = {0, 1};
  const double middle = std::midpoint(range.half_low, range.half_high);
  const double width = range.half_high - range.half_low;
  const auto image_of = [&](const View& frame) {
    const PaddedImage image(frames.height(), frames.width(), frames.channels());
    image.fill_rows(job, [&](i64 y, f32* row) {
      visit_halves(frame, y, [&](i64 i, double half) { row[i] = soft_clipped((half - middle) / width); });
    });
    return image;
  };
  return {image_of(frames.a), image_of(frames.b)};
}

PaddedImage halved(Job& job, const PaddedImage& image) {
  const i64 channels = image.channels();
  const PaddedImage half(ceil_div(image.height(), 2), ceil_div(image.width(), 2), channels);
  half.fill_rows(job, [&](i64 y, f32* row) {
    const std::vector<f32> full = blurred_row(image, 2 * y, wide_taps);
    for (i64 channel = 0; channel < channels; ++channel) {
      for (i64 x = 0; x < half.width(); ++x) row[x * channels + channel] = full[2 * x * channels + channel];
    }
  });
  return half;
}

PaddedImage texture_of(Job& job, const PaddedImage& image) {
  const PaddedImage texture(image.height(), image.width(), image.channels());
  texture.fill_rows(job, [&](i64 y, f32* row) {
    const std::vector<f32> detail = blurred_row(image, y, narrow_taps);
    const std::vector<f32> shading = blurred_row(image, y, flat_taps);
    for (std::size_t i = 0; i < detail.size(); ++i) row[i] = detail[i] - shading_removed * shading[i];
  });
  return texture;
}

f32 contrast_of(Job& job, const PaddedImage& image) {
  const i64 samples = image.width() * image.channels();
  std::vector<double> rows(image.height());
  for_each_index(job, image.height(), samples, [&](i64 y) {
    const f32* here = image.at(y, 0);
    const f32* right = image.at(y, 1);
    const f32* below = image.at(y + 1, 0);
    double sum = 0;
    for (i64 i = 0; i < samples; ++i) sum += std::abs(right[i] - here[i]) + std::abs(below[i] - here[i]);
    rows[y] = sum / static_cast<double>(2 * samples);
  });
  return static_cast<f32>(std::reduce(rows.begin(), rows.end()) / static_cast<double>(rows.size()));
}

Array quantised(Job& job, const PaddedImage& texture, f32 contrast) {
  const i64 samples = texture.width() * texture.channels();
  // Any more gain, and the shading that is left in a texture would saturate.
  const f32 gain = std::min(levels_per_contrast / contrast, 200 / (1 - shading_removed));
  Array bytes(DType::uint8, {texture.height(), texture.width(), texture.channels()});
  for_each_index(job, texture.height(), samples, [&](i64 y) {
    const f32* in = texture.at(y, 0);
    u8* out = bytes.data<u8>() + y * samples;
    for (i64 i = 0, end = samples; i < end; ++i)
      out[i] = static_cast<u8>(std::clamp(128 + gain * in[i], 0.F, 255.F));
  });
  return bytes;
}

}  // namespace voxpace::flow_detail

#include "ops/measure/labels/cpu/key_bands.hpp"

#include <algorithm>
#include <cstdlib>

#include "ops/measure/labels/cpu/reduce_runs.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr i64 cache_line_bytes = 64;
constexpr i64 band_lines = 32;
// Those of longer lines would not stay in the cache.
constexpr i64 most_bands = 32;

/// Steps count elements.
template <class Key>
void gather(const Key* source, i64 step, i32 length, i64 line_step, i64 lines, Key* band, i64 pitch) {
  constexpr i64 pixels_ahead = 12;
  constexpr auto key_bytes = i64{sizeof(Key)};
  for (i32 at = 0; at < length; ++at) {
    const Key* const pixel = source + at * step;
    for (const i64 line : {i64{0}, lines / 2, lines - 1})
      prefetch(pixel, (pixels_ahead * step + line * line_step) * key_bytes);
    for (i64 line = 0; line < lines; ++line) band[line * pitch + at] = pixel[line * line_step];
  }
}

}  // namespace

const std::byte* KeyBands::line_in_band(const std::byte* first, i64 key_bytes, const Scanlines& scanlines,
                                        const Scanline& scanline) {
  const i64 step = scanlines.step()[0];
  const Axes& outer = scanlines.lines();
  const Axis across = outer.size() > 0 ? outer[outer.size() - 1] : Axis{};
  const bool is_crosswise = std::abs(step) * key_bytes >= cache_line_bytes && across.extent > 1 &&
                            std::abs(across.stride[0]) * key_bytes < cache_line_bytes;
  if (!is_crosswise || scanlines.per_line() > most_bands) return nullptr;

  const i64 line = scanline.line % across.extent;
  const i64 in_band = line % band_lines;
  const i64 lines = std::min(band_lines, across.extent - (line - in_band));
  const std::byte* const source = first - in_band * across.stride[0] * key_bytes;
  // A little more than a scanline, so that the lines fall in different sets of the cache.
  const i64 pitch = scanline.length + cache_line_bytes / key_bytes;
  bands_.resize(static_cast<std::size_t>(scanlines.per_line()));
  Band& band = bands_[scanline.start / longest_scanline];
  if (band.source != source || band.lines != lines || band.length != scanline.length) {
    band = {source, lines, scanline.length, std::move(band.keys)};
    band.keys.resize(static_cast<std::size_t>(band_lines * pitch * key_bytes));
    visit_size(key_bytes, [&]<class Key>(Key) {
      gather(reinterpret_cast<const Key*>(source), step, scanline.length, across.stride[0], lines,
             reinterpret_cast<Key*>(band.keys.data()), pitch);
    });
  }
  return &band.keys[in_band * pitch * key_bytes];
}

}  // namespace voxpace::labels_detail

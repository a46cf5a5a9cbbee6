// A pass along lines copies a strip of neighbouring lines into the cache, and writes their best keys a band
// at a time: by the near search for as long as that works, and from the envelopes of the lines after that.

#include <algorithm>
#include <vector>

#include "ops/segment/distance/cpu/envelope.hpp"
#include "ops/segment/distance/cpu/keys.hpp"
#include "ops/segment/distance/cpu/passes.hpp"

namespace voxpace::distance_detail {
namespace {

/// Across a strip: enough for memory to stream, unless the lines are so long that the strip would pass
/// most_strip_samples.
constexpr i64 strip_row_bytes = 256;
constexpr i64 most_strip_samples = 1 * MiB;
constexpr i64 band_bytes = 16 * KiB;

/// One worker's strips, in turn.
template <class Keys>
class StripSearch {
 public:
  using Key = Keys::Key;

  StripSearch(KeyKind kind, const Keys& keys, const Lines& lines)
      : kind_(kind), keys_(keys), length_(lines.length), inner_(lines.inner) {}

  /// The `width` lines from element `start` on.
  void run(const View& source, const View& out, i64 start, i64 width) {
    if (width != width_) make_room(width);
    Key* const strip = padded_.data() + margin() * width_;
    for_each_run(0, length_, [&](i64 in_strip, i64 in_array, i64 count) {
      std::copy_n(source.data<const Key>() + start + in_array, count, strip + in_strip);
    });

    bool is_near = true;
    for (i64 first = 0; first < length_; first += band_length()) {
      const i64 end = std::min(first + band_length(), length_);
      if (is_near && !search_near(kind_, keys_.metric, strip + first * width_, (end - first) * width_, width_,
                                  band_.data())) {
        is_near = false;
        make_envelopes(strip);
      }
      for (i64 line = 0; !is_near && line < width_; ++line)
        envelopes_[line].write(keys_, first, end, band_.data() + line, width_);
      for_each_run(first, end, [&](i64 in_band, i64 in_array, i64 count) {
        store(keys_, std::span<const Key>(band_).subspan(in_band, count), out, start + in_array);
      });
    }
  }

 private:
  /// The samples without sites at either end of the lines.
  i64 margin() const { return std::min(keys_.metric.reach, longest_near_reach); }
  i64 band_length() const { return band_bytes / i64{sizeof(Key)} / width_; }

  void make_room(i64 width) {
    width_ = width;
    const i64 ends = margin() * width;
    padded_.resize(length_ * width + 2 * ends + most_lanes);
    std::fill_n(padded_.begin(), ends, keys_.no_site());
    std::fill_n(padded_.rbegin(), ends + most_lanes, keys_.no_site());
    band_.resize(band_length() * width + most_lanes);
  }

  /// Visits the runs of consecutive elements that hold the strip's samples from `first` up to `end`.
  template <class Visitor>
  void for_each_run(i64 first, i64 end, const Visitor& visit) const {
    const i64 rows = width_ == inner_ ? end - first : 1;
    for (i64 x = first; x < end; x += rows) visit((x - first) * width_, x * inner_, rows * width_);
  }

  void make_envelopes(const Key* strip) {
    const Keys keys = keys_;
    envelopes_.resize(std::max<std::size_t>(envelopes_.size(), width_));
    for (Envelope<Keys>& envelope : envelopes_) envelope.clear();
    for (i64 x = 0; x < length_; ++x) {
      for (i64 line = 0; line < width_; ++line) {
        const Key key = strip[x * width_ + line];
        if (key < keys.no_site()) envelopes_[line].add(keys, key, x, length_);
      }
    }
  }

  KeyKind kind_;
  Keys keys_;
  i64 length_;
  i64 inner_;
  i64 width_ = 0;
  std::vector<Key> padded_;
  std::vector<Key> band_;
  std::vector<Envelope<Keys>> envelopes_;
};

}  // namespace

void search_lines(Job& job, KeyKind kind, const Lines& lines, const View& source, const View& out,
                  double share) {
  const i64 width = std::min(
      {lines.inner, strip_row_bytes / size_of_key(kind), ceil_div(most_strip_samples, lines.length)});
  const i64 across = ceil_div(lines.inner, width);
  const i64 strips = lines.outer * across;
  const i64 per_task = ceil_div(task_samples, width * lines.length);
  visit_keys(kind, lines.metric, [&]<class Keys>(const Keys& keys) {
    std::vector workers(job.threads(), StripSearch<Keys>(kind, keys, lines));
    job.parallel_for(ceil_div(strips, per_task), share, [&](i64 task, int worker) {
      for (i64 strip = task * per_task; strip < std::min(strips, (task + 1) * per_task); ++strip) {
        const i64 line = strip % across * width;
        workers[worker].run(source, out, strip / across * lines.length * lines.inner + line,
                            std::min(width, lines.inner - line));
      }
    });
  });
}

}  // namespace voxpace::distance_detail

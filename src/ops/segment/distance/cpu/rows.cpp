// The first pass walks the bits of each row, a run of sites and then a gap at a time.

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "core/shape.hpp"
#include "ops/segment/distance/cpu/keys.hpp"
#include "ops/segment/distance/cpu/passes.hpp"

namespace voxpace::distance_detail {
namespace {

constexpr i64 word_bits = 64;
/// Rows are cut into segments, whose keys stay in the nearest cache until they are stored.
constexpr i64 segment_samples = 2048;
/// The place of a site that does not exist is this far before or after the start of the row.
constexpr i64 far_away = 2 * most_elements;

/// The first place from `x` on whose bit is `bit`, or `end`.
i64 find_bit(const u64* words, i64 x, i64 end, bool bit) {
  const u64 flip = bit ? 0 : ~u64{0};
  for (; x < end; x = round_up(x + 1, word_bits)) {
    const u64 bits = (words[x / word_bits] ^ flip) >> (x % word_bits);
    if (bits != 0) return std::min(x + std::countr_zero(bits), end);
  }
  return end;
}

struct Segment {
  const u64* row_words;
  /// The index of the row's first sample.
  i64 row_start;
  i64 first;
  i64 end;
};

/// The last site of the row before a segment, and the first after it.
struct Neighbours {
  i64 before = -far_away;
  i64 after = far_away;
};

class Segments {
 public:
  explicit Segments(const BitMask& sites) : sites_(sites), per_row_(ceil_div(sites.width, segment_samples)) {
    if (per_row_ == 1) return;
    neighbours_.resize(count());
    for (i64 i = 1; i < count(); ++i) {
      if (i % per_row_ != 0) neighbours_[i].before = last_site((*this)[i - 1], neighbours_[i - 1].before);
    }
    for (i64 i = count() - 1; i > 0; --i) {
      if (i % per_row_ != 0) neighbours_[i - 1].after = first_site((*this)[i], neighbours_[i].after);
    }
  }

  i64 count() const { return sites_.rows() * per_row_; }
  Neighbours neighbours(i64 index) const { return per_row_ == 1 ? Neighbours{} : neighbours_[index]; }

  Segment operator[](i64 index) const {
    const i64 row = index / per_row_;
    const i64 first = index % per_row_ * segment_samples;
    return {sites_.words.data<const u64>() + row * sites_.row_words(), row * sites_.width, first,
            std::min(first + segment_samples, sites_.width)};
  }

 private:
  static i64 first_site(const Segment& segment, i64 otherwise) {
    const i64 site = find_bit(segment.row_words, segment.first, segment.end, true);
    return site < segment.end ? site : otherwise;
  }

  static i64 last_site(const Segment& segment, i64 otherwise) {
    for (i64 end = segment.end; end > segment.first; end -= word_bits) {
      const u64 bits = segment.row_words[end / word_bits - 1];
      if (bits != 0) return end - 1 - std::countl_zero(bits);
    }
    return otherwise;
  }

  const BitMask& sites_;
  i64 per_row_;
  std::vector<Neighbours> neighbours_;
};

template <class Keys>
void search_segment(const Keys keys, const Segment& segment, const Neighbours& neighbours, const View& input,
                    const View& out) {
  using Key = Keys::Key;
  std::array<Key, segment_samples> found;
  const auto site_at = [&](i64 x) {
    const bool counts = keys.metric.reach > 0 && std::abs(x) != far_away;
    return counts ? keys.of_site(input, segment.row_start + x) : keys.no_site();
  };
  i64 before = neighbours.before;
  for (i64 x = segment.first; x < segment.end;) {
    // The gap up to the next site. Only its middle sample can be as near to both.
    const i64 gap_end = find_bit(segment.row_words, x, segment.end, true);
    const i64 after = gap_end < segment.end ? gap_end : neighbours.after;
    const Key key_before = site_at(before);
    const Key key_after = site_at(after);
    const i64 middle = (before + after + (key_after < key_before ? 1 : 2)) / 2;
    for (; x < std::min(middle, gap_end); ++x) found[x - segment.first] = keys.moved(key_before, x - before);
    for (; x < gap_end; ++x) found[x - segment.first] = keys.moved(key_after, after - x);

    const i64 sites_end = find_bit(segment.row_words, x, segment.end, false);
    for (; x < sites_end; ++x) found[x - segment.first] = keys.of_site(input, segment.row_start + x);
    before = x - 1;
  }
  store(keys, std::span<const Key>(found).first(segment.end - segment.first), out,
        segment.row_start + segment.first);
}

}  // namespace

void search_rows(Job& job, KeyKind kind, const Lines& rows, const View& input, const View& out,
                 double share) {
  const BitMask sites = pack_sites(job, kind, rows, input, share / 4);
  const Segments segments(sites);
  const i64 per_task = task_samples / std::min(sites.width, segment_samples);
  visit_keys(kind, rows.metric, [&](const auto& keys) {
    job.parallel_for(ceil_div(segments.count(), per_task), share * 3 / 4, [&](i64 task, int /*worker*/) {
      const i64 end = std::min(segments.count(), (task + 1) * per_task);
      for (i64 i = task * per_task; i < end; ++i)
        search_segment(keys, segments[i], segments.neighbours(i), input, out);
    });
  });
}

}  // namespace voxpace::distance_detail

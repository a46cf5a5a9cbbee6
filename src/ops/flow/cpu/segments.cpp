#include "ops/flow/cpu/segments.hpp"

#include <numeric>

namespace voxpace::flow_detail {
namespace {

constexpr i64 pixels_per_band = 64 * KiB;
constexpr i64 samples_per_batch = 16 * KiB;
constexpr i64 samples_per_run = samples_per_batch / 4;
// A run takes as long as this many samples, however short it is.
constexpr i64 run_overhead = 32;

struct LabelledRun {
  Run run;
  i32 segment;
};

void append_runs(const i32* line, i64 y, i64 begin, i64 end, i64 longest, std::vector<LabelledRun>& runs) {
  for (i64 x = begin; x < end;) {
    const i64 start = x;
    const i64 stop = std::min(end, start + longest);
    while (x < stop && line[x] == line[start]) ++x;
    runs.push_back(
        {{static_cast<i32>(y), static_cast<i32>(start), static_cast<i32>(x - start)}, line[start]});
  }
}

}  // namespace

Segments::Segments(Job& job, const View& rows, i64 count, i64 channels, i64 border) : first_run_(count + 2) {
  const i64 width = rows.shape()[1];
  const i64 bottom = rows.shape()[0] - border;
  const i64 band_height = ceil_div(pixels_per_band, width);
  std::vector<std::vector<LabelledRun>> bands(ceil_div(bottom - border, band_height));
  job.parallel_for(std::ssize(bands), 0, [&](i64 band, int) {
    const i64 top = border + band * band_height;
    for (i64 y = top; y < std::min(bottom, top + band_height); ++y)
      append_runs(rows.data<const i32>() + y * width, y, border, width - border,
                  ceil_div(samples_per_run, channels), bands[band]);
  });

  // A counting sort. Each band is a task of its own so that a cancel is seen.
  const auto in_order = [&](const auto& visit) {
    for (const auto& band : bands)
      job.parallel_for(1, 0, [&](i64, int) { std::for_each(band.begin(), band.end(), visit); });
  };
  in_order([&](const LabelledRun& each) { ++first_run_[i64{each.segment} + 2]; });
  std::partial_sum(first_run_.begin(), first_run_.end(), first_run_.begin());
  runs_.resize(first_run_.back());
  in_order([&](const LabelledRun& each) { runs_[first_run_[i64{each.segment} + 1]++] = each.run; });
  first_run_.pop_back();
  cut_into_groups(channels);
}

void Segments::cut_into_groups(i64 channels) {
  i64 batch_samples = samples_per_batch;
  for (i64 segment = 0; segment < count(); ++segment) {
    std::span<const Run> rest = runs(segment);
    do {
      std::size_t taken = 0;
      i64 samples = run_overhead;
      while (taken < rest.size() && samples < samples_per_batch)
        samples += std::max(rest[taken++].length * channels, run_overhead);
      if (batch_samples >= samples_per_batch) {
        first_group_of_batch_.push_back(std::ssize(groups_));
        batch_samples = 0;
      }
      batch_samples += samples;
      groups_.push_back({segment, rest.first(taken)});
      rest = rest.subspan(taken);
    } while (!rest.empty());
  }
  first_group_of_batch_.push_back(std::ssize(groups_));
}

}  // namespace voxpace::flow_detail

#pragma once

// The two reads that histograms, quantiles and thresholds are made of: finding a range, and counting.

#include <optional>
#include <span>
#include <vector>

#include "ops/measure/histogram/bins.hpp"
#include "runtime/job.hpp"

namespace voxpace::histogram_detail {

/// Samples that the job holds, and a byte for each that is 0 if it is left out. On a GPU both are flat.
struct Box {
  View values;
  std::optional<View> mask;

  // What one read on a GPU leaves for the next.

  /// Reads take turns in direction, so that each starts with what the last has left in the cache.
  mutable bool was_read_forwards = false;
  /// Counts that are cleared and not yet used.
  mutable View zeros = {};
};

/// The devices count in 32 bits, so they take at most this many samples at a time.
inline constexpr i64 most_samples_at_once = i64{1} << 31;
/// A GPU counts at least this many bins in local memory.
inline constexpr i64 local_bins = 4096;

/// The devices find a range as the least distances of any key from the ends of the one that it is `within`.
/// Those of a key outside wrap around, and so lose to any inside. With no key they are all ones.
inline KeyRange range_at_distances(const KeyRange& within, u64 above_first, u64 below_last) {
  if (above_first > within.last - within.first) return {};
  return {within.first + above_first, within.last - below_last};
}

KeyRange range_on_cpu(Job& job, const Box& box, const KeyRange& within, double share);
/// It can also count integers by their low bits, and add that to `key_counts`, unless that is null. Those
/// counts are right only if no two keys of the range share their low bits.
KeyRange range_on_gpu(Job& job, const Box& box, const KeyRange& within, Counts* key_counts, double share);
/// The samples that lie in the windows of some digits' bins, whose number is known. Empty if they are not
/// worth copying out.
std::optional<Box> collect_on_gpu(Job& job, const Box& box, const Bins& bins, i64 samples);
/// These add to `counts`.
void count_on_cpu(Job& job, const Box& box, const Bins& bins, Counts& counts, double share);
void count_on_gpu(Job& job, const Box& box, const Bins& bins, Counts& counts, double share);

/// The samples of a call. They are put on the device once if they fit, and are otherwise streamed for each
/// read. Integers with few values are read only once, as the count of each key answers every question.
class Samples {
 public:
  Samples(Job& job, std::span<const View> arrays, bool is_streamed);

  DType dtype() const { return arrays_.front().dtype(); }
  /// How many bins add little to the time of a read.
  i64 cheap_bins() const;

  /// From the least key to the greatest, of those `within` a range. For integers, that must hold them all.
  KeyRange range(const KeyRange& within, double share);
  Counts count(const Bins& bins, double share);
  /// Says that all later counts are within the windows of some digits' bins, which hold this many samples.
  /// That may cost a read, and make the later ones short.
  void narrow_to(const Bins& bins, i64 samples);

 private:
  void read(double share, FunctionRef<void(const Box&, double)> visit);
  Counts read_counts(const Bins& bins, double share);
  /// Counts every key of a narrow type, if that is worth it. False if there are no counts of keys.
  bool count_keys();

  Job& job_;
  std::span<const View> arrays_;
  std::optional<Box> whole_;
  /// See Bins::gathered.
  Counts key_counts_;
  KeyRange counted_keys_;
};

/// The job of a call on an input and its mask.
class SamplesJob {
 public:
  /// Throws ValueError if the mask's shape does not suit.
  SamplesJob(const Context& context, const View& input, const std::optional<View>& mask,
             std::span<const View> outs = {});

  /// Calls `use`, whose shares add up to at most 1. If the device runs out of memory, that starts again.
  void run(FunctionRef<void(Samples&)> use);
  /// Puts a host array into the out, if there is one, or else where the input is.
  Array deliver(const Array& result);
  void finish() { job_.finish(); }
  Job& job() { return job_; }

 private:
  std::vector<View> arrays_;
  std::span<const View> outs_;
  Job job_;
};

}  // namespace voxpace::histogram_detail

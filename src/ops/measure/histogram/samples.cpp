#include "ops/measure/histogram/samples.hpp"

#include <algorithm>

#include "core/broadcast_mask.hpp"
#include "exec/reduction.hpp"

namespace voxpace::histogram_detail {
namespace {

constexpr i64 most_cheap_bins = 1 << 18;
constexpr i64 samples_per_cheap_bin = 16;
/// On a GPU, for a count and the key of an edge.
constexpr i64 most_bytes_per_bin = 12;

Box box_of(Job& job, std::span<const View> arrays) {
  const Dims order = result_order(arrays.front());
  const auto held = [&](const View& array) -> View {
    if (!job.on_gpu()) return job.to_device(array);
    return job.to_device_dense(array, order)
        .with_layout(array.dtype(), {array.size()}, {size_of(array.dtype())});
  };
  return {held(arrays.front()), arrays.size() > 1 ? std::optional(held(arrays.back())) : std::nullopt};
}

std::vector<View> checked_arrays(const View& input, const std::optional<View>& mask) {
  if (!mask) return {input};
  return {input, broadcast_mask(*mask, input.shape())};
}

/// A mask as bytes, repeated to fill `shape`.
View as_bytes(Job& job, const View& mask, const Dims& shape) {
  const View bytes = size_of(mask.dtype()) == 1 ? mask : compare(job.part(0), mask, Comparison::not_equal, 0);
  return broadcast_mask(bytes.with_layout(DType::uint8, bytes.shape(), bytes.strides()), shape);
}

}  // namespace

Samples::Samples(Job& job, std::span<const View> arrays, bool is_streamed) : job_(job), arrays_(arrays) {
  if (!is_streamed && arrays.front().size() > 0) whole_ = box_of(job, arrays);
}

i64 Samples::cheap_bins() const {
  if (job_.on_gpu() && whole_) return local_bins;
  const i64 samples = job_.on_gpu() ? job_.session().available_bytes() / 8 : arrays_.front().size();
  return std::clamp(samples / samples_per_cheap_bin, local_bins, most_cheap_bins);
}

void Samples::read(double share, FunctionRef<void(const Box&, double)> visit) {
  if (whole_) {
    visit(*whole_, share);
  } else if (arrays_.front().size() > 0) {
    const auto visit_slab = [&](const exec::ReductionBox& slab) { visit(box_of(job_, slab.inputs), 1); };
    exec::for_each_slab_box(job_, arrays_, {}, visit_slab, share);
  }
}

Counts Samples::read_counts(const Bins& bins, double share) {
  // Slabs can shrink, but the counts cannot. If they would crowd a small device, the host takes this read.
  if (job_.on_gpu() && !whole_ && bins.count > local_bins &&
      bins.count * most_bytes_per_bin > job_.session().available_bytes() / 2) {
    Job on_host(job_.on_host(share), arrays_, {});
    return Samples(on_host, arrays_, false).read_counts(bins, 1);
  }
  if (arrays_.front().size() == 0) return Counts(Array::zeros(DType::uint32, {bins.count}));
  Counts counts;
  read(share, [&](const Box& box, double part) {
    (job_.on_gpu() ? count_on_gpu : count_on_cpu)(job_, box, bins, counts, part);
  });
  return counts;
}

bool Samples::count_keys() {
  const KeyRange keys = all_keys(dtype());
  if (key_counts_.size() > 0 || keys.last >= static_cast<u64>(cheap_bins())) return key_counts_.size() > 0;
  key_counts_ = read_counts(bins_of_keys(keys), 1 - job_.progress().done());
  if (dtype() == DType::boolean) {
    const Bins false_and_true{.count = 2, .keys = keys, .starts = {0, 1}};
    key_counts_ = false_and_true.gathered(key_counts_, keys);
  }
  for (i64 key = 0; key < key_counts_.size(); ++key) {
    if (key_counts_[key] > 0) counted_keys_.widen({static_cast<u64>(key), static_cast<u64>(key)});
  }
  return true;
}

KeyRange Samples::range(const KeyRange& within, double share) {
  if (count_keys()) return counted_keys_;
  const bool counts_too = !is_float(dtype()) && arrays_.front().size() <= most_samples_at_once;
  KeyRange found;
  Counts by_low_bits;
  read(share, [&](const Box& box, double part) {
    found.widen(job_.on_gpu() ? range_on_gpu(job_, box, within, counts_too ? &by_low_bits : nullptr, part)
                              : range_on_cpu(job_, box, within, part));
  });
  if (found.last - found.first < static_cast<u64>(by_low_bits.size())) {
    key_counts_ = by_low_bits;
    counted_keys_ = found;
  }
  return found;
}

Counts Samples::count(const Bins& bins, double share) {
  if (bins.count == 0) return {};
  return count_keys() ? bins.gathered(key_counts_, counted_keys_) : read_counts(bins, share);
}

void Samples::narrow_to(const Bins& bins, i64 samples) {
  if (!job_.on_gpu() || !whole_ || samples == 0) return;
  if (std::optional<Box> few = collect_on_gpu(job_, *whole_, bins, samples)) whole_ = std::move(few);
}

SamplesJob::SamplesJob(const Context& context, const View& input, const std::optional<View>& mask,
                       std::span<const View> outs)
    : arrays_(checked_arrays(input, mask)), outs_(outs), job_(context, arrays_, outs) {
  if (mask) arrays_.back() = as_bytes(job_, *mask, input.shape());
  // The order of samples does not matter, so a mirrored array is read as it lies.
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (input.strides()[axis] >= 0) continue;
    for (View& array : arrays_) array = array.flipped(axis);
  }
}

void SamplesJob::run(FunctionRef<void(Samples&)> use) {
  const auto attempt = [&](bool is_streamed) {
    Samples samples(job_, arrays_, is_streamed);
    use(samples);
  };
  whole_or_in_slabs(job_, arrays_, [&] { attempt(false); }, [&] { attempt(true); });
}

Array SamplesJob::deliver(const Array& result) {
  return exec::Outputs(job_, arrays_, outs_).deliver(0, result);
}

}  // namespace voxpace::histogram_detail

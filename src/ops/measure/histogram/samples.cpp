#include "ops/measure/histogram/samples.hpp"

#include <algorithm>
#include <numeric>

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
  Counts counts(static_cast<std::size_t>(bins.count));
  read(share, [&](const Box& box, double part) {
    (job_.on_gpu() ? count_on_gpu : count_on_cpu)(job_, box, bins, counts, part);
  });
  return counts;
}

const Counts* Samples::value_counts() {
  const KeyRange keys = all_keys(dtype());
  if (keys.last >= static_cast<u64>(cheap_bins())) return nullptr;
  if (value_counts_.empty()) {
    value_counts_ = read_counts(bins_of_keys(keys), 1 - job_.progress().done());
    if (dtype() == DType::boolean)
      value_counts_ = {value_counts_[0], std::reduce(value_counts_.begin() + 1, value_counts_.end())};
  }
  return &value_counts_;
}

KeyRange Samples::range(const KeyRange& within, double share) {
  KeyRange found;
  if (const Counts* const values = value_counts()) {
    for (u64 key = 0; key < values->size(); ++key) {
      if ((*values)[key] > 0 && within.holds(key)) found.widen({key, key});
    }
  } else {
    read(share, [&](const Box& box, double part) {
      found.widen((job_.on_gpu() ? range_on_gpu : range_on_cpu)(job_, box, within, part));
    });
  }
  return found;
}

Counts Samples::count(const Bins& bins, double share) {
  if (bins.count == 0) return {};
  const Counts* const values = value_counts();
  if (values == nullptr) return read_counts(bins, share);
  Counts counts(static_cast<std::size_t>(bins.count));
  for (u64 key = 0; key < values->size(); ++key) {
    const i64 bin = (*values)[key] > 0 ? bins.index_of(key) : bins.count;
    if (bin < bins.count) counts[bin] += (*values)[key];
  }
  return counts;
}

SamplesJob::SamplesJob(const Context& context, const View& input, const std::optional<View>& mask,
                       std::span<const View> outs)
    : arrays_(checked_arrays(input, mask)), outs_(outs), job_(context, arrays_, outs) {
  if (mask) arrays_.back() = as_bytes(job_, *mask, input.shape());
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

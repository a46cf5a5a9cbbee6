#include "voxpace/histogram.hpp"

#include "ops/measure/histogram/edges.hpp"
#include "ops/measure/histogram/samples.hpp"

namespace voxpace {

using namespace histogram_detail;

Histogram histogram(const Context& context, const View& input, const HistogramOptions& options) {
  const DType dtype = input.dtype();
  SamplesJob call(context, input, options.mask);

  // The edges, unless they depend on the samples.
  std::optional<Array> edges;
  KeyRange wanted = number_keys(dtype);
  if (options.edges) {
    edges.emplace(options.edges->dtype(), options.edges->shape());
    call.job().copy(*options.edges, *edges);
    check_edges(*edges);
  } else {
    check_bin_count(options.bins);
  }
  if (options.range) {
    const auto [low, high] = *options.range;
    if (!edges) edges = histogram_edges(dtype, to_double(low), to_double(high), options.bins);
    // Edges round a range that 64-bit integers are compared with exactly.
    if (!is_float(dtype) && is_below(low, high)) wanted = keys_between(dtype, low, high);
  }

  Counts counts;
  call.run([&](Samples& samples) {
    const double share = edges ? 1 : 0.5;
    if (!edges) edges = histogram_edges(dtype, samples.range(wanted, share), options.bins);
    counts = samples.count(bins_between(dtype, *edges, wanted), share);
  });

  const Array found = edges.value_or(Array());
  Histogram result{call.deliver(counts.widened(found.size() - 1)), call.deliver(found)};
  call.finish();
  return result;
}

}  // namespace voxpace

#include "voxpace/histogram.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "binding.hpp"
#include "ops/measure/histogram/edges.hpp"
#include "ops/measure/histogram/levels.hpp"
#include "ops/measure/histogram/samples.hpp"

namespace voxpace::python {
namespace {

using namespace histogram_detail;

using Mask = std::optional<View>;

std::pair<Array, Array> find_histogram(const Context& context, const View& input, const Mask& mask, i64 bins,
                                       const std::optional<std::array<Number, 2>>& range,
                                       const std::optional<View>& edges) {
  const Histogram found = histogram(context, input, {bins, range, edges, mask});
  return {found.counts, found.edges};
}

Array find_quantiles(const Context& context, const View& input, const Mask& mask,
                     const std::vector<double>& q, NanPolicy nan, const Dims& shape) {
  const Array found = quantiles(context, input, q, {mask, nan});
  return found.sharing(found.reshaped(shape));
}

void quantiles_into(const Context& context, const View& input, const Mask& mask, const std::vector<double>& q,
                    NanPolicy nan, const View& out) {
  quantiles(context, input, out, q, {mask, nan});
}

Number find_threshold(const Context& context, const View& input, const Mask& mask, std::string_view method) {
  return threshold(context, input, {threshold_method_named(method), mask});
}

// The steps that Dask takes, with chunks in between. A range of keys is a pair, whose first is greater if it
// is empty.

using Keys = std::pair<u64, u64>;

Keys pair_of(const KeyRange& keys) { return {keys.first, keys.last}; }

Levels levels_for(DType dtype, std::string_view method, const Keys& keys) {
  return {dtype, threshold_method_named(method), {keys.first, keys.second}};
}

Keys key_range(const Context& context, const View& chunk, const Mask& mask, bool is_finite) {
  SamplesJob call(context, chunk, mask);
  KeyRange found;
  call.run([&](Samples& samples) {
    found = samples.range((is_finite ? finite_keys : number_keys)(chunk.dtype()), 1);
  });
  call.finish();
  return pair_of(found);
}

Array edges_for(DType dtype, const Keys& keys, i64 bins) {
  return histogram_edges(dtype, {keys.first, keys.second}, bins);
}

Array count_levels(const Context& context, const View& chunk, const Mask& mask, std::string_view method,
                   const Keys& keys) {
  const Levels levels = levels_for(chunk.dtype(), method, keys);
  Counts counts;
  SamplesJob call(context, chunk, mask);
  call.run([&](Samples& samples) { counts = samples.count(levels.bins(), 1); });
  call.finish();
  return counts.widened(counts.size());
}

bool may_be_crowded(DType dtype, std::string_view method) {
  return Levels::may_be_crowded(dtype, threshold_method_named(method));
}

Counts counts_in(const View& array) {
  return Counts(View::host(array.elements<const i64>().data(), {array.size()}));
}

Keys crowded_range(DType dtype, std::string_view method, const Keys& keys, const View& counts) {
  return pair_of(
      levels_for(dtype, method, keys).crowded_range(RunningSums(counts_in(counts))).value_or(KeyRange{}));
}

Number threshold_from(DType dtype, std::string_view method, const Keys& keys, const View& counts,
                      const View& crowded_counts) {
  return levels_for(dtype, method, keys).threshold(counts_in(counts), [&](const Bins&) {
    return counts_in(crowded_counts);
  });
}

const Submodule submodule("histogram", [](nb::module_& module) {
  const nb::arg given;
  const auto optional = nb::arg().none();
  module.def("histogram", find_histogram, given, given, optional, given, optional, optional, WithoutGil());
  module.def("quantiles", find_quantiles, given, given, optional, given, given, given, WithoutGil());
  module.def("quantiles_into", quantiles_into, given, given, optional, given, given, given, WithoutGil());
  module.def("threshold", find_threshold, given, given, optional, given, WithoutGil());
  module.def("check_bin_count", check_bin_count);
  module.def("key_range", key_range, given, given, optional, given, WithoutGil());
  module.def("edges_for", edges_for, WithoutGil());
  module.def("count_levels", count_levels, given, given, optional, given, given, WithoutGil());
  module.def("may_be_crowded", may_be_crowded);
  module.def("crowded_range", crowded_range, WithoutGil());
  module.def("threshold_from", threshold_from, WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

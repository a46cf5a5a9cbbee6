#include "voxpace/minmax.hpp"

#include "binding.hpp"
#include "giving.hpp"

namespace voxpace::python {
namespace {

/// Extremes cross to Python as a list of two arrays, or of four with positions.
using Parts = std::vector<Array>;

Parts parts_of(const Extremes& found, bool positions) {
  if (positions) return {found.min, found.max, found.argmin, found.argmax};
  return {found.min, found.max};
}

Extremes extremes_of(Parts parts) {
  parts.resize(4);
  return {parts[0], parts[1], parts[2], parts[3]};
}

nb::tuple whole(const Context& context, const View& input, const AxisChoice& axes, NanPolicy nan,
                bool positions, const Giver& giver) {
  return call_and_give(context, input, giver, [&](const Context& within) {
    return parts_of(minmax(within, input, {axes, nan, positions}), positions);
  });
}

Parts partial(const Context& context, const View& chunk, const Dims& origin, const Dims& whole_shape,
              const AxisChoice& axes, NanPolicy nan, bool positions) {
  return parts_of(minmax_partial(context, chunk, origin, whole_shape, {axes, nan, positions}), positions);
}

Parts merge(const Context& context, const std::vector<Parts>& chunks, NanPolicy nan) {
  Extremes total = extremes_of(chunks.at(0));
  for (std::size_t i = 1; i < chunks.size(); ++i)
    total = minmax_merge(context, total, extremes_of(chunks[i]), nan);
  return parts_of(total, chunks[0].size() == 4);
}

const Submodule submodule("minmax", [](nb::module_& module) {
  module.def("minmax", whole, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
  module.def("partial", partial, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg(), WithoutGil());
  module.def("merge", merge, WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

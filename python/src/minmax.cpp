#include "voxpace/minmax.hpp"

#include "binding.hpp"

namespace voxpace::python {
namespace {

std::vector<Array> find_extremes(const Context& context, const View& input, const AxisChoice& axes,
                                 NanPolicy nan, bool positions) {
  const Extremes found = minmax(context, input, {axes, nan, positions});
  if (positions) return {found.min, found.max, found.argmin, found.argmax};
  return {found.min, found.max};
}

const Submodule submodule("minmax", [](nb::module_& module) {
  module.def("minmax", find_extremes, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
             WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

#include "voxpace/distance.hpp"

#include <nanobind/stl/pair.h>

#include "binding.hpp"
#include "ops/segment/distance/block_passes.hpp"

namespace voxpace::python {
namespace {

using Options = const DistanceOptions&;

const Submodule submodule("distance", [](nb::module_& module) {
  nb::class_<DistanceOptions>(module, "Options")
      .def(nb::init<std::vector<double>, AxisChoice>(), nb::arg(), nb::arg().none());
  module.def("distance", nb::overload_cast<const Context&, const View&, Options>(distance), WithoutGil());
  module.def("distance_into", nb::overload_cast<const Context&, const View&, const View&, Options>(distance),
             WithoutGil());
  module.def("expand_labels", nb::overload_cast<const Context&, const View&, double, Options>(expand_labels),
             WithoutGil());
  module.def("expand_labels_into",
             nb::overload_cast<const Context&, const View&, const View&, double, Options>(expand_labels),
             WithoutGil());
  module.def("weights", distance_weights);
  module.def("declare", distance_in_blocks, nb::arg(), nb::arg(), nb::arg().none());
});

}  // namespace
}  // namespace voxpace::python

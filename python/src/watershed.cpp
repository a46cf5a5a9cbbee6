#include "voxpace/watershed.hpp"

#include "binding.hpp"

namespace voxpace::python {
namespace {

const Submodule submodule("watershed", [](nb::module_& module) {
  nb::class_<WatershedOptions>(module, "Options")
      .def(nb::init<std::optional<View>, i64, bool, AxisChoice>(), nb::arg("mask").none(),
           nb::arg("connectivity"), nb::arg("descending"), nb::arg("axes").none());
  module.def("watershed",
             nb::overload_cast<const Context&, const View&, const View&, const WatershedOptions&>(watershed),
             WithoutGil());
  module.def(
      "watershed_into",
      nb::overload_cast<const Context&, const View&, const View&, const View&, const WatershedOptions&>(
          watershed),
      WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

#include "voxpace/segment.hpp"

#include "binding.hpp"

namespace voxpace::python {
namespace {

const Submodule submodule("segment", [](nb::module_& module) {
  using Number = std::optional<double>;
  nb::class_<SegmentOptions>(module, "Options")
      .def(nb::init<Number, Number, bool, bool, std::optional<i64>, std::vector<double>>(),
           nb::arg("diameter").none(), nb::arg("threshold").none(), nb::arg("dark"), nb::arg("split"),
           nb::arg("min_size").none(), nb::arg("spacing"));
  nb::class_<Segmentation>(module, "Segmentation")
      .def_ro("labels", &Segmentation::labels, nb::rv_policy::copy)
      .def_ro("count", &Segmentation::count)
      .def_ro("threshold", &Segmentation::threshold)
      .def_ro("diameter", &Segmentation::diameter);
  module.def("segment", segment, WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

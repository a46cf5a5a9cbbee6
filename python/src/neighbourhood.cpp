// The options that the minimum, maximum and median filters share.

#include "voxpace/neighbourhood.hpp"

#include "binding.hpp"

namespace voxpace::python {
namespace {

void make_neighbourhood(Neighbourhood* self, std::vector<i64> size, std::vector<double> radius,
                        const std::optional<Array>& footprint, const std::vector<std::string>& mode,
                        double cval, std::vector<i64> origin, const AxisChoice& axes,
                        std::vector<double> spacing) {
  Neighbourhood options{std::move(size),   std::move(radius), footprint, {}, cval, std::move(origin), axes,
                        std::move(spacing)};
  for (const std::string& name : mode) options.mode.push_back(border_mode_named(name));
  new (self) Neighbourhood(std::move(options));
}

const Submodule submodule("neighbourhood", [](nb::module_& module) {
  nb::class_<Neighbourhood>(module, "Neighbourhood")
      .def("__init__", make_neighbourhood, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::arg());
});

}  // namespace
}  // namespace voxpace::python

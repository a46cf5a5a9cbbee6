// The minimum, maximum and median filters, and the options that they share.

#include "voxpace/neighbourhood.hpp"

#include "binding.hpp"
#include "ops/filter/median/problem.hpp"
#include "ops/filter/morphology/declare.hpp"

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

template <Morphology operation>
exec::Filter declare(DType dtype, const Dims& shape, const Neighbourhood& neighbourhood) {
  return declare_morphology(operation, dtype, shape, neighbourhood);
}

const Submodule submodule("neighbourhood", [](nb::module_& module) {
  nb::class_<Neighbourhood>(module, "Neighbourhood")
      .def("__init__", make_neighbourhood, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::arg());
  module.def("minimum_filter", declare<Morphology::minimum_filter>, WithoutGil());
  module.def("maximum_filter", declare<Morphology::maximum_filter>, WithoutGil());
  module.def("opening", declare<Morphology::opening>, WithoutGil());
  module.def("closing", declare<Morphology::closing>, WithoutGil());
  module.def("top_hat", declare<Morphology::top_hat>, WithoutGil());
  module.def("median_filter", median_detail::declare, WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

#include "voxpace/median.hpp"

#include "binding.hpp"
#include "ops/filter/median/problem.hpp"

namespace voxpace::python {
namespace {

const Submodule submodule("median", [](nb::module_& module) {
  module.def("median_filter",
             nb::overload_cast<const Context&, const View&, const Neighbourhood&>(median_filter),
             WithoutGil());
  module.def("median_filter",
             nb::overload_cast<const Context&, const View&, const View&, const Neighbourhood&>(median_filter),
             WithoutGil());
  module.def("declare", median_detail::declare);
});

}  // namespace
}  // namespace voxpace::python

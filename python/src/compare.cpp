#include "voxpace/compare.hpp"

#include <nanobind/stl/variant.h>

#include "binding.hpp"

namespace voxpace::python {
namespace {

Array compare_new(const Context& context, const View& input, std::string_view comparison, Number number) {
  return compare(context, input, comparison_named(comparison), number);
}

void compare_into(const Context& context, const View& input, const View& out, std::string_view comparison,
                  Number number) {
  compare(context, input, out, comparison_named(comparison), number);
}

const Submodule submodule("compare", [](nb::module_& module) {
  module.def("compare", compare_new, WithoutGil());
  module.def("compare_into", compare_into, WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

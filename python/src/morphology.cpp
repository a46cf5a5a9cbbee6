#include "voxpace/morphology.hpp"

#include "binding.hpp"
#include "ops/filter/morphology/declare.hpp"

namespace voxpace::python {
namespace {

void bind_filter(nb::module_& module, const char* name,
                 Array (*into_new)(const Context&, const View&, const Neighbourhood&),
                 void (*into_out)(const Context&, const View&, const View&, const Neighbourhood&)) {
  module.def(name, into_new, WithoutGil());
  module.def(name, into_out, WithoutGil());
}

const Submodule submodule("morphology", [](nb::module_& module) {
  bind_filter(module, "minimum_filter", minimum_filter, minimum_filter);
  bind_filter(module, "maximum_filter", maximum_filter, maximum_filter);
  bind_filter(module, "opening", opening, opening);
  bind_filter(module, "closing", closing, closing);
  bind_filter(module, "top_hat", top_hat, top_hat);
  nb::enum_<Morphology>(module, "Operation")
      .value("minimum_filter", Morphology::minimum_filter)
      .value("maximum_filter", Morphology::maximum_filter)
      .value("opening", Morphology::opening)
      .value("closing", Morphology::closing)
      .value("top_hat", Morphology::top_hat);
  module.def("declare", declare_morphology);
});

}  // namespace
}  // namespace voxpace::python

// The declarations of filters, which the package runs and voxpace.dask reads.

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include "binding.hpp"
#include "exec/block_filter.hpp"
#include "giving.hpp"

namespace voxpace::python {
namespace {

using exec::SeparableFilter;

/// A BlockState crosses as its planes and its notes.
using State = std::pair<std::map<std::string, Array>, std::vector<double>>;

nb::object run(const exec::Filter& filter, const Context& context, const View& input, const Giver& giver) {
  return call_and_give(context, input, giver,
                       [&](const Context& within) { return exec::run_filter(within, filter, {&input, 1}); });
}

void run_into(const exec::Filter& filter, const Context& context, const View& input, const View& out) {
  exec::run_filter(context, filter, {&input, 1}, &out);
}

State run_pass(const SeparableFilter& filter, const Context& context, const State& block, const Dims& axes,
               const Dims& done, const Dims& inner) {
  const auto [planes, notes] = filter.run_pass(context, {block.first, block.second}, {axes, done, inner});
  return {planes, notes};
}

State finish(const SeparableFilter& filter, const Context& context, const State& block) {
  const auto [planes, notes] = filter.finish(context, {block.first, block.second});
  return {planes, notes};
}

const Submodule submodule("filters", [](nb::module_& module) {
  nb::class_<exec::Reach>(module, "Reach")
      .def(nb::init<>())
      .def_ro("halo", &exec::Reach::halo)
      .def_ro("wraps", &exec::Reach::wraps)
      .def_ro("alignment", &exec::Reach::alignment);
  nb::class_<exec::Filter>(module, "Filter")
      .def_ro("result", &exec::Filter::result)
      .def_ro("reach", &exec::Filter::reach)
      .def_ro("components", &exec::Filter::components)
      .def("run", run)
      .def("run_into", run_into, WithoutGil());
  nb::class_<SeparableFilter, exec::Filter>(module, "SeparableFilter")
      .def_ro("working", &SeparableFilter::working)
      .def("run_pass", run_pass, WithoutGil())
      .def("finish", finish, WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

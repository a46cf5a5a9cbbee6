#include "voxpace/components.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "binding.hpp"
#include "ops/segment/components/passes.hpp"

namespace voxpace::python {
namespace {

using components_detail::Rule;
using components_detail::Seams;

/// Seams cross to Python as a list of arrays, and a Numbering as its three members.
using SeamArrays = std::vector<Array>;
using NumberingParts = std::tuple<Array, Array, i64>;

void make_label_options(LabelOptions* options, int connectivity, bool by_value, const AxisChoice& axes,
                        std::optional<std::string_view> dtype) {
  new (options)
      LabelOptions{connectivity, by_value, axes, dtype ? std::optional(dtype_named(*dtype)) : std::nullopt};
}

std::pair<Array, i64> label_new(const Context& context, const View& input, const LabelOptions& options) {
  const Components found = label(context, input, options);
  return {found.labels, found.count};
}

SeamArrays chunk_seams(const Rule& rule, const Context& context, const View& chunk, const Dims& origin) {
  return components_detail::chunk_seams(context, rule, chunk, origin).to_arrays();
}

SeamArrays merge(const Rule& rule, const std::vector<SeamArrays>& parts) {
  Seams all;
  for (const SeamArrays& part : parts) all.merge(rule, Seams::from_arrays(part));
  return all.to_arrays();
}

NumberingParts finish(const SeamArrays& seams) {
  const auto [firsts, ids, count] = Seams::from_arrays(seams).finish();
  return {firsts, ids, count};
}

Array chunk_result(const Rule& rule, const Context& context, const View& chunk, const Dims& origin,
                   const NumberingParts& numbering, DType dtype) {
  const auto& [firsts, ids, count] = numbering;
  return components_detail::chunk_result(context, rule, chunk, origin, {firsts, ids, count}, dtype);
}

const Submodule submodule("components", [](nb::module_& module) {
  nb::class_<LabelOptions>(module, "LabelOptions")
      .def("__init__", make_label_options, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  nb::class_<FillHolesOptions>(module, "FillHolesOptions")
      .def(nb::init<int, AxisChoice>(), nb::arg(), nb::arg().none());
  module.def("label", label_new, WithoutGil());
  module.def("label_into",
             nb::overload_cast<const Context&, const View&, const View&, const LabelOptions&>(label),
             WithoutGil());
  module.def("fill_holes",
             nb::overload_cast<const Context&, const View&, const FillHolesOptions&>(fill_holes),
             WithoutGil());
  module.def("fill_holes_into",
             nb::overload_cast<const Context&, const View&, const View&, const FillHolesOptions&>(fill_holes),
             WithoutGil());

  // For voxpace.dask.
  nb::class_<Rule>(module, "Rule")
      .def(nb::init<DType, const Dims&, const LabelOptions&>())
      .def(nb::init<const Dims&, const FillHolesOptions&>())
      .def("chunk_seams", chunk_seams, WithoutGil())
      .def("merge", merge, WithoutGil())
      .def("chunk_result", chunk_result, WithoutGil());
  module.def("finish", finish, WithoutGil());
  module.def("label_dtype",
             [](DType dtype, i64 count) { return components_detail::label_dtype(dtype, count); });
});

}  // namespace
}  // namespace voxpace::python

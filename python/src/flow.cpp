#include "voxpace/flow.hpp"

#include "labels.hpp"

namespace voxpace::python {
namespace {

std::vector<Array> find_costs(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                              i64 radius, i64 border) {
  const SegmentCosts found = segment_costs(context, a, b, labels, {radius, border});
  return {found.ids, found.costs};
}

std::vector<Array> parts_of(const SegmentFlow& flow) {
  return {flow.ids, flow.vectors, flow.field, flow.reliable};
}

std::vector<Array> flow_of_segments(const Context& context, const View& a, const View& b,
                                    const LabelsRef& labels, std::optional<i64> radius, i64 border) {
  return parts_of(segment_flow(context, a, b, labels, {radius, border}));
}

std::vector<Array> flow_of_cells(const Context& context, const View& a, const View& b, i64 cell,
                                 std::optional<i64> radius, i64 border) {
  return parts_of(segment_flow(context, a, b, {radius, border, cell}));
}

const Submodule submodule("flow", [](nb::module_& module) {
  const nb::arg any;
  module.def("segment_costs", find_costs, WithoutGil());
  module.def("flow_of_segments", flow_of_segments, any, any, any, any, nb::arg().none(), any, WithoutGil());
  module.def("flow_of_cells", flow_of_cells, any, any, any, any, nb::arg().none(), any, WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

#include "voxpace/peaks.hpp"

#include <nanobind/stl/variant.h>

#include "binding.hpp"
#include "ops/segment/peaks/plan.hpp"

namespace voxpace::python {
namespace {

Array find(const Context& context, const View& input, std::vector<double> min_distance,
           const AxisChoice& axes, std::vector<double> spacing, std::optional<Number> threshold,
           const View* mask) {
  return peaks(context, input,
               {std::move(min_distance), threshold, mask != nullptr ? std::optional(*mask) : std::nullopt,
                axes, std::move(spacing)});
}

/// The distance in samples along each axis of an array.
Dims radius(const Dims& shape, std::vector<double> min_distance, const AxisChoice& axes,
            std::vector<double> spacing) {
  const PeakOptions options{
      .min_distance = std::move(min_distance), .axes = axes, .spacing = std::move(spacing)};
  return peaks_detail::make_plan(DType::uint8, shape, options).radius;
}

const Submodule submodule("peaks", [](nb::module_& module) {
  module.def("peaks", find, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(),
             nb::arg().none(), WithoutGil());
  module.def("radius", radius, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
});

}  // namespace
}  // namespace voxpace::python

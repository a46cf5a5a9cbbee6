#include "voxpace/features.hpp"

#include "binding.hpp"
#include "ops/filter/features/declare.hpp"

namespace voxpace::python {
namespace {

using features_detail::Feature;

void make_options(FeatureOptions* self, std::vector<double> sigma, const std::vector<std::string>& mode,
                  double cval, const AxisChoice& axes, std::vector<double> spacing) {
  FeatureOptions options{std::move(sigma), {}, cval, axes, std::move(spacing)};
  for (const std::string& name : mode) options.mode.push_back(border_mode_named(name));
  new (self) FeatureOptions(std::move(options));
}

exec::Filter declare(Feature feature, DType dtype, const Dims& shape, const FeatureOptions& options) {
  return declare_filter(make_plan(feature, dtype, shape, options, std::nullopt), shape.size());
}

const Submodule submodule("features", [](nb::module_& module) {
  nb::enum_<Feature>(module, "Feature")
      .value("gradient_magnitude", Feature::GRADIENT_MAGNITUDE)
      .value("laplace", Feature::LAPLACE)
      .value("hessian_eigenvalues", Feature::HESSIAN_EIGENVALUES);
  nb::class_<FeatureOptions>(module, "Options")
      .def("__init__", make_options, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("run", features_detail::run, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             WithoutGil());
  module.def("declare", declare);
});

}  // namespace
}  // namespace voxpace::python

#include "voxpace/gaussian.hpp"

#include "binding.hpp"
#include "giving.hpp"
#include "ops/filter/gaussian/block_passes.hpp"

namespace voxpace::python {
namespace {

void make_options(GaussianOptions* self, std::vector<double> sigma, std::vector<double> fwhm,
                  const std::vector<i64>& order, const std::vector<std::string>& mode, double cval,
                  const AxisChoice& axes, std::vector<double> spacing, std::string_view method,
                  std::optional<double> truncate, NanPolicy nan, const std::optional<std::string>& dtype,
                  std::optional<View> mask) {
  GaussianOptions options{
      std::move(sigma), {}, {}, cval, axes, std::move(spacing), gaussian_method_named(method), truncate, nan};
  for (const i64 each : order) {
    if (!std::in_range<int>(each)) fail("order must be 0, 1 or 2, not {}", each);
    options.order.push_back(static_cast<int>(each));
  }
  for (const std::string& name : mode) options.mode.push_back(border_mode_named(name));
  if (dtype) options.dtype = dtype_named(*dtype);
  options.fwhm = std::move(fwhm);
  options.mask = std::move(mask);
  new (self) GaussianOptions(std::move(options));
}

nb::object run(const Context& context, const View& input, const GaussianOptions& options,
               const Giver& giver) {
  return call_and_give(context, input, giver,
                       [&](const Context& within) { return gaussian(within, input, options); });
}

const Submodule submodule("gaussian", [](nb::module_& module) {
  nb::class_<GaussianOptions>(module, "Options")
      .def("__init__", make_options, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("gaussian", run);
  module.def("gaussian_into",
             nb::overload_cast<const Context&, const View&, const View&, const GaussianOptions&>(gaussian),
             WithoutGil());
  module.def("halo", gaussian_halo);
  module.def("declare", gaussian_in_blocks);
});

}  // namespace
}  // namespace voxpace::python

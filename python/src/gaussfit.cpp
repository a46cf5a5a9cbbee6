#include "voxpace/gaussfit.hpp"

#include <nanobind/stl/tuple.h>

#include "binding.hpp"

namespace voxpace::python {
namespace {

using Number = std::optional<double>;

/// The hits, the best fit as a table of at most one row, the skipped bins and the spectra per point.
std::tuple<Table, Table, i64, double> search(const Context& context, const View& power, double sigma,
                                             i64 rebin, Number integrations, Number peak_thresh,
                                             Number chisq_thresh, Number null_thresh, bool prefilter,
                                             Number power_thresh, std::string_view keep,
                                             std::optional<std::string_view> test, Number spectra_per_point) {
  const GaussFitResult found =
      gaussfit(context, power,
               {sigma, rebin, integrations, peak_thresh, chisq_thresh, null_thresh, prefilter, power_thresh,
                keep_fits_named(keep), test ? std::optional(gaussfit_test_named(*test)) : std::nullopt,
                spectra_per_point});
  return {found.hits, found.best ? table_of({&*found.best, 1}) : Table(), found.skipped_bins,
          found.spectra_per_point};
}

const Submodule submodule("gaussfit", [](nb::module_& module) {
  const auto given = nb::arg();
  const auto or_none = nb::arg().none();
  module.def("gaussfit", search, given, given, given, given, or_none, or_none, or_none, or_none, given,
             or_none, given, or_none, or_none, WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

#include "voxpace/gaussfit.hpp"

#include <nanobind/stl/tuple.h>

#include "binding.hpp"

namespace voxpace::python {
namespace {

/// The hits, the best fit as a table of at most one row, and the skipped bins.
std::tuple<Table, Table, i64> search(const Context& context, const View& power, double sigma, i64 rebin,
                                     double integrations, double peak_thresh, double chisq_thresh,
                                     double null_thresh, bool prefilter, double power_thresh,
                                     std::string_view keep) {
  const GaussFitResult found = gaussfit(context, power,
                                        {sigma, rebin, integrations, peak_thresh, chisq_thresh, null_thresh,
                                         prefilter, power_thresh, keep_fits_named(keep)});
  return {found.hits, found.best ? table_of({&*found.best, 1}) : Table(), found.skipped_bins};
}

const Submodule submodule("gaussfit",
                          [](nb::module_& module) { module.def("gaussfit", search, WithoutGil()); });

}  // namespace
}  // namespace voxpace::python

#pragma once

// How many raw spectra a point is worth, measured in a sample of the lines.

#include "core/function_ref.hpp"
#include "runtime/job.hpp"
#include "voxpace/gaussfit.hpp"

namespace voxpace::gaussfit_detail {

/// Takes a flat batch index, the first bin and the bins. Returns a host view of (spectra, bins).
/// Several threads may call it at once.
using BinReader = FunctionRef<View(i64, i64, i64)>;

/// GaussFitResult::spectra_per_point for options that have passed check_gaussfit. It is measured only if they
/// do not give it, and a host array is measured where it lies.
double spectra_per_point(Job& job, const View& power, const GaussFitOptions& options);
double spectra_per_point(Job& job, const Dims& shape, BinReader read, const GaussFitOptions& options);

}  // namespace voxpace::gaussfit_detail

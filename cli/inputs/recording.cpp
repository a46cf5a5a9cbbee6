#include "cli/inputs/recording.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <tuple>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "ops/gaussfit/noise.hpp"
#include "runtime/job.hpp"
#include "voxpace/io/filterbank.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {
namespace {

Recording open_filterbank(const Path& path, bool may_be_truncated) {
  const auto file = std::make_shared<io::Filterbank>(path);
  const io::Filterbank::Header& header = file->header();
  if (header.is_truncated && !may_be_truncated) {
    fail<FileError>("{}: truncated after {} whole spectra: --spectra searches a part of it", path.string(),
                    header.spectra);
  }
  return {.batches = header.ifs,
          .spectra = header.spectra,
          .bins = header.channels,
          .dtype = file->dtype(),
          .first_mhz = header.first_mhz,
          .step_mhz = header.step_mhz,
          .step_seconds = header.step_seconds,
          .read = [file](i64 first_spectrum, i64 spectra, i64 first_bin, i64 bins) {
            const Array block = file->read(first_spectrum, spectra, first_bin, bins);
            return block.sharing(block.transposed({1, 0, 2}));
          }};
}

Recording open_array(const Path& path) {
  const Array data = io::read_image(path).data;
  const Dims& shape = data.shape();
  if (shape.size() < 2) {
    fail("{} must have axes [..., time, bin], but its shape is {}", path.string(), to_string(shape));
  }
  const Dims flat{element_count(Dims(shape.begin(), shape.end() - 2)), shape[shape.size() - 2], shape.back()};
  return {.batches = flat[0],
          .spectra = flat[1],
          .bins = flat[2],
          .dtype = data.dtype(),
          .read = [data, flat](i64 first_spectrum, i64 spectra, i64 first_bin, i64 bins) {
            const View times = data.reshaped(flat).sliced(1, first_spectrum, first_spectrum + spectra);
            return data.sharing(times.sliced(2, first_bin, first_bin + bins));
          }};
}

/// Sorts the fits, and keeps the one of most merit at each place. A fit with no floor has no score.
void remove_repeats(std::vector<WindowFit>& fits, GaussFitTest test) {
  const auto place = [](const WindowFit& fit) { return std::tie(fit.batch, fit.bin, fit.offset); };
  std::sort(fits.begin(), fits.end(), [&](const WindowFit& a, const WindowFit& b) {
    return std::pair(place(a), a.window_start) < std::pair(place(b), b.window_start);
  });
  std::size_t kept = 0;
  for (const WindowFit& fit : fits) {
    const bool is_new = kept == 0 || place(fits[kept - 1]) != place(fit);
    if (is_new) ++kept;
    WindowFit& holder = fits[kept - 1];
    const double held = merit_of(holder, test);
    if (is_new || merit_of(fit, test) > held || std::isnan(held)) holder = fit;
  }
  fits.resize(kept);
}

/// The noise of all windows together. `shape` has the windows before the batches.
double spectra_per_point(Job& job, const Recording& recording, const Windows& windows, const Dims& shape,
                         const GaussFitOptions& options) {
  std::mutex file;
  const auto read = [&](i64 batch, i64 first_bin, i64 bins) {
    const std::scoped_lock lock(file);
    const Array block = recording.read(windows.start(batch / recording.batches) * options.rebin,
                                       windows.length * options.rebin, first_bin, bins);
    return block.indexed(0, batch % recording.batches);
  };
  return gaussfit_detail::spectra_per_point(job, shape, read, options);
}

}  // namespace

double merit_of(const PulseFit& fit, GaussFitTest test) {
  return test == GaussFitTest::automatic ? fit.z : fit.score;
}

Recording open_recording(const Path& path, std::optional<i64> spectra) {
  const std::string ending = io::ending_of(path);
  if (ending != ".fil" && ending != ".npy") {
    fail<FileError>("{}: unknown format: the name must end in .npy or .fil", path.string());
  }
  Recording recording = ending == ".fil" ? open_filterbank(path, spectra.has_value()) : open_array(path);
  if (spectra && (*spectra < 1 || *spectra > recording.spectra)) {
    fail("--spectra must be from 1 to the {} that {} holds, not {}", recording.spectra, path.string(),
         *spectra);
  }
  recording.spectra = spectra.value_or(recording.spectra);
  return recording;
}

Windows plan_windows(const Recording& recording, const GaussFitOptions& options, std::optional<i64> length) {
  const i64 points = recording.spectra / std::max<i64>(options.rebin, 1);
  if (options.rebin < 1 || (!length && points <= gaussfit_most_points)) {
    check_gaussfit({recording.spectra, recording.bins}, options);
    return {points, points};
  }
  if (recording.spectra % options.rebin != 0) {
    fail("rebin {} does not divide the {} spectra: --spectra {} leaves out the rest", options.rebin,
         recording.spectra, points * options.rebin);
  }
  if (length && (*length < gaussfit_fewest_points || *length > std::min(points, gaussfit_most_points))) {
    fail("--window must be from {} to {}, and at most the recording's {} points, not {}",
         gaussfit_fewest_points, gaussfit_most_points, points, *length);
  }
  // The client's thresholds were made for 64 points, and pulses up to a fifth as wide. z needs more of the
  // floor.
  const double span = (test_of(options) == GaussFitTest::seti ? 5 : 12) * options.sigma;
  i64 fitting = 64;
  while (fitting < gaussfit_most_points && static_cast<double>(fitting) < span) fitting *= 2;
  const Windows windows{points, length.value_or(fitting)};
  check_gaussfit({windows.length * options.rebin, recording.bins}, options);
  return windows;
}

RecordingSearch search_recording(const Context& context, const Recording& recording, const Windows& windows,
                                 GaussFitOptions options, i64 block_bytes) {
  if (recording.batches == 0 || recording.bins == 0) return {};
  // A block is some bins of some evenly spaced windows, which the search takes as one more batch axis.
  const i64 window_spectra = windows.length * options.rebin;
  const i64 step_spectra = windows.step() * options.rebin;
  const i64 bin_bytes = recording.batches * window_spectra * size_of(recording.dtype);
  const i64 block_bins = std::clamp<i64>(block_bytes / bin_bytes, 1, recording.bins);
  const i64 block_windows = std::max<i64>(block_bytes / (block_bins * bin_bytes), 1);
  const i64 even_windows = (windows.points - windows.length) / windows.step() + 1;
  const Dims whole_shape{windows.count(), recording.batches, window_spectra, recording.bins};

  // The blocks are parts of one job, so that its progress and record cover them all.
  Job job(context, {});
  const GaussFitTest test = test_of(options);
  if (test == GaussFitTest::automatic) {
    options.spectra_per_point = spectra_per_point(job, recording, windows, whole_shape, options);
  }
  GaussFitPartial whole;
  for (i64 window = 0, count = 0; window < windows.count(); window += count) {
    count = std::clamp<i64>(even_windows - window, 1, block_windows);
    for (i64 bin = 0; bin < recording.bins; bin += block_bins) {
      const i64 bins = std::min(block_bins, recording.bins - bin);
      const Array block = recording.read(windows.start(window) * options.rebin,
                                         window_spectra + (count - 1) * step_spectra, bin, bins);
      const Dims& strides = block.strides();
      const View chunk = block.with_layout(block.dtype(), {count, recording.batches, window_spectra, bins},
                                           {step_spectra * strides[1], strides[0], strides[1], strides[2]});
      const double share =
          static_cast<double>(count * bins) / static_cast<double>(windows.count() * recording.bins);
      whole = gaussfit_merge(std::move(whole), gaussfit_partial(job.part(share), chunk, {window, 0, 0, bin},
                                                                whole_shape, options));
    }
  }
  job.finish();

  const auto placed = [&](const PulseFit& fit) {
    WindowFit moved{fit, windows.start(fit.batch / recording.batches)};
    moved.batch %= recording.batches;
    moved.offset += moved.window_start;
    return moved;
  };
  RecordingSearch search{.skipped_bins = whole.skipped_bins, .spectra_per_point = whole.spectra_per_point};
  if (whole.best) search.best = placed(*whole.best);
  std::transform(whole.fits.begin(), whole.fits.end(), std::back_inserter(search.fits), placed);
  if (windows.count() > 1) remove_repeats(search.fits, test);
  return search;
}

}  // namespace voxpace::cli

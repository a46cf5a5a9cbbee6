#include "voxpace/gaussfit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/command.hpp"
#include "cli/inputs/recording.hpp"
#include "cli/output.hpp"
#include "cli/plots/picture.hpp"
#include "cli/plots/pulse_plot.hpp"
#include "core/fail.hpp"

namespace voxpace::cli {
namespace {

class GaussFit final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("IN", &input_, "Powers: a .npy array [..., time, bin], or a SIGPROC .fil file");
    arguments.required("--sigma", &options_.sigma,
                       "The pulse's half width at half maximum, in co-added points");
    arguments.optional("--rebin", &options_.rebin, "Spectra to add into each point; by default 1");
    arguments.choice("--test", &test_, {"auto", "seti"},
                     "What counts as a hit. The default, auto, measures the noise. seti is "
                     "SETI@home's test, and giving any of its options selects it");
    arguments.choice("--keep", &keep_, {"hits", "evaluated", "all"}, "Which fits to list");
    arguments.optional("--spectra-per-point", &options_.spectra_per_point,
                       "The noise's mean squared over its variance in a point; by default measured");
    arguments.optional("--integrations", &options_.integrations,
                       "For seti: the spectra that were added into each one in the file; by default 1");
    arguments.optional("--peak-thresh", &options_.peak_thresh,
                       "For seti: the least ratio of a hit's peak to its mean; by default 3.2");
    arguments.optional("--chisq-thresh", &options_.chisq_thresh,
                       "For seti: a hit's greatest chisq; by default 1.42");
    arguments.optional("--null-thresh", &options_.null_thresh,
                       "For seti: a hit's least null_chisq; by default 2.1");
    arguments.optional("--prefilter", &options_.prefilter,
                       "For seti: skip the bins that SETI@home's client skips");
    arguments.optional("--power-thresh", &options_.power_thresh,
                       "With --prefilter, a bin needs a point above this times its average; by default 3");
    arguments.optional("--window", &window_,
                       "Search overlapping windows of this many points; by default only past 1024 points");
    arguments.optional("--spectra", &spectra_, "Search only this many spectra from the start");
    arguments.optional("--block-bytes", &block_bytes_, "How much to search at a time; by default 256 MiB");
    arguments.output("-o,--output", &output_, check_table_name, "A .csv table of the fits");
    arguments.plot(&plot_, "A .png of the best fits over their data");
  }

  void run(const Context& context) override {
    if (block_bytes_ < 1) fail("--block-bytes must be at least 1, not {}", block_bytes_);
    options_.keep = keep_fits_named(keep_);
    if (!test_.empty()) options_.test = gaussfit_test_named(test_);
    recording_ = open_recording(input_, spectra_);
    windows_ = plan_windows(recording_, options_, window_);
    const RecordingSearch found = search_recording(context, recording_, windows_, options_, block_bytes_);

    write_table(table_with_units(found.fits), output_);
    if (!plot_.empty()) {
      std::vector<PulsePanel> panels;
      for (const WindowFit& fit : best_pulses(found))
        panels.push_back({points_of(fit), fit.window_start, fit});
      write_picture(plot_, plot_pulses(panels, options_.sigma));
    }
    summarise(found);
  }

 private:
  Table table_with_units(const std::vector<WindowFit>& fits) const {
    Table table = table_of(std::vector<PulseFit>(fits.begin(), fits.end()));
    const auto add = [&](const char* name, const auto& value_of) {
      using T = decltype(value_of(fits.front()));
      Array column(dtype_of<T>, {std::ssize(fits)});
      std::transform(fits.begin(), fits.end(), column.data<T>(), value_of);
      table.add(name, column);
    };
    if (windows_.count() > 1) add("window_start", [](const WindowFit& fit) { return fit.window_start; });
    if (recording_.first_mhz && recording_.step_mhz) {
      add("frequency_mhz", [first = *recording_.first_mhz, step = *recording_.step_mhz](const PulseFit& fit) {
        return first + static_cast<double>(fit.bin) * step;
      });
    }
    if (recording_.step_seconds) {
      add("time_s", [step = *recording_.step_seconds * static_cast<double>(options_.rebin)](
                        const PulseFit& fit) { return (static_cast<double>(fit.offset) + 0.5) * step; });
    }
    return table;
  }

  /// The best fit, then those of most merit in the list, one for each pulse.
  std::vector<WindowFit> best_pulses(const RecordingSearch& found) const {
    constexpr std::size_t most_panels = 6;
    const auto merit = [test = test_of(options_)](const PulseFit& fit) { return merit_of(fit, test); };
    std::vector<WindowFit> chosen;
    if (found.best) chosen.push_back(*found.best);
    const auto is_shown = [&](const WindowFit& fit) {
      return std::any_of(chosen.begin(), chosen.end(), [&](const WindowFit& shown) {
        return shown.batch == fit.batch && shown.bin == fit.bin &&
               static_cast<double>(std::abs(shown.offset - fit.offset)) <= 4 * options_.sigma;
      });
    };
    while (chosen.size() < most_panels) {
      const WindowFit* next = nullptr;
      for (const WindowFit& fit : found.fits) {
        if (std::isfinite(merit(fit)) && (next == nullptr || merit(fit) > merit(*next)) && !is_shown(fit))
          next = &fit;
      }
      if (next == nullptr) break;
      chosen.push_back(*next);
    }
    return chosen;
  }

  /// The fit's window, co-added, in units of its average.
  std::vector<double> points_of(const WindowFit& fit) const {
    const i64 rebin = options_.rebin;
    const Array block = recording_.read(fit.window_start * rebin, windows_.length * rebin, fit.bin, 1);
    const Array powers = Context().to_host(block.indexed(0, fit.batch));
    std::vector<double> points(windows_.length);
    visit_dtype(powers.dtype(), [&]<class T>(T) {
      const std::span<T> values(powers.data<T>(), powers.size());
      const auto greatest = static_cast<double>(*std::max_element(values.begin(), values.end()));
      for (i64 time = 0; time < powers.size(); ++time)
        points[time / rebin] += static_cast<double>(values[time]) / greatest;
    });
    const double average =
        std::accumulate(points.begin(), points.end(), 0.0) / static_cast<double>(points.size());
    for (double& point : points) point /= average;
    return points;
  }

  void summarise(const RecordingSearch& found) const {
    std::string line =
        fmt::format("{}: {}", options_.keep == KeepFits::hits ? "hits" : "fits", found.fits.size());
    if (windows_.count() > 1)
      line += fmt::format(" in {} windows of {} points", windows_.count(), windows_.length);
    if (found.best) {
      line +=
          fmt::format("; best fit: batch {}, bin {}, offset {}, score {:.4g}, z {:.3g}", found.best->batch,
                      found.best->bin, found.best->offset, found.best->score, found.best->z);
    }
    if (found.spectra_per_point > 0)
      line += fmt::format("; spectra per point: {:g}", found.spectra_per_point);
    if (found.skipped_bins > 0) {
      line += fmt::format("; bins skipped as all zero or not finite: {}", found.skipped_bins);
    }
    tell(line);
  }

  Path input_;
  Path output_;
  Path plot_;
  std::string test_;
  std::string keep_ = "hits";
  std::optional<i64> window_;
  std::optional<i64> spectra_;
  i64 block_bytes_ = 256 * MiB;
  GaussFitOptions options_;
  Recording recording_;
  Windows windows_;
};

const Registration<GaussFit> registration(
    "gaussfit", "Search each frequency of a spectrogram for bell-shaped pulses",
    "voxpace gaussfit drift.fil --sigma 3.5 -o hits.csv --plot hits.png");

}  // namespace
}  // namespace voxpace::cli

#include "bench/bench.hpp"

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"

namespace voxpace::cli {
namespace {

std::string verdict(const bench::Case& which, const bench::Measurement& measured) {
  if (which.target_ratio == 0 && which.target_ms == 0) return "none";
  const bool is_ratio = which.target_ratio > 0;
  const bool is_met = measured.ms <= (is_ratio ? which.target_ratio * measured.floor_ms : which.target_ms);
  const std::string target =
      is_ratio ? fmt::format("{:g}x", which.target_ratio) : fmt::format("{:g} ms", which.target_ms);
  return is_met ? target : target + ", missed";
}

class Bench final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.optional("CASE", &prefixes_, "Names of cases, or their beginnings; by default all");
    arguments.optional("--list", &list_, "Only list the cases for this device");
    arguments.optional("--json", &json_, "Print JSON");
  }

  void run(const Context& context) override {
    const DeviceInfo& device = context.device();
    const std::vector<bench::Case> cases = bench::select_cases(device, prefixes_);
    if (list_) {
      for (const bench::Case& which : cases) fmt::print("{}\n", which.name);
      return;
    }
    const double copy_rate = bench::measure_copy_rate(context);
    if (!json_) {
      fmt::print("{} ({}), copy {:.1f} GB/s\n{:<34} {:>9} {:>9} {:>7} {:>9}  {}\n", device.id, device.name,
                 copy_rate * 1e-9, "case", "time ms", "floor ms", "ratio", "launches", "target");
    }
    std::vector<bench::Measurement> measurements;
    for (const bench::Case& which : cases) {
      const auto& measured = measurements.emplace_back(bench::measure(context, which, copy_rate));
      if (json_) continue;
      fmt::print("{:<34} {:>9.3f} {:>9.3f} {:>7.2f} {:>9}  {}\n", which.name, measured.ms, measured.floor_ms,
                 measured.ms / measured.floor_ms, measured.record.launches, verdict(which, measured));
      flush_output();
    }
    if (json_) print_bench_json(device, copy_rate, cases, measurements);
  }

 private:
  std::vector<std::string> prefixes_;
  bool list_ = false;
  bool json_ = false;
};

const Registration<Bench> registration("bench", "Time each case beside its floor, the time to copy its bytes",
                                       "voxpace bench minmax --device cuda");

}  // namespace
}  // namespace voxpace::cli

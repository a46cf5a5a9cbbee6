#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"

namespace voxpace::cli {
namespace {

class Devices final : public Command {
 public:
  void declare(Arguments& arguments) override { arguments.optional("--json", &json_, "Print JSON"); }

  void run(const Context& /*context*/) override {
    json_ ? print_devices_json(devices()) : print_text();
    flush_output();
    for (const std::string& problem : device_problems()) tell(problem);
  }

 private:
  static void print_text() {
    const auto yes_or_no = [](bool answer) { return answer ? "yes" : "no"; };
    fmt::print("{:<10} {:>10}  {:<8} {:<9} {}\n", "id", "memory", "float64", "watchdog", "name");
    for (const DeviceInfo& device : devices()) {
      fmt::print("{:<10} {:>6.1f} GiB  {:<8} {:<9} {}\n", device.id, static_cast<double>(device.memory) / GiB,
                 yes_or_no(device.has_float64), device.watchdog ? yes_or_no(*device.watchdog) : "unknown",
                 device.name);
    }
  }

  bool json_ = false;
};

const Registration<Devices> registration("devices", "List the devices, and say why any kind is missing",
                                         "voxpace devices --json");

}  // namespace
}  // namespace voxpace::cli

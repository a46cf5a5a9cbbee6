#pragma once

#include <chrono>
#include <string_view>

namespace voxpace::cli {

/// Shows long work on standard error if that is a terminal, and wipes itself when the work ends.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { wipe(); }

  void show(std::string_view action, double done);

 private:
  void wipe();

  bool is_running_ = false;
  bool is_visible_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace voxpace::cli

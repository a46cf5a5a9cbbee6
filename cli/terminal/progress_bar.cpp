#include "cli/terminal/progress_bar.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <string>

#include "core/system/console.hpp"

namespace voxpace::cli {

void ProgressBar::show(std::string_view action, double done) {
  constexpr auto first_delay = std::chrono::milliseconds(400);
  constexpr auto interval = std::chrono::milliseconds(100);
  constexpr int width = 40;
  const auto now = std::chrono::steady_clock::now();
  if (done >= 1) {
    wipe();
  } else if (!is_running_) {
    is_running_ = true;
    next_draw_ = now + first_delay;
  } else if (now >= next_draw_) {
    next_draw_ = now + interval;
    is_visible_ = is_terminal(stderr);
    const std::string filled(static_cast<std::size_t>(done * width), '#');
    if (is_visible_) fmt::print(stderr, "\r{} [{:<{}}] {:3.0f}%", action, filled, width, 100 * done);
  }
}

void ProgressBar::wipe() {
  if (is_visible_) std::fputs("\r\x1b[K", stderr);
  is_running_ = is_visible_ = false;
}

}  // namespace voxpace::cli

#include "io/file/progress.hpp"

namespace voxpace::io {

std::function<void(std::string_view, double)>& progress_observer() {
  static std::function<void(std::string_view, double)> observer;
  return observer;
}

void report_progress(std::string_view action, i64 done, i64 total) {
  if (progress_observer())
    progress_observer()(action, static_cast<double>(done) / static_cast<double>(total));
}

}  // namespace voxpace::io

#pragma once

// The table of `segment`.

#include <string>
#include <vector>

#include "voxpace/io/image.hpp"
#include "voxpace/label_stats.hpp"

namespace voxpace::cli {

class ObjectTable {
 public:
  ObjectTable() = default;
  /// From --stats and --unit.
  ObjectTable(const std::vector<std::string>& stats, std::string unit);

  /// A row for each object, with its shape and the statistics of each channel of the frame. `steps` is the
  /// labels' spacing in the unit, or is empty if that is not known.
  Table measure(const Context& context, const View& labels, const io::Image& frame,
                const std::vector<double>& steps) const;

 private:
  void add_shapes(const Context& context, Table& table, const View& labels,
                  const std::vector<double>& steps) const;

  std::vector<Statistic> statistics_;
  std::vector<Statistic> shape_statistics_;
  std::string unit_;
};

}  // namespace voxpace::cli

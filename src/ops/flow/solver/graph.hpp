#pragma once

#include <span>
#include <vector>

#include "runtime/job.hpp"

namespace voxpace::flow_detail {

/// Which segments touch.
class Graph {
 public:
  /// One direction of the border between two segments.
  struct Link {
    i32 to;
    /// The pairs of pixels that face each other across it.
    f32 length;
    /// The index of the other direction.
    i64 reverse;
  };

  /// `rows` is a dense int32 host image of each pixel's segment.
  Graph(Job& job, const View& rows, i64 segments);

  i64 link_count() const { return std::ssize(links_); }
  /// A segment's links have consecutive indices from this one.
  i64 first_link(i64 segment) const { return first_link_[segment]; }
  std::span<const Link> links(i64 segment) const {
    return {links_.data() + first_link_[segment], links_.data() + first_link_[segment + 1]};
  }
  /// The mean number of links that a segment has, rounded up.
  i64 mean_links() const { return link_count() / (std::ssize(first_link_) - 1) + 1; }

 private:
  std::vector<Link> links_;
  std::vector<i64> first_link_;
};

}  // namespace voxpace::flow_detail

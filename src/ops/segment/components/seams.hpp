#pragma once

// Joins the components of blocks that were labelled apart, whether slabs or Dask's chunks. Blocks may have
// any shapes and come in any order. A component of a block goes by its first; see Block::firsts.

#include <array>
#include <vector>

#include "ops/segment/components/block.hpp"

namespace voxpace::components_detail {

/// The ids in the whole array of the components of all its blocks. Both arrays are int64, on the host.
struct Numbering {
  /// Rising.
  Array firsts;
  Array ids;
  i64 count = 0;

  /// The id for each of a block's firsts. Throws ValueError if the block has changed since it was added.
  Array table_for(const View& block_firsts) const;
};

class Seams {
 public:
  /// Of no block.
  Seams() = default;
  /// Of one block, whose samples are these.
  Seams(Job& job, const Rule& rule, const Block& block, const View& samples, double share);

  /// Adds other blocks. A face is kept only until all that it touches has been seen.
  void merge(const Rule& rule, Seams other);
  /// Once every block is there.
  Numbering finish() &&;

  /// The same as host arrays, which can go to another process. They must come back dense and aligned.
  std::vector<Array> to_arrays() const;
  static Seams from_arrays(std::span<const Array> arrays);

 private:
  /// The firsts of two components that touch.
  using Link = std::array<i64, 2>;

  /// A block's first or last samples along an axis, where another block goes on.
  struct Face {
    int axis;
    bool is_upper;
    /// How many samples across the seam it has yet to meet.
    i64 unmet;
    /// In the whole array.
    Section section;
    /// See Block::ids_of.
    Array ids;
    /// The block's.
    Array firsts;
    /// Empty unless values matter.
    Array values;
  };

  /// The samples across the seam that touch a face.
  static Section across(const Rule& rule, const Face& face);
  void link(const Rule& rule, const Face& face, const Face& other);

  std::vector<i64> firsts_;
  std::vector<Link> links_;
  std::vector<Face> faces_;
};

}  // namespace voxpace::components_detail

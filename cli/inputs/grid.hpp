#pragma once

// Pairs the voxels of two files.

#include "cli/command.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {

inline constexpr const char* same_grid_help =
    "Pair the files' voxels index by index, whatever their headers say";

using Point = std::array<double, 3>;

/// Where a voxel lies, given its indices from x, and the reverse.
Point place_of(const io::Affine& affine, const Point& voxel);
Point voxel_at(const io::Affine& affine, const Point& place);

struct ImageFile {
  Path path;
  io::Image image;
};

/// What two images have in common, with the axes in space of both in the order and direction of the first.
/// Their other axes are as they were.
struct Overlap {
  io::Image first;
  io::Image second;
  /// Where it starts along each axis of the first image.
  Dims origin;
};

/// If both files say where they lie, their voxels must be on one lattice, and flips, swaps and offsets are
/// undone. Otherwise the images stay as they are, unless their spacings differ or the order of their axes is
/// in doubt. `same_grid` skips all of this. Throws ValueError.
Overlap overlap_of(const ImageFile& first, const ImageFile& second, bool same_grid);

/// The second image on the grid of the first, which it must cover exactly.
io::Image on_grid_of(const ImageFile& first, const ImageFile& second, bool same_grid);

/// Throws the ValueError for files that cannot be paired, which shows both geometries.
[[noreturn]] void refuse_grids(const ImageFile& first, const ImageFile& second,
                               std::string_view advice = "resample one first");

/// Whether both say where they lie, and their voxels do not coincide.
bool have_other_lattices(const io::Image& first, const io::Image& second);

}  // namespace voxpace::cli

#include "cli/inputs/grid.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>

#include "core/fail.hpp"

namespace voxpace::cli {
namespace {

constexpr int space = 3;
// Headers hold float32, and a quaternion magnifies its rounding.
constexpr double tolerance_in_voxels = 0.05;

/// The axes in space, from x. An image has one element along those that it lacks.
class Lattice {
 public:
  explicit Lattice(const io::Image& image) : data_(image.data), axes_(image.space_axes()) {}

  int rank() const { return axes_.size(); }
  int array_axis(int from_x) const { return static_cast<int>(axes_[from_x]); }
  i64 extent(int from_x) const { return from_x < rank() ? data_.shape()[array_axis(from_x)] : 1; }
  i64 stride(int from_x) const { return from_x < rank() ? data_.strides()[array_axis(from_x)] : 0; }

 private:
  View data_;
  Dims axes_;
};

/// The first voxel if the affine has no inverse.
Point nearest_voxel(const io::Affine& affine, const Point& place) {
  constexpr double farthest = 1e15;
  Point voxel = voxel_at(affine, place);
  for (double& index : voxel) index = std::abs(index) < farthest ? std::round(index) : 0;
  return voxel;
}

/// How the first image's axes lie in the second's lattice.
struct Alignment {
  /// Which axis of the second each is.
  std::array<int, space> axes{0, 1, 2};
  /// A bit for each that runs the other way.
  int flips = 0;
  /// The second's indices of the first's first voxel, which may lie outside it.
  Point start{};

  int direction(int axis) const { return (flips >> axis & 1) != 0 ? -1 : 1; }
};

bool corners_coincide(const Lattice& lattice, const io::Affine& first, const io::Affine& second,
                      const Alignment& alignment) {
  double finest = std::numeric_limits<double>::infinity();
  for (int axis = 0; axis < space; ++axis) {
    const double step = io::step_of(first, axis);
    if (step > 0) finest = std::min(finest, step);
  }
  for (int corner = 0; corner < 1 << space; ++corner) {
    Point in_first{};
    Point in_second = alignment.start;
    for (int axis = 0; axis < space; ++axis) {
      in_first[axis] = (corner >> axis & 1) * static_cast<double>(lattice.extent(axis) - 1);
      in_second[alignment.axes[axis]] += alignment.direction(axis) * in_first[axis];
    }
    const Point a = place_of(first, in_first);
    const Point b = place_of(second, in_second);
    if (!(std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) <= tolerance_in_voxels * finest)) return false;
  }
  return true;
}

std::optional<Alignment> find_alignment(const Lattice& lattice, const io::Affine& first,
                                        const io::Affine& second) {
  Alignment alignment{.start = nearest_voxel(second, place_of(first, {}))};
  do {
    for (alignment.flips = 0; alignment.flips < 1 << space; ++alignment.flips) {
      if (corners_coincide(lattice, first, second, alignment)) return alignment;
    }
  } while (std::ranges::next_permutation(alignment.axes).found);
  return std::nullopt;
}

/// The image with the axes in space of `model`, at `strides` from x, in place of its own.
io::Image with_space_of(const io::Image& model, const io::Image& image, const Dims& strides, i64 shift) {
  const Lattice lattice(model);
  const Lattice own(image);
  io::Image result = image;
  result.axes.clear();
  result.spacing.clear();
  result.affine = model.affine;
  Dims new_shape;
  Dims new_strides;
  const auto add_axis = [&](char letter, i64 extent, i64 stride) {
    result.axes += letter;
    new_shape.push_back(extent);
    new_strides.push_back(stride);
  };
  int next = lattice.rank() - 1;
  int own_left = own.rank();
  for (int axis = 0; axis < image.data.rank(); ++axis) {
    if (!io::is_in_space(image.axes[axis])) {
      add_axis(image.axes[axis], image.data.shape()[axis], image.data.strides()[axis]);
      continue;
    }
    for (--own_left; next >= own_left; --next)
      add_axis(model.axes[lattice.array_axis(next)], lattice.extent(next), strides[next]);
  }
  result.data = image.data.sharing(image.data.with_layout(image.data.dtype(), new_shape, new_strides, shift));
  return result;
}

/// None if the images do not meet.
std::optional<Overlap> cut_to_overlap(const io::Image& first, const io::Image& second,
                                      const Alignment& alignment) {
  const Lattice ours(first);
  const Lattice theirs(second);
  Overlap overlap{.first = first, .second = {}, .origin = Dims::filled(first.data.rank(), 0)};
  Dims strides;
  i64 shift = 0;
  for (int axis = 0; axis < space; ++axis) {
    const int their_axis = alignment.axes[axis];
    const int direction = alignment.direction(axis);
    const auto start = static_cast<i64>(alignment.start[their_axis]);
    // Our index of the first voxel of theirs that we meet along this axis.
    const i64 entry = direction > 0 ? -start : start - (theirs.extent(their_axis) - 1);
    const i64 begin = std::max<i64>(entry, 0);
    const i64 end = std::min(entry + theirs.extent(their_axis), ours.extent(axis));
    if (begin >= end) return std::nullopt;
    strides.push_back(direction * theirs.stride(their_axis));
    shift += (start + direction * begin) * theirs.stride(their_axis);
    if (axis >= ours.rank()) continue;
    overlap.first.data = first.data.sharing(overlap.first.data.sliced(ours.array_axis(axis), begin, end));
    overlap.origin[ours.array_axis(axis)] = begin;
  }
  overlap.second = with_space_of(overlap.first, second, strides, shift);
  return overlap;
}

bool spacings_differ(const io::Image& first, const io::Image& second) {
  const Lattice lattice(first);
  for (int axis = 0; axis < lattice.rank(); ++axis) {
    const char letter = first.axes[lattice.array_axis(axis)];
    const double step = first.step_along(letter);
    const auto steps = static_cast<double>(lattice.extent(axis) - 1);
    if (std::abs(step - second.step_along(letter)) * steps > tolerance_in_voxels * step) return true;
  }
  return false;
}

/// The extents above 1 of the axes that are or may be in space.
std::vector<i64> extents_in_space(const io::Image& image) {
  std::vector<i64> extents;
  for (int axis = 0; axis < image.data.rank(); ++axis) {
    const i64 extent = image.data.shape()[axis];
    if (extent > 1 && (io::is_in_space(image.axes[axis]) || image.axes[axis] == 'Q'))
      extents.push_back(extent);
  }
  return extents;
}

/// Some libraries give a scan's array as (z, y, x) and others as (x, y, z), and only its shape can tell
/// which.
bool fits_both_ways(const io::Image& first, const io::Image& second) {
  std::vector<i64> longer = extents_in_space(first);
  std::vector<i64> shorter = extents_in_space(second);
  if (longer.size() < shorter.size()) std::swap(longer, shorter);
  return shorter.size() > 1 && !std::ranges::search(longer, shorter).empty() &&
         !std::ranges::search(longer, shorter | std::views::reverse).empty();
}

std::string listed(std::span<const double> numbers) {
  std::string text;
  for (const double number : numbers) text += fmt::format("{}{:g}", text.empty() ? "" : ", ", number + 0.0);
  return "(" + text + ")";
}

/// Where x, y and z lead, such as "RAS".
std::string orientation_of(const io::Affine& affine) {
  constexpr std::array<std::string_view, space> ends{"LR", "PA", "IS"};
  std::string letters;
  for (int axis = 0; axis < space; ++axis) {
    const int row = std::ranges::max({0, 1, 2}, {}, [&](int each) { return std::abs(affine[each][axis]); });
    letters += ends[row][affine[row][axis] > 0 ? 1 : 0];
  }
  return letters;
}

std::string geometry_of(const io::Image& image) {
  std::string text = fmt::format("axes {}, shape {}", image.axes, to_string(image.data.shape()));
  if (!image.spacing.empty()) text += ", spacing " + listed(image.spacing);
  if (const auto& affine = image.affine) {
    text += fmt::format(", orientation {}, affine {} {} {}", orientation_of(*affine), listed((*affine)[0]),
                        listed((*affine)[1]), listed((*affine)[2]));
  }
  return text;
}

}  // namespace

Point place_of(const io::Affine& affine, const Point& voxel) {
  Point place{};
  for (int row = 0; row < space; ++row)
    place[row] = std::inner_product(voxel.begin(), voxel.end(), affine[row].begin(), affine[row][space]);
  return place;
}

// By Cramer's rule.
Point voxel_at(const io::Affine& affine, const Point& place) {
  Point voxel{};
  for (int axis = 0; axis < space; ++axis) {
    io::Affine replaced = affine;
    for (int row = 0; row < space; ++row) replaced[row][axis] = place[row] - affine[row][space];
    voxel[axis] = io::determinant(replaced) / io::determinant(affine);
  }
  return voxel;
}

void refuse_grids(const ImageFile& first, const ImageFile& second, std::string_view advice) {
  fail("the two files do not share a grid, so {}. {} has {}. {} has {}", advice, first.path.string(),
       geometry_of(first.image), second.path.string(), geometry_of(second.image));
}

bool have_other_lattices(const io::Image& first, const io::Image& second) {
  return first.affine && second.affine && !find_alignment(Lattice(first), *first.affine, *second.affine);
}

Overlap overlap_of(const ImageFile& first, const ImageFile& second, bool same_grid) {
  const io::Image& a = first.image;
  const io::Image b = same_grid ? second.image : second.image.in_order_of(a.axes);
  Overlap as_stored{a, b, Dims::filled(a.data.rank(), 0)};
  if (same_grid) return as_stored;
  if (a.affine && b.affine) {
    const std::optional<Alignment> alignment = find_alignment(Lattice(a), *a.affine, *b.affine);
    const std::optional<Overlap> overlap = alignment ? cut_to_overlap(a, b, *alignment) : std::nullopt;
    if (!overlap) refuse_grids(first, second);
    return *overlap;
  }
  if (spacings_differ(a, b)) refuse_grids(first, second);
  if ((a.affine || b.affine) && fits_both_ways(a, b)) {
    const auto [placed, bare] = a.affine ? std::pair(&first, &second) : std::pair(&second, &first);
    fail(
        "only {0} has an orientation, and the shape {2} of {1} fits it with x first or with x last. If x is "
        "last, as SimpleITK and voxpace have it, add --same-grid. If it is first, as nibabel has it, save "
        "the transposed array and add --same-grid",
        placed->path.string(), bare->path.string(), to_string(bare->image.data.shape()));
  }
  return as_stored;
}

io::Image on_grid_of(const ImageFile& first, const ImageFile& second, bool same_grid) {
  const Overlap overlap = overlap_of(first, second, same_grid);
  if (overlap.first.data.size() != first.image.data.size() ||
      overlap.second.data.size() != second.image.data.size()) {
    refuse_grids(first, second);
  }
  return overlap.second;
}

}  // namespace voxpace::cli

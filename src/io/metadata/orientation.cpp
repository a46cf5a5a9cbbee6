#include "io/metadata/orientation.hpp"

#include <tiff.h>

#include <numeric>

#include "io/tiff/raw.hpp"

namespace voxpace::io {

int exif_orientation(std::string_view exif) {
  constexpr std::string_view preamble("Exif\0\0", 6);
  if (exif.starts_with(preamble)) exif.remove_prefix(preamble.size());
  const RawTiff tiff(exif);
  return tiff.short_tag(tiff.first_directory(), TIFFTAG_ORIENTATION).value_or(ORIENTATION_TOPLEFT);
}

Image upright(const Image& image, int orientation, int y_axis) {
  if (orientation <= ORIENTATION_TOPLEFT || orientation > ORIENTATION_LEFTBOT) return image;
  const int x_axis = y_axis + 1;
  Dims order = Dims::filled(image.data.rank(), 0);
  std::iota(order.begin(), order.end(), 0);
  if (orientation >= ORIENTATION_LEFTTOP) std::swap(order[y_axis], order[x_axis]);
  Image turned = image.with_axes(order);
  turned.axes = image.axes;
  // In each four, the first stored pixel is shown at the top left, top right, bottom right and bottom left.
  const int corner = (orientation - 1) % 4;
  if (corner == 1 || corner == 2) turned.data = turned.data.sharing(turned.data.flipped(x_axis));
  if (corner >= 2) turned.data = turned.data.sharing(turned.data.flipped(y_axis));
  turned.affine.reset();
  turned.source.has_same_axes = turned.source.has_same_space = false;
  return turned;
}

}  // namespace voxpace::io

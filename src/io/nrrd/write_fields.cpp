// From the model to a header's fields, in the forms that ITK and Slicer open.

#include <algorithm>

#include "io/metadata/note.hpp"
#include "io/metadata/text.hpp"
#include "io/nrrd/header.hpp"

namespace voxpace::io {
namespace {

constexpr int space = 3;

/// Whether a space of two dimensions can hold an image: it is a plane at one height, but for rounding.
bool is_level_plane(const Image& image) {
  if (!image.affine || image.space_axes().size() != 2) return false;
  const Affine& affine = *image.affine;
  constexpr double rounding = 1e-6;
  return std::abs(affine[2][0]) <= rounding * step_of(affine, 0) &&
         std::abs(affine[2][1]) <= rounding * step_of(affine, 1);
}

/// NIfTI fills the places between an image's space and its channels with axes of one element.
Image without_fillers(const Image& image) {
  if (image.axes != "CTZYX" || image.extent_along('T') > 1) return image;
  return image.with_axes(image.extent_along('Z') > 1 ? Dims{0, 2, 3, 4} : Dims{0, 3, 4});
}

/// ITK wants an axis for each dimension of the space, so any plane but a level one becomes a volume of one
/// slice.
Image with_whole_space(const Image& image) {
  const Dims in_space = image.space_axes();
  if (!image.affine || in_space.empty()) return image;
  const int lacking = is_level_plane(image) ? 0 : space - in_space.size();
  Dims order;
  std::string letters;
  for (int axis = 0; axis < image.data.rank(); ++axis) {
    const char letter = image.axes[axis];
    for (int added = 0; axis == in_space.back() && added < lacking; ++added) {
      order.push_back(new_axis);
      letters += "ZY"[added];
    }
    order.push_back(axis);
    letters += lacking > 0 && is_in_space(letter) ? "XY"[std::ranges::find(in_space, axis) - in_space.begin()]
                                                  : letter;
  }
  Image arranged = image.with_axes(order);
  arranged.axes = letters;
  return arranged;
}

int kind_of(const Image& image, int axis) {
  const char letter = image.axes[axis];
  if (is_in_space(letter)) return nrrdKindDomain;
  // ITK and Slicer take any other axis beside a space only as a list. Its label still names it.
  if (letter != 'C' && image.affine) return nrrdKindList;
  if (letter != 'C') return letter == 'T' ? nrrdKindTime : nrrdKindUnknown;
  const i64 channels = image.data.shape()[axis];
  const bool is_last = axis + 1 == image.data.rank();
  if (!is_rgb(image, channels) || (!is_last && image.look.colours != Colours::rgb)) return nrrdKindList;
  if (channels == 4 && image.look.alpha == Alpha::straight) return nrrdKindRGBAColor;
  return channels == 3 ? nrrdKindRGBColor : nrrdKindList;
}

void set_place(Nrrd& fields, const Image& image, const Affine& affine) {
  check_teem(is_level_plane(image) ? nrrdSpaceDimensionSet(&fields, 2)
                                   : nrrdSpaceSet(&fields, nrrdSpaceLeftPosteriorSuperior));
  const auto set_vector = [&](double* vector, int column) {
    constexpr std::array to_lps{-1, -1, 1};
    // Adding 0 turns -0 into 0.
    for (unsigned row = 0; row < fields.spaceDim; ++row)
      vector[row] = to_lps[row] * affine[row][column] + 0.0;
  };
  set_vector(fields.spaceOrigin, space);
  const Dims in_space = image.space_axes();
  for (int column = 0; column < in_space.size(); ++column)
    set_vector(fields.axis[image.data.rank() - 1 - in_space[column]].spaceDirection, column);
}

void set_axes(Nrrd& fields, const Image& image) {
  if (image.affine) set_place(fields, image, *image.affine);
  const bool has_names = image.axes.find_first_not_of('Q') != std::string::npos;
  for (int axis = 0; axis < image.data.rank(); ++axis) {
    NrrdAxisInfo& info = fields.axis[image.data.rank() - 1 - axis];
    const char letter = image.axes[axis];
    info.kind = kind_of(image, axis);
    const bool is_grey_with_alpha = letter == 'C' && info.size == 2 && image.look.alpha == Alpha::straight;
    if (has_names)
      info.label = airStrdup(is_grey_with_alpha ? grey_with_alpha_label : lower_case({&letter, 1}).c_str());
    if (letter == 'T' && image.start_time != 0) info.min = image.start_time;
    const bool has_spacing = is_step(image.step(axis)) && !(image.affine && is_in_space(letter));
    if (has_spacing) info.spacing = image.step(axis);
    // Teem prints the units of all axes or of none.
    const char* unit = letter == 'T' ? "s" : "mm";
    info.units = airStrdup(has_spacing ? unit : "");
  }
}

}  // namespace

NrrdHeader nrrd_header_of(const Image& given) {
  const auto* source = given.source.has_same_axes ? given.source.as<NrrdHeader>() : nullptr;
  const Image image = source ? given : with_whole_space(without_fillers(given));
  NrrdHeader header(image.data);
  Nrrd* fields = header.fields.get();
  if (source) {
    const int about_values =
        NRRD_BASIC_INFO_SAMPLEUNITS_BIT | NRRD_BASIC_INFO_OLDMIN_BIT | NRRD_BASIC_INFO_OLDMAX_BIT;
    check_teem(nrrdAxisInfoCopy(fields, source->fields.get(), nullptr, NRRD_AXIS_INFO_NONE));
    check_teem(nrrdBasicInfoCopy(fields, source->fields.get(),
                                 NRRD_BASIC_INFO_DATA_BIT | NRRD_BASIC_INFO_TYPE_BIT |
                                     (image.source.has_same_quantity ? 0 : about_values)));
    return header;
  }
  set_axes(*fields, image);
  if (!image.value_unit.empty()) fields->sampleUnits = airStrdup(image.value_unit.c_str());
  const std::string note =
      note_on(image, {.affine = is_level_plane(image), .channel_names = true, .white_is_zero = true});
  if (!note.empty()) check_teem(nrrdKeyValueAdd(fields, note_key, note.c_str()));
  return header;
}

}  // namespace voxpace::io

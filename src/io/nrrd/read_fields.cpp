// From a header's fields to the model.

#include <algorithm>
#include <map>

#include "io/formats.hpp"
#include "io/metadata/note.hpp"
#include "io/metadata/text.hpp"
#include "io/nrrd/header.hpp"

namespace voxpace::io {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr int space = 3;

using Vector = std::array<double, space>;

std::string_view text_of(const char* field) { return field == nullptr ? "" : field; }

/// A file that names no unit is taken to be in millimetres and seconds.
double size_of_unit(const char* unit, bool is_time) {
  if (text_of(unit).empty()) return 1;
  return is_time ? seconds_in(unit) : millimetres_in(unit);
}

bool has_direction(const Nrrd& fields, const NrrdAxisInfo& axis) {
  return fields.spaceDim > 0 && std::isfinite(axis.spaceDirection[0]);
}

/// S stands for any axis in space.
char letter_of(const Nrrd& fields, const NrrdAxisInfo& axis) {
  const std::string label = lower_case(text_of(axis.label));
  if (axis.kind == nrrdKindTime || label == "t" || label == "time" || label == "frame" ||
      is_step(seconds_in(text_of(axis.units))))
    return 'T';
  if (has_direction(fields, axis)) return 'S';
  if (label == "q") return 'Q';
  if (label == "c" || label.starts_with("channel")) return 'C';
  const bool is_domain = axis.kind == nrrdKindDomain || axis.kind == nrrdKindSpace;
  if (fields.spaceDim > 0 || (!is_domain && axis.kind != nrrdKindUnknown)) return is_domain ? 'T' : 'C';
  return is_domain || std::isfinite(axis.spacing) ? 'S' : 'Q';
}

/// Fastest first. As in ITK, a fourth axis in space is time.
std::string letters_of(const Nrrd& fields) {
  std::string letters;
  std::string_view unused = "XYZT";
  for (const NrrdAxisInfo& axis : std::span(fields.axis, fields.dim)) {
    letters += letter_of(fields, axis);
    if (letters.back() != 'S') continue;
    letters.back() = unused.empty() ? 'Q' : unused.front();
    if (!unused.empty()) unused.remove_prefix(1);
  }
  return letters;
}

double step_along(const Nrrd& fields, const NrrdAxisInfo& axis, char letter) {
  if (letter == 'C' || letter == 'Q') return no_step;
  if (!has_direction(fields, axis)) return std::abs(axis.spacing) * size_of_unit(axis.units, letter == 'T');
  double squares = 0;
  for (unsigned i = 0; i < fields.spaceDim; ++i) {
    if (axis.spaceDirection[i] != 0)
      squares += std::pow(axis.spaceDirection[i] * size_of_unit(fields.spaceUnits[i], letter == 'T'), 2);
  }
  return std::sqrt(squares);
}

double start_time_of(const Nrrd& fields, const NrrdAxisInfo& axis) {
  const unsigned last = fields.spaceDim - 1;
  const double start = has_direction(fields, axis)
                           ? fields.spaceOrigin[last] * size_of_unit(fields.spaceUnits[last], true)
                           : axis.min * size_of_unit(axis.units, true);
  return std::isfinite(start) ? start : 0;
}

/// What turns each coordinate into right, anterior and superior. As in ITK, a space that is not a patient's
/// is taken for left, posterior and superior.
Vector signs_of(int kind) {
  switch (kind) {
    case nrrdSpaceRightAnteriorSuperior:
    case nrrdSpaceRightAnteriorSuperiorTime: return {1, 1, 1};
    case nrrdSpaceLeftAnteriorSuperior:
    case nrrdSpaceLeftAnteriorSuperiorTime: return {-1, 1, 1};
    default: return {-1, -1, 1};
  }
}

/// Gives a slice its unit normal as the third direction.
void add_normal(Affine& affine) {
  for (int row = 0; row < space; ++row) {
    const auto& next = affine[(row + 1) % space];
    const auto& last = affine[(row + 2) % space];
    affine[row][2] = next[0] * last[1] - last[0] * next[1];
  }
  const double length = step_of(affine, 2);
  for (auto& row : affine) row[2] /= length;
}

/// From the space's directions and origin, or else from the axes' spacings and minima.
std::optional<Affine> affine_of(const Nrrd& fields, std::string_view letters) {
  const int axes = static_cast<int>(std::ranges::count_if(letters, is_in_space));
  if (axes < 2) return std::nullopt;
  const Vector signs = signs_of(fields.space);
  // A space without a name may have time for its last coordinate.
  const bool is_plane_in_time = fields.space == nrrdSpaceUnknown && letters.find('T') != npos &&
                                has_direction(fields, fields.axis[letters.find('T')]);
  const int rows = std::min(space, static_cast<int>(fields.spaceDim) - (is_plane_in_time ? 1 : 0));
  // Spacings alone give no place, unless one of them says that its axis runs backwards.
  const bool is_mirrored = std::ranges::any_of(std::span(fields.axis, fields.dim),
                                               [](const NrrdAxisInfo& axis) { return axis.spacing < 0; });
  Affine affine{};
  for (int column = 0; column < axes; ++column) {
    const NrrdAxisInfo& axis = fields.axis[letters.find("XYZ"[column])];
    for (int row = 0; row < rows; ++row) {
      const double scale = signs[row] * size_of_unit(fields.spaceUnits[row], false);
      affine[row][column] = scale * axis.spaceDirection[row];
      affine[row][space] = std::isfinite(fields.spaceOrigin[row]) ? scale * fields.spaceOrigin[row] : 0;
    }
    if (fields.spaceDim > 0) continue;
    const double scale = signs[column] * size_of_unit(axis.units, false);
    affine[column][column] = scale * axis.spacing;
    affine[column][space] = scale * (axis.min + (axis.center == nrrdCenterNode ? 0 : axis.spacing / 2));
    if (is_mirrored && std::isnan(axis.min)) affine[column][space] = 0;
  }
  if (axes == 2) add_normal(affine);
  for (int i = 0; i < space; ++i) {
    if (!is_step(step_of(affine, i)) || !std::isfinite(affine[i][space])) return std::nullopt;
  }
  return affine;
}

/// Slicer lists a segmentation's layers along an axis with no label.
bool holds_layers(const Nrrd& fields, const NrrdAxisInfo& axis) {
  return axis.kind == nrrdKindList && text_of(axis.label).empty() && letter_of(fields, axis) == 'C';
}

Look look_of(const Nrrd& fields, const NrrdAxisInfo& channels) {
  if (channels.kind == nrrdKindRGBColor) return {Colours::rgb};
  if (channels.kind == nrrdKindRGBAColor) return {Colours::rgb, Alpha::straight};
  if (text_of(channels.label) == grey_with_alpha_label && channels.size == 2)
    return {Colours::grey, Alpha::straight};
  const bool is_named_list = channels.kind == nrrdKindList && !holds_layers(fields, channels);
  const bool is_segmentation =
      std::ranges::any_of(std::span(fields.kvp, 2 * nrrdKeyValueSize(&fields)),
                          [](const char* text) { return text_of(text) == "Segment0_ID"; });
  return {is_named_list || is_segmentation ? Colours::grey : Colours::unstated};
}

/// The header of one layer, with only its own segments. Their keys read "Segment3_Name", and count from 0.
std::shared_ptr<const NrrdHeader> header_of_layer(const NrrdHeader& whole, const View& data, int axis,
                                                  i64 layer) {
  const auto header = std::make_shared<NrrdHeader>(data);
  Nrrd* fields = header->fields.get();
  header->storage->encoding = whole.storage->encoding;
  std::array<int, max_rank> whole_axes{};
  for (int each = 0; each < data.rank(); ++each) whole_axes[each] = each < axis ? each : each + 1;
  check_teem(nrrdAxisInfoCopy(fields, whole.fields.get(), whole_axes.data(), NRRD_AXIS_INFO_NONE));
  check_teem(nrrdBasicInfoCopy(
      fields, whole.fields.get(),
      NRRD_BASIC_INFO_DATA_BIT | NRRD_BASIC_INFO_DIMENSION_BIT | NRRD_BASIC_INFO_KEYVALUEPAIRS_BIT));
  constexpr std::string_view prefix = "Segment";
  std::map<std::string, std::size_t> numbers;
  for (std::size_t i = 0; i < nrrdKeyValueSize(whole.fields.get()); ++i) {
    std::string key = whole.fields->kvp[2 * i];
    const char* value = whole.fields->kvp[2 * i + 1];
    const std::size_t end = key.find('_');
    if (key.starts_with(prefix) && end != npos && key.find_first_not_of("0123456789", prefix.size()) == end) {
      const std::string segment = key.substr(0, end);
      // Before there were layers, each segment had its own.
      const i64 own_layer = number_in<i64>(std::string_view(segment).substr(prefix.size()), 0);
      if (number_in(whole.value(segment + "_Layer"), own_layer) != layer) continue;
      if (key == segment + "_Layer") value = "0";
      key = fmt::format("{}{}{}", prefix, numbers.emplace(segment, numbers.size()).first->second,
                        key.substr(end));
    }
    check_teem(nrrdKeyValueAdd(fields, key.c_str(), value));
  }
  return header;
}

}  // namespace

Image described(Array data, const std::shared_ptr<const NrrdHeader>& header, std::optional<i64> choice) {
  const Nrrd& fields = *header->fields;
  const std::string letters = letters_of(fields);
  Image image{.data = std::move(data),
              .axes = {letters.rbegin(), letters.rend()},
              .affine = affine_of(fields, letters),
              .value_unit = std::string(text_of(fields.sampleUnits)),
              .source = {header}};
  for (std::size_t axis = letters.size(); axis-- > 0;)
    image.spacing.push_back(step_along(fields, fields.axis[axis], letters[axis]));
  if (const std::size_t time = letters.find('T'); time != npos)
    image.start_time = start_time_of(fields, fields.axis[time]);
  const std::size_t channels = letters.find('C');
  if (channels != npos) image.look = look_of(fields, fields.axis[channels]);
  apply_note(image, header->value(note_key));

  if (channels == npos || !holds_layers(fields, fields.axis[channels])) return image;
  const int axis = image.data.rank() - 1 - static_cast<int>(channels);
  const i64 count = image.data.shape()[axis];
  if (choice) {
    const i64 layer = chosen_image(choice, count, "layers");
    image = image.indexed(axis, layer);
    image.source = {header_of_layer(*header, image.data, static_cast<int>(channels), layer)};
  }
  image.source.image_count = count;
  return image;
}

}  // namespace voxpace::io

#include "io/nrrd/header.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "core/fail.hpp"
#include "io/metadata/units.hpp"

namespace voxpace::io {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr int space = 3;
constexpr i64 longest_header = 1 * MiB;
/// Teem quotes a bad field in a buffer of 1024 bytes, unchecked.
constexpr std::size_t longest_field = 500;

using Vector = std::array<double, space>;
using TeemText = std::unique_ptr<char, void (*)(void*)>;

constexpr std::array<std::pair<int, DType>, 11> types{{{nrrdTypeUChar, DType::uint8},
                                                       {nrrdTypeChar, DType::int8},
                                                       {nrrdTypeUShort, DType::uint16},
                                                       {nrrdTypeShort, DType::int16},
                                                       {nrrdTypeUInt, DType::uint32},
                                                       {nrrdTypeInt, DType::int32},
                                                       {nrrdTypeULLong, DType::uint64},
                                                       {nrrdTypeLLong, DType::int64},
                                                       {nrrdTypeFloat, DType::float32},
                                                       {nrrdTypeDouble, DType::float64},
                                                       {nrrdTypeUChar, DType::boolean}}};

/// Teem gives a line of "[nrrd] function: message" per level of its calls, with the cause last.
void check(int status, std::string_view what) {
  if (status == 0) return;
  const TeemText text(biffGetDone(NRRD), std::free);
  std::string_view cause = text ? text.get() : "";
  cause = cause.substr(0, cause.find_last_not_of('\n') + 1);
  cause.remove_prefix(cause.rfind('\n') + 1);
  if (const std::size_t colon = cause.find(": "); colon != npos) cause.remove_prefix(colon + 2);
  fail<FileError>("{}: {}", what, cause);
}

std::string lower_case(std::string_view text) {
  std::string lower;
  for (const char each : text) lower += static_cast<char>(std::tolower(static_cast<u8>(each)));
  return lower;
}

double unit_of(const char* name) { return name == nullptr || *name == '\0' ? 1 : millimetres_in(name); }

bool has_direction(const Nrrd& fields, const NrrdAxisInfo& axis) {
  return fields.spaceDim > 0 && std::isfinite(axis.spaceDirection[0]);
}

/// S stands for any axis in space.
char letter_of(const Nrrd& fields, const NrrdAxisInfo& axis) {
  const std::string label = lower_case(axis.label == nullptr ? "" : axis.label);
  if (axis.kind == nrrdKindTime || label == "t" || label == "time") return 'T';
  if (has_direction(fields, axis)) return 'S';
  const bool is_domain = axis.kind == nrrdKindDomain || axis.kind == nrrdKindSpace;
  if (fields.spaceDim > 0 || (!is_domain && axis.kind != nrrdKindUnknown)) return is_domain ? 'T' : 'C';
  return is_domain || std::isfinite(axis.spacing) ? 'S' : 'Q';
}

double step_of(const Nrrd& fields, const NrrdAxisInfo& axis, bool is_in_space) {
  if (!has_direction(fields, axis)) return std::abs(axis.spacing) * (is_in_space ? unit_of(axis.units) : 1);
  double squares = 0;
  for (unsigned i = 0; i < fields.spaceDim; ++i) {
    if (axis.spaceDirection[i] != 0)
      squares += std::pow(axis.spaceDirection[i] * (is_in_space ? unit_of(fields.spaceUnits[i]) : 1), 2);
  }
  return std::sqrt(squares);
}

/// What turns each coordinate of a space into right, anterior and superior, if the space is a patient's.
std::optional<Vector> signs_of(int kind) {
  switch (kind) {
    case nrrdSpaceRightAnteriorSuperior:
    case nrrdSpaceRightAnteriorSuperiorTime: return Vector{1, 1, 1};
    case nrrdSpaceLeftAnteriorSuperior:
    case nrrdSpaceLeftAnteriorSuperiorTime: return Vector{-1, 1, 1};
    case nrrdSpaceLeftPosteriorSuperior:
    case nrrdSpaceLeftPosteriorSuperiorTime: return Vector{-1, -1, 1};
    default: return std::nullopt;
  }
}

/// `letters` names the axes, fastest first.
std::optional<Affine> affine_of(const Nrrd& fields, std::string_view letters) {
  const std::optional<Vector> signs = signs_of(fields.space);
  if (!signs || letters.find('Y') == npos) return std::nullopt;
  Affine affine{};
  for (int row = 0; row < space; ++row) {
    const double scale = (*signs)[row] * unit_of(fields.spaceUnits[row]);
    if (std::isnan(scale)) return std::nullopt;
    for (int column = 0; column < space; ++column) {
      if (const std::size_t axis = letters.find("XYZ"[column]); axis != npos)
        affine[row][column] = scale * fields.axis[axis].spaceDirection[row];
    }
    affine[row][space] = std::isfinite(fields.spaceOrigin[row]) ? scale * fields.spaceOrigin[row] : 0;
  }
  if (letters.find('Z') != npos) return affine;
  // A slice gets its unit normal as the third direction.
  Vector normal{};
  for (int row = 0; row < space; ++row) {
    const auto& next = affine[(row + 1) % space];
    const auto& last = affine[(row + 2) % space];
    normal[row] = next[0] * last[1] - last[0] * next[1];
  }
  const double length = std::hypot(normal[0], normal[1], normal[2]);
  if (!is_step(length)) return std::nullopt;
  for (int row = 0; row < space; ++row) affine[row][2] = normal[row] / length;
  return affine;
}

int kind_of(const Image& image, int axis) {
  const char letter = image.axes[axis];
  if (letter == 'Q') return nrrdKindUnknown;
  // ITK and Slicer take a time axis beside a space only as a list. Its label still names it.
  if (letter == 'T') return image.affine ? nrrdKindList : nrrdKindTime;
  if (letter != 'C') return nrrdKindDomain;
  const i64 channels = axis + 1 == image.data.rank() ? image.data.shape().back() : 0;
  if (channels == 4 && image.has_alpha) return nrrdKindRGBAColor;
  return channels == 3 ? nrrdKindRGBColor : nrrdKindList;
}

void set_geometry(Nrrd& fields, const Image& image) {
  constexpr Vector to_lps{-1, -1, 1};
  const auto set_vector = [&](double* vector, std::size_t column) {
    // Adding 0 turns -0 into 0.
    for (int row = 0; row < space; ++row) vector[row] = to_lps[row] * (*image.affine)[row][column] + 0.0;
  };
  if (image.affine) {
    check(nrrdSpaceSet(&fields, nrrdSpaceLeftPosteriorSuperior), "cannot write");
    set_vector(fields.spaceOrigin, space);
  }
  const bool has_names = image.axes.find_first_not_of('Q') != npos;
  for (int axis = 0; axis < image.data.rank(); ++axis) {
    NrrdAxisInfo& info = fields.axis[image.data.rank() - 1 - axis];
    info.kind = kind_of(image, axis);
    if (has_names) info.label = airStrdup(lower_case(image.axes.substr(axis, 1)).c_str());
    const std::size_t column = std::string_view("XYZ").find(image.axes[axis]);
    if (image.affine && column != npos) {
      set_vector(info.spaceDirection, column);
    } else if (!image.spacing.empty() && is_step(image.spacing[axis]) && image.axes[axis] != 'C') {
      info.spacing = image.spacing[axis];
    }
  }
}

}  // namespace

DType NrrdHeader::dtype() const {
  const auto* type = std::ranges::find(types, fields->type, &std::pair<int, DType>::first);
  if (type == types.end()) fail<FileError>("its element type 'block' is not supported");
  return type->second;
}

Dims NrrdHeader::shape() const {
  Dims shape;
  for (unsigned axis = fields->dim; axis-- > 0;) shape.push_back(static_cast<i64>(fields->axis[axis].size));
  return shape;
}

std::shared_ptr<NrrdHeader> parse_nrrd_header(std::string_view file) {
  if (!file.starts_with("NRRD000")) fail<FileError>("not a NRRD file");
  auto header = std::make_shared<NrrdHeader>();
  std::string text;
  bool has_ended = false;
  while (!has_ended && header->bytes < std::ssize(file)) {
    std::string_view line = file.substr(header->bytes, longest_header);
    line = line.substr(0, line.find('\n'));
    header->bytes += std::ssize(line) + 1;
    if (header->bytes > longest_header)
      fail<FileError>("its header is longer than the limit of {} bytes", longest_header);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.find_first_of(std::string_view("\0\r", 2)) != npos)
      fail<FileError>("damaged: its header is not text");
    has_ended = line.empty();

    const std::size_t colon = line.find(": ");
    const bool is_field = text.empty() || (!line.starts_with('#') && line.find(":=") >= colon);
    const std::string name(line.substr(0, std::min(colon, longest_field)));
    const int field = colon == npos ? nrrdField_unknown : airEnumVal(nrrdField, name.c_str());
    if (field == nrrdField_data_file) {
      header->data_file = line.substr(std::min(line.find_first_not_of(" \t", colon + 1), line.size()));
      if (header->data_file.starts_with("LIST") || header->data_file.starts_with("SKIPLIST") ||
          (line.find('%') != npos && std::ranges::count(header->data_file, ' ') >= 3)) {
        fail<FileError>("its data is spread over several files: join them first, as with 'unu save'");
      }
    } else if (is_field && line.size() > longest_field) {
      fail<FileError>("a field of its header is longer than the limit of {} bytes", longest_field);
    } else if (!has_ended) {
      text.append(line).push_back('\n');
    }
  }
  if (!has_ended && header->data_file.empty()) fail<FileError>("truncated: the file ends inside its header");

  nrrdStateVerboseIO = 0;
  header->storage->skipData = AIR_TRUE;
  check(nrrdStringRead(header->fields.get(), text.c_str(), header->storage.get()), "not a valid NRRD header");
  return header;
}

void describe(Image& image, const Nrrd& fields) {
  std::string letters;
  std::string_view unused = "XYZ";
  std::vector<double> steps;
  bool has_size = false;
  for (const NrrdAxisInfo& axis : std::span(fields.axis, fields.dim)) {
    char letter = letter_of(fields, axis);
    const bool is_in_space = letter == 'S' && !unused.empty();
    if (letter == 'S') letter = is_in_space ? unused.front() : 'T';
    if (is_in_space) unused.remove_prefix(1);
    letters += letter;
    const double step = step_of(fields, axis, is_in_space);
    steps.push_back(is_step(step) ? step : no_step);
    has_size |= is_in_space && is_step(step);
  }
  image.axes.assign(letters.rbegin(), letters.rend());
  if (has_size) image.spacing.assign(steps.rbegin(), steps.rend());
  image.affine = affine_of(fields, letters);
  image.has_alpha = fields.axis[0].kind == nrrdKindRGBAColor && image.axes.ends_with("XC") &&
                    (fields.type == nrrdTypeUChar || fields.type == nrrdTypeUShort);
}

std::string nrrd_header_of(const Image& image, bool compressed) {
  const Array& data = image.data;
  const NrrdHeader header;
  Nrrd* fields = header.fields.get();
  std::vector<std::size_t> sizes(data.shape().begin(), data.shape().end());
  std::ranges::reverse(sizes);
  const int type = std::ranges::find(types, data.dtype(), &std::pair<int, DType>::second)->first;
  check(nrrdWrap_nva(fields, const_cast<std::byte*>(data.bytes()), type, static_cast<unsigned>(sizes.size()),
                     sizes.data()),
        "cannot write");
  if (image.nrrd && image.nrrd->shape() == data.shape()) {
    const Nrrd* source = image.nrrd->fields.get();
    check(nrrdAxisInfoCopy(fields, source, nullptr, NRRD_AXIS_INFO_NONE), "cannot write");
    check(nrrdBasicInfoCopy(fields, source, NRRD_BASIC_INFO_DATA_BIT | NRRD_BASIC_INFO_TYPE_BIT),
          "cannot write");
  } else {
    set_geometry(*fields, image);
  }

  nrrdStateVerboseIO = 0;
  header.storage->format = nrrdFormatNRRD;
  header.storage->encoding = compressed ? nrrdEncodingGzip : nrrdEncodingRaw;
  header.storage->skipData = AIR_TRUE;
  char* printed = nullptr;
  check(nrrdStringWrite(&printed, fields, header.storage.get()), "cannot write");
  std::string text = TeemText(printed, std::free).get();
  text.resize(text.find_last_not_of('\n') + 1);
  return text + '\n';
}

}  // namespace voxpace::io

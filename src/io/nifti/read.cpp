#include <algorithm>
#include <cmath>

#include "io/file/mapping.hpp"
#include "io/formats.hpp"
#include "io/metadata/note.hpp"
#include "io/nifti/header.hpp"

namespace voxpace::io {
namespace {

/// A file that names no unit is taken to be in millimetres and seconds.
double size_of_unit(int unit) {
  switch (unit) {
    case NIFTI_UNITS_METER: return 1e3;
    case NIFTI_UNITS_MICRON:
    case NIFTI_UNITS_MSEC: return 1e-3;
    case NIFTI_UNITS_USEC: return 1e-6;
    case NIFTI_UNITS_HZ:
    case NIFTI_UNITS_PPM:
    case NIFTI_UNITS_RADS: return no_step;
    default: return 1;
  }
}

/// The sform, or else the qform. Some writers mark a form as set, and leave it zero.
std::optional<Affine> affine_of(const nifti_image& fields) {
  for (const auto& [code, matrix] :
       {std::pair{fields.sform_code, fields.sto_xyz}, std::pair{fields.qform_code, fields.qto_xyz}}) {
    Affine affine{};
    bool is_set = code > 0;
    for (int row = 0; row < NiftiHeader::space; ++row) {
      for (int column = 0; column <= NiftiHeader::space; ++column) {
        affine[row][column] = matrix.m[row][column] * size_of_unit(fields.xyz_units);
        is_set &= std::isfinite(affine[row][column]);
      }
    }
    for (int axis = 0; axis < std::min<i64>(fields.dim[0], NiftiHeader::space); ++axis)
      is_set &= fields.dim[axis + 1] == 1 || is_step(step_of(affine, axis));
    if (is_set) return affine;
  }
  return std::nullopt;
}

double step_along(const NiftiHeader& header, int place) {
  const nifti_image& fields = *header.fields;
  if (place < NiftiHeader::space) return std::abs(fields.pixdim[place + 1]) * size_of_unit(fields.xyz_units);
  if (place != NiftiHeader::time_axis) return no_step;
  // nifti_clib replaces 0, which stands for no step, with 1.
  const double step =
      std::visit([&](const auto& record) -> double { return record.pixdim[place + 1]; }, header.record);
  return std::abs(step) * size_of_unit(fields.time_units);
}

std::string note_in(const NiftiHeader& header) {
  const std::string start = fmt::format("{}=", note_key);
  for (const auto& [code, content] : header.extensions) {
    if (code == NIFTI_ECODE_COMMENT && content.starts_with(start))
      return content.substr(start.size(), content.find('\0') - start.size());
  }
  return "";
}

}  // namespace

Image read_nifti(const Input& input) {
  const std::filesystem::path& path = input.file;
  const std::filesystem::path header_path = nifti_header_name(path);
  Reader file =
      header_path == path ? Reader(path) : about_file(header_path, [&] { return Reader(header_path); });
  const std::shared_ptr<const NiftiHeader> header = read_nifti_header(file);
  const nifti_image& fields = *header->fields;
  const NiftiType& type = header->type();
  Image image{.affine = affine_of(fields), .source = {header}};
  Dims shape;
  for (int place = static_cast<int>(fields.dim[0]) - 1; place >= 0; --place) {
    shape.push_back(fields.dim[place + 1]);
    image.axes += NiftiHeader::letters[place];
    image.spacing.push_back(step_along(*header, place));
  }
  if (is_step(image.step_along('T'))) image.start_time = fields.toffset * size_of_unit(fields.time_units);
  if (type.channels > 1) {
    shape.push_back(type.channels);
    image.axes += 'C';
    image.spacing.push_back(no_step);
    image.look = {Colours::rgb, type.code == DT_RGBA32 ? Alpha::straight : Alpha::none};
  }
  const bool swap_bytes = fields.byteorder != nifti_short_order();
  if (const std::optional<i64> offset = header->pair_offset) {
    if (ending_of(header_path) != ".hdr") fail<FileError>("it is the header of a pair: end its name in .hdr");
    const std::filesystem::path data_path = nifti_partner_name(header_path);
    const auto map = [&] { return MappedFile(data_path).array_at(*offset, type.dtype, shape, swap_bytes); };
    image.data = data_path == path ? map() : about_file(data_path, map);
  } else {
    image.data = file.read_array(type.dtype, shape, swap_bytes);
    file.verify();
  }
  if (header->has_scale()) {
    image.data = header->scaled(image.data);
    image.stored_dtype = type.dtype;
  }
  apply_note(image, note_in(*header));
  return image;
}

}  // namespace voxpace::io

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "io/formats.hpp"
#include "io/metadata/note.hpp"
#include "io/nifti/header.hpp"
#include "storage/atomic_file.hpp"
#include "voxpace/context.hpp"

namespace voxpace::io {
namespace {

constexpr int space = NiftiHeader::space;

using Extensions = std::vector<NiftiExtension>;
/// The rank, and then the extents, fastest first.
using NiftiDims = std::array<i64, NiftiHeader::most_axes + 1>;

/// What a file with this header would store, if reading that gives back every bit of `values`.
std::optional<Array> unscaled(const Array& values, const NiftiHeader& header) {
  const nifti_image& fields = *header.fields;
  if (!header.has_scale() || values.dtype() != DType::float64) return std::nullopt;
  Array stored(header.type().dtype, values.shape());
  visit_dtype(stored.dtype(), [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    std::transform(values.data<const double>(), values.data<const double>() + values.size(), stored.data<T>(),
                   [&](double value) {
                     const double raw = (value - fields.scl_inter) / fields.scl_slope;
                     if (!Limits::is_integer) return static_cast<T>(raw);
                     const double whole = std::round(raw);
                     const bool fits = whole >= static_cast<double>(Limits::min()) &&
                                       whole < std::ldexp(1.0, Limits::digits);
                     return fits ? static_cast<T>(whole) : T{};
                   });
  });
  const Array again = header.scaled(stored);
  if (!std::equal(again.bytes(), again.bytes() + again.nbytes(), values.bytes())) return std::nullopt;
  return stored;
}

const NiftiType& type_for(const Image& image) {
  const i64 last =
      image.axes.ends_with("XC") && image.data.dtype() == DType::uint8 ? image.data.shape().back() : 1;
  const bool is_rgba =
      last == 4 && (image.look.colours == Colours::unstated || image.look.alpha == Alpha::straight);
  return nifti_type(image.data.dtype(), is_rgba || (last == 3 && is_rgb(image, last)) ? last : 1);
}

/// Puts space, time and channels in the places that name them. Any other axis takes the first free place
/// after the faster axes, and a place that is left over gets an axis of one element.
Image in_nifti_order(const Image& image, const NiftiType& type) {
  const int rank = image.data.rank() - (type.channels > 1 ? 1 : 0);
  const std::string_view letters = std::string_view(image.axes).substr(0, rank);
  std::vector<i64> places(NiftiHeader::most_axes + max_rank, new_axis);
  const auto place_of = [&](i64 axis) { return std::ranges::find(places, axis); };
  for (const int place : {NiftiHeader::time_axis, NiftiHeader::channel_axis}) {
    if (const std::size_t axis = letters.find(NiftiHeader::letters[place]); axis != std::string_view::npos)
      places[place] = static_cast<i64>(axis);
  }
  std::ranges::copy(image.space_axes(), places.begin());
  auto faster = places.begin();
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (place_of(axis) == places.end()) *std::find(faster, places.end(), new_axis) = axis;
    if (letters[axis] != 'C') faster = std::max(faster, place_of(axis));
  }
  while (places.back() == new_axis) places.pop_back();
  if (std::ssize(places) > NiftiHeader::most_axes)
    fail<FileError>("NIfTI has no places for the axes {}: write .nrrd or .tif instead", image.axes);

  Dims order(places.begin(), places.end());
  std::ranges::reverse(order);
  if (type.channels > 1) order.push_back(rank);
  Image ordered = image.with_axes(order);
  if (!ordered.data.is_dense()) ordered.data = Context().to_host(ordered.data);
  return ordered;
}

/// A qform can say the same as the sform unless that shears.
void set_forms(nifti_image& fields, const Affine& affine, int code) {
  fields.sform_code = code;
  for (int row = 0; row < space; ++row) std::ranges::copy(affine[row], fields.sto_xyz.m[row]);
  nifti_dmat44_to_quatern(fields.sto_xyz, &fields.quatern_b, &fields.quatern_c, &fields.quatern_d,
                          &fields.qoffset_x, &fields.qoffset_y, &fields.qoffset_z, &fields.dx, &fields.dy,
                          &fields.dz, &fields.qfac);
  constexpr double most_cosine = 1e-5;
  for (int column = 0; column < space; ++column) {
    const int next = (column + 1) % space;
    double product = 0;
    for (const auto& row : affine) product += row[column] * row[next];
    if (!(std::abs(product) < most_cosine * step_of(affine, column) * step_of(affine, next))) return;
  }
  fields.qform_code = code;
}

void set_geometry(nifti_image& fields, const Image& image, const NiftiHeader* source) {
  const std::array steps{&fields.dx, &fields.dy, &fields.dz, &fields.dt, &fields.du, &fields.dv, &fields.dw};
  // Readers complain of a step of 0 in space, even along an axis that the image lacks.
  for (double* step : steps) *step = 1;
  for (int place = 0; place < fields.ndim; ++place) {
    const int axis = static_cast<int>(fields.ndim) - 1 - place;
    const bool is_time = image.axes[axis] == 'T';
    if (is_step(image.step(axis))) {
      *steps.at(place) = image.step(axis);
      is_time ? fields.time_units = NIFTI_UNITS_SEC : fields.xyz_units = NIFTI_UNITS_MM;
    } else if (is_time) {
      *steps.at(place) = 0;
    }
  }
  fields.toffset = image.start_time;
  fields.qfac = 1;
  if (image.affine) {
    // The code names the world, such as MNI's.
    int code = NIFTI_XFORM_SCANNER_ANAT;
    if (source)
      code = source->fields->sform_code > 0 ? source->fields->sform_code : source->fields->qform_code;
    set_forms(fields, *image.affine, code);
  }
  // ITK takes the fifth axis for channels only in a file of vectors.
  if (fields.ndim == NiftiHeader::channel_axis + 1 && image.axes.starts_with('C'))
    fields.intent_code = NIFTI_INTENT_VECTOR;
}

/// Writes a header, marked as that of a single file or of a pair, and its extensions.
template <class Header>
void write_record(Writer& file, Header header, const Extensions& extensions, bool is_pair) {
  constexpr i64 alignment = 16;
  std::string rest(NiftiHeader::flag_bytes, '\0');
  rest[0] = extensions.empty() ? 0 : 1;
  for (const auto& [code, content] : extensions) {
    std::array<i32, 2> start{0, code};
    start[0] = static_cast<i32>(round_up(i64{sizeof(start)} + std::ssize(content), alignment));
    rest.append(reinterpret_cast<const char*>(start.data()), sizeof(start)).append(content);
    rest.append(start[0] - sizeof(start) - content.size(), '\0');
  }
  constexpr bool is_version_2 = std::is_same_v<Header, nifti_2_header>;
  std::copy_n(is_version_2 ? "n+2\0\r\n\x1a\n" : "n+1", sizeof(header.magic), header.magic);
  if (is_pair) header.magic[1] = 'i';
  header.vox_offset = static_cast<decltype(header.vox_offset)>(is_pair ? 0 : sizeof(Header) + rest.size());
  file.write(&header, sizeof(header));
  file.write(rest.data(), std::ssize(rest));
}

/// Writes the header of the file that the image came from. Gives what to store under it.
Array write_header_like(Writer& file, const NiftiHeader& source, const NiftiType& type, const Image& image,
                        bool is_pair) {
  // The values were scaled on reading. The source's type and scale stay if they lose nothing.
  const std::optional<Array> stored = unscaled(image.data, source);
  const auto write_adapted = [&]<class Header>(Header header) {
    if (!stored && (source.has_scale() || header.datatype != type.code)) {
      header.datatype = static_cast<i16>(type.code);
      header.bitpix = static_cast<i16>(8 * type.channels * size_of(type.dtype));
      header.scl_slope = 1;
      header.scl_inter = 0;
    }
    if (!image.source.has_same_quantity) {
      header.cal_min = header.cal_max = 0;
      if (header.intent_code != NIFTI_INTENT_VECTOR) header.intent_code = NIFTI_INTENT_NONE;
    }
    write_record(file, header, source.extensions, is_pair);
  };
  std::visit(write_adapted, source.record);
  return stored.value_or(image.data);
}

/// Whether float32 keeps the origin to a small part of a voxel, as it may not under a microscope.
bool suits_version_1(const Affine& affine) {
  constexpr double most_voxels = 0.05;
  const double finest = std::min(step_of(affine, 0), step_of(affine, 1));
  return std::ranges::all_of(affine, [&](const auto& row) {
    return std::abs(static_cast<f32>(row[space]) - row[space]) <= most_voxels * finest;
  });
}

void write_new_header(Writer& file, const NiftiDims& dims, const NiftiType& type, const Image& image,
                      bool is_pair) {
  NiftiHeader fresh;
  fresh.fields.reset(nifti_make_new_nim(dims.data(), type.code, /*data_fill=*/0));
  if (!fresh.fields) throw std::bad_alloc();
  nifti_image& fields = *fresh.fields;
  fields.ndim = dims[0];
  const auto* source = image.source.as<NiftiHeader>();
  set_geometry(fields, image, source);
  const std::string note =
      note_on(image, {.unknown_steps = true, .channel_names = true, .white_is_zero = true});
  if (!note.empty()) fresh.extensions.push_back({NIFTI_ECODE_COMMENT, fmt::format("{}={}", note_key, note)});

  const auto write = [&]<class Header>(int file_type, int (*convert)(const nifti_image*, Header*)) {
    fields.nifti_type = file_type;
    Header header{};
    if (convert(&fields, &header) != 0) fail<FileError>("its header does not fit the NIfTI format");
    header.pixdim[0] =
        fields.qfac < 0 ? -1 : 1;  // the qform's handedness, which must be valid even with no qform
    write_record(file, header, fresh.extensions, is_pair);
  };
  const bool needs_version_2 =
      (source != nullptr && std::holds_alternative<nifti_2_header>(source->record)) ||
      std::ranges::max(dims) > std::numeric_limits<i16>::max() ||
      (image.affine && !suits_version_1(*image.affine));
  needs_version_2 ? write(NIFTI_FTYPE_NIFTI2_1, nifti_convert_nim2n2hdr)
                  : write(NIFTI_FTYPE_NIFTI1_1, nifti_convert_nim2n1hdr);
}

/// Gives the values to store under it.
Array write_header(Writer& file, const Image& given, bool is_pair) {
  const NiftiType& type = type_for(given);
  const Image image = in_nifti_order(given, type);
  const auto* source = image.source.as<NiftiHeader>();
  if (source && image.source.has_same_axes && type.channels == source->type().channels)
    return write_header_like(file, *source, type, image, is_pair);

  const int rank = image.data.rank() - (type.channels > 1 ? 1 : 0);
  NiftiDims dims{rank, 1, 1, 1, 1, 1, 1, 1};
  std::reverse_copy(image.data.shape().begin(), image.data.shape().begin() + rank, dims.begin() + 1);
  write_new_header(file, dims, type, image, is_pair);
  return image.data;
}

}  // namespace

void check_nifti(DType /*dtype*/, const Dims& shape) {
  if (shape.empty() || shape.size() > NiftiHeader::most_axes || element_count(shape) == 0) {
    fail<FileError>("NIfTI cannot hold shape {}, only 1 to 7 axes that are not empty: write .npy instead",
                    to_string(shape));
  }
}

void write_nifti(const Output& output, const Image& image) {
  const std::string ending = ending_of(output.name);
  const bool is_pair = ending == ".hdr";
  Writer file(output.file, ending.ends_with(".gz"));
  const Array values = write_header(file, image, is_pair);
  if (!is_pair) file.write(values.bytes(), values.nbytes());
  file.close();
  if (!is_pair) return;
  write_atomically(nifti_partner_name(output.name), [&](const std::filesystem::path& temporary) {
    write_bytes(Writer(temporary, /*compressed=*/false), values.bytes(), values.nbytes());
  });
}

}  // namespace voxpace::io

// NIfTI-1 and -2. nifti_clib interprets the header, but we move the bytes: its own reader turns NaN into 0
// and opens files of similar names, and its writer does not report failure.

#include <nifti2_io.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <variant>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "io/formats.hpp"
#include "io/mapping.hpp"
#include "io/stream.hpp"
#include "io/metadata/units.hpp"
#include "storage/atomic_file.hpp"
#include "voxpace/context.hpp"

namespace voxpace::io {

struct NiftiHeader {
  std::unique_ptr<nifti_image, void (*)(nifti_image*)> fields{nullptr, nifti_image_free};
  /// The header as the file had it, in the host's byte order. `fields` forgets some, such as an unused qform.
  std::variant<nifti_1_header, nifti_2_header> record;
  /// What lies between the header and the data.
  Array extensions;
  /// For a pair of .hdr and .img, where the data starts in the second.
  std::optional<i64> pair_offset;
};

namespace {

constexpr int most_axes = 7;
constexpr int spatial_axes = 3;
constexpr i64 extension_flag_bytes = 4;
constexpr std::string_view axis_letters = "XYZTCQQ";  // fastest first

struct TypeCode {
  int code;
  DType dtype;
  int channels = 1;
};

constexpr std::array<TypeCode, 13> type_codes{{{DT_UINT8, DType::uint8},
                                               {DT_INT8, DType::int8},
                                               {DT_UINT16, DType::uint16},
                                               {DT_INT16, DType::int16},
                                               {DT_UINT32, DType::uint32},
                                               {DT_INT32, DType::int32},
                                               {DT_UINT64, DType::uint64},
                                               {DT_INT64, DType::int64},
                                               {DT_FLOAT32, DType::float32},
                                               {DT_FLOAT64, DType::float64},
                                               {DT_UINT8, DType::boolean},
                                               {DT_RGB24, DType::uint8, 3},
                                               {DT_RGBA32, DType::uint8, 4}}};

const TypeCode& type_with_code(int code) {
  for (const TypeCode& type : type_codes) {
    if (type.code == code) return type;
  }
  fail<FileError>("its NIfTI element type {} ({}) is not supported", code, nifti_datatype_string(code));
}

/// Reads the rest of a header whose size field has been read, checks it and has nifti_clib interpret it.
template <class Header>
std::shared_ptr<NiftiHeader> interpret(Reader& file, i32 size_field, int version,
                                       nifti_image* (*convert)(Header, const char*)) {
  Header header{};
  header.sizeof_hdr = size_field;
  file.read(reinterpret_cast<std::byte*>(&header) + sizeof(i32), sizeof(Header) - sizeof(i32), "header");
  Header native = header;
  if (size_field != sizeof(Header)) swap_nifti_header(&native, version);

  // nifti_clib prints its complaints and repairs bad sizes, so catch those first.
  const bool is_pair = native.magic[1] == 'i';
  const std::array magic{'n', is_pair ? 'i' : '+', static_cast<char>('0' + version), '\0'};
  if (!std::equal(magic.begin(), magic.end(), native.magic))
    fail<FileError>("damaged, or Analyze 7.5: its header lacks NIfTI's mark");
  const i64 rank = native.dim[0];
  if (rank < 1 || rank > most_axes || *std::min_element(native.dim + 1, native.dim + 1 + rank) < 1) {
    fail<FileError>("damaged: its header has impossible dimensions");
  }
  element_count(Dims(native.dim + 1, native.dim + 1 + rank));
  type_with_code(native.datatype);
  const auto offset = static_cast<double>(native.vox_offset);
  if (!(offset >= 0 && offset < GiB))
    fail<FileError>("damaged: its data is said to start at byte {}", offset);
  // Some writers leave the offset 0, meaning just after the header and its extension flag.
  const i64 gap = std::max(static_cast<i64>(offset) - i64{sizeof(Header)}, extension_flag_bytes);
  auto kept = std::make_shared<NiftiHeader>();
  kept->record = native;
  if (is_pair) kept->pair_offset = static_cast<i64>(offset);
  kept->extensions =
      file.read_array(DType::uint8, {is_pair ? std::max<i64>(file.bytes_left(), 0) : gap}, false);
  // Extensions in the other byte order would not suit the header that we write.
  if (size_field != sizeof(Header) || kept->extensions.size() < extension_flag_bytes)
    kept->extensions = Array::zeros(DType::uint8, {extension_flag_bytes});
  kept->fields.reset(convert(header, nullptr));
  return kept;
}

std::shared_ptr<NiftiHeader> read_header(Reader& file) {
  i32 size_field = 0;
  file.read(&size_field, sizeof(size_field), "header");
  i32 swapped = size_field;
  nifti_swap_4bytes(1, &swapped);
  const auto has_size = [&](i32 size) { return size_field == size || swapped == size; };

  std::shared_ptr<NiftiHeader> header;
  if (has_size(sizeof(nifti_1_header))) {
    header = interpret(file, size_field, 1, nifti_convert_n1hdr2nim);
  } else if (has_size(sizeof(nifti_2_header))) {
    header = interpret(file, size_field, 2, nifti_convert_n2hdr2nim);
  }
  if (!header || !header->fields) fail<FileError>("not a NIfTI file");
  return header;
}

double millimetres_per_unit(const nifti_image& fields) {
  if (fields.xyz_units == NIFTI_UNITS_METER) return 1000;
  return fields.xyz_units == NIFTI_UNITS_MICRON ? 0.001 : 1;
}

std::optional<Affine> affine_of(const nifti_image& fields) {
  if (fields.sform_code <= 0 && fields.qform_code <= 0) return std::nullopt;
  const nifti_dmat44& matrix = fields.sform_code > 0 ? fields.sto_xyz : fields.qto_xyz;
  Affine affine{};
  for (int row = 0; row < spatial_axes; ++row) {
    for (int column = 0; column <= spatial_axes; ++column) {
      affine[row][column] = matrix.m[row][column] * millimetres_per_unit(fields);
    }
  }
  return affine;
}

bool has_scale(const nifti_image& fields) {
  return type_with_code(fields.datatype).channels == 1 && fields.scl_slope != 0 &&
         (fields.scl_slope != 1 || fields.scl_inter != 0);
}

Array scaled(const Array& stored, const nifti_image& fields) {
  const double slope = fields.scl_slope;
  const double intercept = fields.scl_inter;
  Array values(DType::float64, stored.shape());
  visit_dtype(stored.dtype(), [&]<class T>(T) {
    std::transform(stored.data<const T>(), stored.data<const T>() + stored.size(), values.data<double>(),
                   [&](T value) { return static_cast<double>(value) * slope + intercept; });
  });
  return values;
}

/// What a file with this header would store, if reading that gives back every bit of `values`.
std::optional<Array> unscaled(const Array& values, const nifti_image& fields) {
  if (!has_scale(fields) || values.dtype() != DType::float64) return std::nullopt;
  Array stored(type_with_code(fields.datatype).dtype, values.shape());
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
  const Array again = scaled(stored, fields);
  if (!std::equal(again.bytes(), again.bytes() + again.nbytes(), values.bytes())) return std::nullopt;
  return stored;
}

/// RGB and RGBA pictures keep their channels inside the element type.
const TypeCode& type_for(const Image& image) {
  const i64 last = image.axes.ends_with("XC") ? image.data.shape().back() : 1;
  const i64 channels = image.data.dtype() == DType::uint8 && (last == 3 || last == 4) ? last : 1;
  return *std::ranges::find_if(type_codes, [&](const TypeCode& type) {
    return type.dtype == image.data.dtype() && type.channels == channels;
  });
}

/// NIfTI names axes by their place, so time must be the fourth from the end and channels must precede it.
Image in_nifti_order(const Image& image, const TypeCode& type) {
  const int rank = image.data.rank() - (type.channels > 1 ? 1 : 0);
  const std::string letters = image.axes.substr(0, rank);
  const auto axes_among = [&](std::string_view wanted) {
    std::vector<int> found;
    for (int axis = rank - 1; axis >= 0; --axis) {
      if (wanted.find(letters[axis]) != std::string_view::npos) found.push_back(axis);
    }
    return found;
  };
  constexpr int added = -1;
  std::vector<int> order = axes_among("XYZQ");  // fastest first
  if (std::ssize(order) == rank || order.size() > spatial_axes) return image;
  order.resize(spatial_axes, added);
  for (const int axis : axes_among("T")) order.push_back(axis);
  if (order.size() == spatial_axes) order.push_back(added);
  for (const int axis : axes_among("C")) order.push_back(axis);
  std::ranges::reverse(order);
  if (type.channels > 1) order.push_back(rank);

  Image ordered{.affine = image.affine, .nifti = image.nifti};
  Dims shape;
  Dims strides;
  for (const int axis : order) {
    shape.push_back(axis == added ? 1 : image.data.shape()[axis]);
    strides.push_back(axis == added ? 0 : image.data.strides()[axis]);
    if (!image.spacing.empty()) ordered.spacing.push_back(axis == added ? no_step : image.spacing[axis]);
  }
  check_nifti(type.dtype, shape);
  const View view = image.data.with_layout(image.data.dtype(), shape, strides);
  ordered.data = view.is_dense() ? image.data.sharing(view) : Context().to_host(view);
  return ordered;
}

void set_geometry(nifti_image& fields, const Image& image) {
  if (!image.spacing.empty()) fields.xyz_units = NIFTI_UNITS_MM;
  std::array steps{&fields.dx, &fields.dy, &fields.dz, &fields.dt, &fields.du, &fields.dv, &fields.dw};
  // Readers complain of a step of 0, even along an axis that the image lacks.
  for (int axis = 0; axis < most_axes; ++axis) {
    const bool is_given = axis < fields.ndim && !image.spacing.empty();
    const double step = is_given ? image.spacing.at(fields.ndim - 1 - axis) : no_step;
    *steps.at(axis) = fields.pixdim[axis + 1] = std::isnan(step) ? 1 : step;
  }
  if (!image.affine) return;
  fields.sform_code = NIFTI_XFORM_ALIGNED_ANAT;
  for (int row = 0; row < spatial_axes; ++row)
    std::copy_n((*image.affine)[row].begin(), 4, fields.sto_xyz.m[row]);
}

/// Writes a header, marked as that of a single file or of a pair, and what follows it.
template <class Header>
void write_record(Writer& file, Header header, const View& extensions, bool is_pair) {
  constexpr bool is_version_2 = std::is_same_v<Header, nifti_2_header>;
  std::copy_n(is_version_2 ? "n+2\0\r\n\x1a\n" : "n+1", sizeof(header.magic), header.magic);
  if (is_pair) header.magic[1] = 'i';
  header.vox_offset =
      static_cast<decltype(header.vox_offset)>(is_pair ? 0 : sizeof(Header) + extensions.size());
  file.write(&header, sizeof(header));
  file.write(extensions.bytes(), extensions.size());
}

template <class Header>
void write_header(Writer& file, nifti_image fields, int (*convert)(const nifti_image*, Header*),
                  bool is_pair) {
  fields.nifti_type = std::is_same_v<Header, nifti_2_header> ? NIFTI_FTYPE_NIFTI2_1 : NIFTI_FTYPE_NIFTI1_1;
  Header header{};
  if (convert(&fields, &header) != 0) fail<FileError>("its header does not fit the NIfTI format");
  header.pixdim[0] = 1;  // the qform's handedness, which must be valid even with no qform
  write_record(file, header, Array::zeros(DType::uint8, {extension_flag_bytes}), is_pair);
}

/// Writes the header of the file that values came from, or that lies on the same grid. Gives what to store.
Array write_header_like(Writer& file, const NiftiHeader& source, const TypeCode& type, const Array& values,
                        bool is_pair) {
  // The values were scaled on reading. The source's type and scale stay if they lose nothing.
  const std::optional<Array> stored = unscaled(values, *source.fields);
  const auto write_adapted = [&]<class Header>(Header header) {
    if (!stored && (has_scale(*source.fields) || header.datatype != type.code)) {
      header.datatype = static_cast<i16>(type.code);
      header.bitpix = static_cast<i16>(8 * type.channels * size_of(type.dtype));
      header.scl_slope = 1;
      header.scl_inter = 0;
    }
    write_record(file, header, source.extensions, is_pair);
  };
  std::visit(write_adapted, source.record);
  return stored.value_or(values);
}

/// Gives the values to store under it.
Array write_header_of(Writer& file, const Image& given, bool is_pair) {
  const TypeCode& type = type_for(given);
  const Image image = in_nifti_order(given, type);
  const int rank = image.data.rank() - (type.channels > 1 ? 1 : 0);
  std::array<i64, most_axes + 1> dims{rank, 1, 1, 1, 1, 1, 1, 1};
  std::reverse_copy(image.data.shape().begin(), image.data.shape().begin() + rank, dims.begin() + 1);
  if (image.nifti && std::equal(dims.begin(), dims.begin() + rank + 1, image.nifti->fields->dim))
    return write_header_like(file, *image.nifti, type, image.data, is_pair);

  NiftiHeader fresh;
  fresh.fields.reset(nifti_make_new_nim(dims.data(), type.code, /*data_fill=*/0));
  if (!fresh.fields) throw std::bad_alloc();
  nifti_image fields = *fresh.fields;
  fields.ndim = rank;
  set_geometry(fields, image);
  const bool needs_version_2 = (image.nifti && std::holds_alternative<nifti_2_header>(image.nifti->record)) ||
                               *std::max_element(dims.begin(), dims.end()) > std::numeric_limits<i16>::max();
  if (needs_version_2) {
    write_header(file, fields, nifti_convert_nim2n2hdr, is_pair);
  } else {
    write_header(file, fields, nifti_convert_nim2n1hdr, is_pair);
  }
  return image.data;
}

}  // namespace

std::filesystem::path nifti_partner_name(std::filesystem::path path) {
  const bool is_header = ending_of(path) == ".hdr";
  const bool is_upper = std::isupper(static_cast<u8>(path.native().back())) != 0;
  if (is_header) return path.replace_extension(is_upper ? ".IMG" : ".img");
  return path.replace_extension(is_upper ? ".HDR" : ".hdr");
}

std::filesystem::path nifti_header_name(const std::filesystem::path& path) {
  return ending_of(path) == ".img" ? nifti_partner_name(path) : path;
}

Image read_nifti(const std::filesystem::path& path) {
  const std::filesystem::path header_path = nifti_header_name(path);
  Reader file =
      header_path == path ? Reader(path) : about_file(header_path, [&] { return Reader(header_path); });
  Image image{.nifti = read_header(file)};
  const nifti_image& fields = *image.nifti->fields;
  const TypeCode& type = type_with_code(fields.datatype);
  Dims shape;
  for (i64 axis = fields.dim[0] - 1; axis >= 0; --axis) {
    shape.push_back(fields.dim[axis + 1]);
    image.axes += axis_letters[axis];
    image.spacing.push_back(std::abs(fields.pixdim[axis + 1]) *
                            (axis < spatial_axes ? millimetres_per_unit(fields) : 1));
  }
  if (type.channels > 1) {
    shape.push_back(type.channels);
    image.axes += 'C';
    image.spacing.push_back(1);
    image.has_alpha = type.code == DT_RGBA32;
  }
  image.affine = affine_of(fields);
  const bool swap_bytes = fields.byteorder != nifti_short_order();
  if (const std::optional<i64> offset = image.nifti->pair_offset) {
    if (ending_of(header_path) != ".hdr") fail<FileError>("it is the header of a pair: end its name in .hdr");
    const std::filesystem::path data_path = nifti_partner_name(header_path);
    const auto map = [&] { return MappedFile(data_path).array_at(*offset, type.dtype, shape, swap_bytes); };
    image.data = data_path == path ? map() : about_file(data_path, map);
  } else {
    image.data = file.read_array(type.dtype, shape, swap_bytes);
    file.verify();
  }
  if (has_scale(fields)) {
    image.data = scaled(image.data, fields);
    image.unscaled_dtype = type.dtype;
  }
  return image;
}

void check_nifti(DType /*dtype*/, const Dims& shape) {
  if (shape.empty() || shape.size() > most_axes || element_count(shape) == 0) {
    fail<FileError>("NIfTI cannot hold shape {}, only 1 to 7 axes that are not empty: write .npy instead",
                    to_string(shape));
  }
}

void write_nifti(const Output& output, const Image& image) {
  const std::string ending = ending_of(output.name);
  const bool is_pair = ending == ".hdr";
  Writer file(output.file, ending.ends_with(".gz"));
  const Array values = write_header_of(file, image, is_pair);
  if (!is_pair) file.write(values.bytes(), values.nbytes());
  file.close();
  if (!is_pair) return;
  write_atomically(nifti_partner_name(output.name), [&](const std::filesystem::path& temporary) {
    write_bytes(Writer(temporary, /*compressed=*/false), values.bytes(), values.nbytes());
  });
}

}  // namespace voxpace::io

#include "io/nifti/header.hpp"

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::io {
namespace {

constexpr NiftiType types[]{
    {DT_UINT8, DType::uint8},     {DT_INT8, DType::int8},      {DT_UINT16, DType::uint16},
    {DT_INT16, DType::int16},     {DT_UINT32, DType::uint32},  {DT_INT32, DType::int32},
    {DT_UINT64, DType::uint64},   {DT_INT64, DType::int64},    {DT_FLOAT32, DType::float32},
    {DT_FLOAT64, DType::float64}, {DT_RGB24, DType::uint8, 3}, {DT_RGBA32, DType::uint8, 4}};

/// Each starts with its size and its code. What follows the last is padding.
std::vector<NiftiExtension> extensions_in(std::string_view bytes, bool is_swapped, bool is_pair) {
  std::vector<NiftiExtension> extensions;
  if (std::ssize(bytes) < NiftiHeader::flag_bytes || bytes[0] == 0) return extensions;
  bytes.remove_prefix(NiftiHeader::flag_bytes);
  for (std::array<i32, 2> start{}; bytes.size() >= sizeof(start); bytes.remove_prefix(start[0])) {
    std::memcpy(start.data(), bytes.data(), sizeof(start));
    if (is_swapped) nifti_swap_4bytes(start.size(), start.data());
    if (is_pair && start[0] > std::ssize(bytes)) fail<FileError>("incomplete: it ends within an extension");
    if (start[0] < i64{sizeof(start)} || start[0] > std::ssize(bytes)) break;
    extensions.push_back({start[1], std::string(bytes.substr(sizeof(start), start[0] - sizeof(start)))});
  }
  return extensions;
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
  if (rank < 1 || rank > NiftiHeader::most_axes ||
      *std::min_element(native.dim + 1, native.dim + 1 + rank) < 1) {
    fail<FileError>("damaged: its header has impossible dimensions");
  }
  element_count(Dims(native.dim + 1, native.dim + 1 + rank));
  nifti_type(native.datatype);
  const auto offset = static_cast<double>(native.vox_offset);
  if (!(offset >= 0 && offset < GiB))
    fail<FileError>("damaged: its data is said to start at byte {}", offset);
  // Some writers leave the offset 0, meaning just after the header and its extension flag.
  const i64 gap = std::max(static_cast<i64>(offset) - i64{sizeof(Header)}, NiftiHeader::flag_bytes);
  auto kept = std::make_shared<NiftiHeader>();
  kept->record = native;
  if (is_pair) kept->pair_offset = static_cast<i64>(offset);
  const Array rest =
      file.read_array(DType::uint8, {is_pair ? std::max<i64>(file.bytes_left(), 0) : gap}, false);
  kept->extensions = extensions_in({rest.data<const char>(), static_cast<std::size_t>(rest.size())},
                                   /*is_swapped=*/size_field != sizeof(Header), is_pair);
  kept->fields.reset(convert(header, nullptr));
  return kept;
}

}  // namespace

const NiftiType& nifti_type(int code) {
  const NiftiType* type = std::ranges::find(types, code, &NiftiType::code);
  if (type != std::end(types)) return *type;
  fail<FileError>("its NIfTI element type {} ({}) is not supported", code, nifti_datatype_string(code));
}

const NiftiType& nifti_type(DType dtype, i64 channels) {
  return *std::ranges::find_if(
      types, [&](const NiftiType& type) { return type.dtype == dtype && type.channels == channels; });
}

bool NiftiHeader::has_scale() const {
  return type().channels == 1 && fields->scl_slope != 0 && (fields->scl_slope != 1 || fields->scl_inter != 0);
}

Array NiftiHeader::scaled(const View& stored) const {
  const double slope = fields->scl_slope;
  const double intercept = fields->scl_inter;
  Array values(DType::float64, stored.shape());
  visit_dtype(stored.dtype(), [&]<class T>(T) {
    std::transform(stored.data<const T>(), stored.data<const T>() + stored.size(), values.data<double>(),
                   [&](T value) { return static_cast<double>(value) * slope + intercept; });
  });
  return values;
}

std::shared_ptr<const NiftiHeader> read_nifti_header(Reader& file) {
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

}  // namespace voxpace::io

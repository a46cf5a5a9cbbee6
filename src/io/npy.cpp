// NumPy's .npy: a magic string, a version, a Python dict literal, then the data.

#include <algorithm>
#include <bit>
#include <charconv>

#include "core/fail.hpp"
#include "io/file/stream.hpp"
#include "io/formats.hpp"
#include "io/metadata/calibration.hpp"
#include "io/metadata/text.hpp"

namespace voxpace::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr i64 longest_header = 1 * MiB;
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// The type's code without its byte order, such as "f4".
std::string code_of(DType dtype) {
  if (dtype == DType::boolean) return "b1";
  return fmt::format("{}{}", name_of(dtype).front(), size_of(dtype));
}

DType dtype_with_code(std::string_view code) {
  for (int each = 0; each <= static_cast<int>(DType::float64); ++each) {
    if (code_of(static_cast<DType>(each)) == code) return static_cast<DType>(each);
  }
  fail<FileError>(
      "its element type '{}' is not supported: save it as bool, an integer or a float of up to 64 bits",
      code);
}

/// The rest of the header from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail<FileError>("damaged: its header has no '{}'", key);
  return trimmed(header.substr(colon + 1));
}

std::string_view parse_descr(std::string_view text) {
  const std::size_t end = text.empty() ? std::string_view::npos : text.find(text.front(), 1);
  if (text.starts_with('[')) fail<FileError>("it holds records: save one field as a plain array");
  if (end == std::string_view::npos || end < 2 || text.find_first_of("<>|=") != 1)
    fail<FileError>("damaged: its header has no element type");
  return text.substr(1, end - 1);
}

bool parse_order(std::string_view text) {
  if (!text.starts_with("True") && !text.starts_with("False"))
    fail<FileError>("damaged: its fortran_order is neither True nor False");
  return text.starts_with("True");
}

Dims parse_shape(std::string_view text) {
  Dims shape;
  if (!text.starts_with('(')) fail<FileError>("damaged: its header has no shape");
  for (text = trimmed(text.substr(1)); !text.starts_with(')');) {
    i64 extent = 0;
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), extent);
    if (error != std::errc() || extent < 0) fail<FileError>("damaged: its shape is not a tuple of sizes");
    shape.push_back(extent);
    text.remove_prefix(static_cast<std::size_t>(rest - text.data()));
    text.remove_prefix(std::min(text.find_first_not_of("L, "), text.size()));  // Python 2 wrote 3L
  }
  return shape;
}

std::string read_header(Reader& file) {
  std::array<char, magic.size() + 2> start{};
  file.read(start.data(), std::ssize(start), "header");
  if (std::string_view(start.data(), magic.size()) != magic) fail<FileError>("not a .npy file");
  const int version = static_cast<u8>(start[magic.size()]);
  if (version < 1 || version > 3) fail<FileError>(".npy version {} is not known", version);

  std::array<u8, 4> digits{};
  file.read(digits.data(), version == 1 ? 2 : 4, "header");
  const i64 length = digits[0] | digits[1] << 8 | digits[2] << 16 | i64{digits[3]} << 24;
  if (length > longest_header) fail<FileError>("damaged: its header claims to be {} bytes long", length);
  std::string header(static_cast<std::size_t>(length), '\0');
  file.read(header.data(), length, "header");
  return header;
}

}  // namespace

Image read_npy(const Input& input) {
  Reader file(input.file);
  const std::string header = read_header(file);
  const std::string_view descr = parse_descr(value_of(header, "descr"));
  const bool is_half = descr.substr(1) == "f2";
  const DType dtype = is_half ? DType::uint16 : dtype_with_code(descr.substr(1));
  const bool swap_bytes = (descr[0] == '<' || descr[0] == '>') && descr[0] != native_order;
  const bool is_fortran = parse_order(value_of(header, "fortran_order"));
  Dims shape = parse_shape(value_of(header, "shape"));

  if (is_fortran) std::reverse(shape.begin(), shape.end());
  Array data = file.read_array(dtype, shape, swap_bytes);
  if (is_half) data = widened_halves(data);
  if (is_fortran) {
    Dims reversed;
    for (int axis = shape.size() - 1; axis >= 0; --axis) reversed.push_back(axis);
    data = data.sharing(data.transposed(reversed));
  }
  return {.data = data, .axes = std::string(static_cast<std::size_t>(shape.size()), 'Q')};
}

void write_npy(const Output& output, const Image& image) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t preamble_bytes = magic.size() + 4;
  const Array& data = image.data;
  std::string extents;
  for (const i64 extent : data.shape()) extents += fmt::format("{}, ", extent);
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                  size_of(data.dtype()) == 1 ? '|' : native_order, code_of(data.dtype()), extents);
  header.append(alignment - 1 - (preamble_bytes + header.size()) % alignment, ' ').push_back('\n');
  const std::array<u8, 4> version_and_length{1, 0, static_cast<u8>(header.size()),
                                             static_cast<u8>(header.size() >> 8)};

  Writer file(output.file, /*compressed=*/false);
  file.write(magic.data(), std::ssize(magic));
  file.write(version_and_length.data(), std::ssize(version_and_length));
  file.write(header.data(), std::ssize(header));
  file.write(data.bytes(), data.nbytes());
  file.close();
}

}  // namespace voxpace::io

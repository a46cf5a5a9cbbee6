// "PIEH", the width and the height as int32, then the vectors. All are little-endian.

#include "voxpace/io/flo.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "io/file/mapping.hpp"
#include "io/file/stream.hpp"
#include "io/formats.hpp"
#include "storage/atomic_file.hpp"
#include "voxpace/context.hpp"

namespace voxpace::io {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Header {
  std::array<char, 4> magic{'P', 'I', 'E', 'H'};
  i32 width = 0;
  i32 height = 0;
};

constexpr f32 largest_known = 1e9;
constexpr f32 unknown = 1e10;

void replace_unknown_vectors(const View& field, f32 replacement) {
  for (f32* vector = field.data<f32>(); vector != field.data<f32>() + field.size(); vector += 2) {
    const bool is_known = std::abs(vector[0]) <= largest_known && std::abs(vector[1]) <= largest_known;
    if (!is_known) vector[0] = vector[1] = replacement;
  }
}

}  // namespace

Array read_flo(const std::filesystem::path& path) {
  return about_file(path, [&] {
    Reader file(path);
    Header header;
    file.read(&header, sizeof header, "header");
    if (header.magic != Header().magic) fail<FileError>("not a .flo file");
    if (header.width < 1 || header.height < 1)
      fail<FileError>("damaged: its header claims {} by {} pixels", header.width, header.height);
    Array field =
        writable(file.read_array(DType::float32, {header.height, header.width, 2}, /*swap_bytes=*/false));
    file.verify();
    replace_unknown_vectors(field, std::numeric_limits<f32>::quiet_NaN());
    return field;
  });
}

void write_flo(const std::filesystem::path& path, const View& field) {
  const Dims& shape = field.shape();
  if (field.dtype() != DType::float32 || field.rank() != 3 || shape[2] != 2 || field.size() == 0 ||
      std::max(shape[0], shape[1]) > std::numeric_limits<i32>::max()) {
    fail<FileError>("{}: .flo holds float32 [y, x, 2], not {} of shape {}", path.string(),
                    name_of(field.dtype()), to_string(shape));
  }
  const Header header{.width = static_cast<i32>(shape[1]), .height = static_cast<i32>(shape[0])};
  const Array marked = Context().to_host(field);
  replace_unknown_vectors(marked, unknown);
  write_atomically(path, {std::as_bytes(std::span(&header, 1)), std::as_bytes(marked.elements<f32>())});
}

}  // namespace voxpace::io

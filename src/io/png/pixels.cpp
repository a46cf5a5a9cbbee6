#include <png.h>

#include <algorithm>
#include <bit>
#include <csetjmp>
#include <exception>
#include <functional>

#include "core/fail.hpp"
#include "core/function_ref.hpp"
#include "core/shape.hpp"
#include "io/file/packed_rows.hpp"
#include "io/file/progress.hpp"
#include "io/file/stream.hpp"
#include "io/formats.hpp"
#include "io/png/chunks.hpp"

namespace voxpace::io {
namespace {

constexpr bool is_little_endian = std::endian::native == std::endian::little;
/// To libpng, all chunks but those that the pixels need.
constexpr int every_chunk = -1;

/// libpng's two structs. It reports errors by longjmp, which `run` turns into exceptions.
class Codec {
 public:
  explicit Codec(Reader& file)
      : png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)), reader_(&file) {
    png_set_read_fn(png_, this, transfer);
  }
  explicit Codec(Writer& file)
      : png_(png_create_write_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)), writer_(&file) {
    png_set_write_fn(png_, this, transfer, [](png_structp) {});
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() {
    reader_ != nullptr ? png_destroy_read_struct(&png_, &info_, nullptr)
                       : png_destroy_write_struct(&png_, &info_);
  }

  /// `calls` must hold no object with a destructor.
  void run(FunctionRef<void(png_structp, png_infop)> calls) {
    if (info_ == nullptr) throw std::bad_alloc();
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    if (setjmp(png_jmpbuf(png_)) != 0) std::rethrow_exception(failure_);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    calls(png_, info_);
  }

 private:
  static void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  static void on_error(png_structp png, png_const_charp message) {
    auto& codec = *static_cast<Codec*>(png_get_error_ptr(png));
    if (!codec.failure_)
      codec.failure_ = std::make_exception_ptr(FileError(std::string("not a valid PNG: ") + message));
    png_longjmp(png, 1);
  }

  static void transfer(png_structp png, png_bytep bytes, std::size_t count) {
    auto& codec = *static_cast<Codec*>(png_get_io_ptr(png));
    try {
      const auto size = static_cast<i64>(count);
      codec.reader_ != nullptr ? codec.reader_->read(bytes, size, "picture")
                               : codec.writer_->write(bytes, size);
    } catch (...) {
      codec.failure_ = std::current_exception();
    }
    if (codec.failure_) png_error(png, "");
  }

  png_structp png_;
  png_infop info_ = png_create_info_struct(png_);
  Reader* reader_ = nullptr;
  Writer* writer_ = nullptr;
  std::exception_ptr failure_;
};

template <class Byte>
Byte* row_of(const View& pixels, i64 y) {
  return pixels.data<Byte>() + y * pixels.strides()[0];
}

void read_palette(png_structp png, png_infop info, Image& image) {
  png_colorp colours = nullptr;
  png_bytep alphas = nullptr;
  int count = 0;
  int alpha_count = 0;
  png_get_PLTE(png, info, &colours, &count);
  png_get_tRNS(png, info, &alphas, &alpha_count, nullptr);
  for (int i = 0; i < count; ++i) {
    image.look.palette.push_back(
        {colours[i].red, colours[i].green, colours[i].blue, i < alpha_count ? alphas[i] : u8{255}});
  }
  const auto indices = image.data.elements<const u8>();
  if (*std::max_element(indices.begin(), indices.end()) >= count)
    fail<FileError>("damaged: a pixel is not in its palette");
}

void read_transparent_colour(png_structp png, png_infop info, Image& image) {
  png_color_16p key = nullptr;
  if (png_get_tRNS(png, info, nullptr, nullptr, &key) == 0) return;
  image.look.transparent_colour =
      image.data.rank() == 3 ? std::vector{key->red, key->green, key->blue} : std::vector{key->gray};
}

void read_chunks(png_structp png, png_infop info, PngChunks& chunks) {
  png_unknown_chunkp first = nullptr;
  const int count = png_get_unknown_chunks(png, info, &first);
  for (const png_unknown_chunk& chunk : std::span(first, count))
    chunks.push_back({{chunk.name, chunk.name + 4}, {chunk.data, chunk.data + chunk.size}});
}

/// Stores each row as its difference from the one above. Choosing among PNG's filters, as libpng does, costs
/// far more time than it saves space.
void write_rows(DeflateStream& stream, const View& pixels, i64 bits) {
  const i64 rows = pixels.shape()[0];
  const i64 batch_bytes = deflate_batch_bytes();
  std::vector<u8> above;
  std::vector<u8> filtered;
  for (i64 y = 0; y < rows; ++y) {
    const ByteView values(row_of<const u8>(pixels, y), pixels.nbytes() / rows);
    std::vector<u8> row = packed_rows(values, pixels.shape()[1], bits, is_little_endian);
    above.resize(row.size());
    filtered.push_back(PNG_FILTER_VALUE_UP);
    filtered.resize(filtered.size() + row.size());
    std::ranges::transform(row, above, filtered.end() - std::ssize(row), std::minus());
    above = std::move(row);
    if (y + 1 < rows && std::ssize(filtered) < batch_bytes) continue;
    // Whole pieces, so that the file does not depend on the number of threads.
    const i64 ready = std::ssize(filtered) - (y + 1 < rows ? std::ssize(filtered) % deflate_piece_bytes : 0);
    stream.write(ByteView(filtered).first(ready));
    filtered.erase(filtered.begin(), filtered.begin() + ready);
    report_progress("writing", y + 1, rows);
  }
}

}  // namespace

Image read_png(const Input& input) {
  Reader file(input.file);
  Codec codec(file);
  Dims shape;
  int bits = 0;
  int colour_type = 0;
  codec.run([&](png_structp png, png_infop info) {
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_IF_SAFE, nullptr, every_chunk);
    png_read_info(png, info);
    shape = {png_get_image_height(png, info), png_get_image_width(png, info)};
    if (png_get_channels(png, info) > 1) shape.push_back(png_get_channels(png, info));
    bits = png_get_bit_depth(png, info);
    colour_type = png_get_color_type(png, info);
    file.require_room_for_deflated(checked_product(shape[0], static_cast<i64>(png_get_rowbytes(png, info))));
  });

  Image image{.data = Array(bits == 16 ? DType::uint16 : DType::uint8, shape),
              .axes = shape.size() == 3 ? "YXC" : "YX",
              .look = {.colours = (colour_type & PNG_COLOR_MASK_COLOR) != 0 ? Colours::rgb : Colours::grey,
                       .alpha = (colour_type & PNG_COLOR_MASK_ALPHA) != 0 ? Alpha::straight : Alpha::none,
                       .packed_bits = bits < 8 ? bits : 0}};
  PngChunks chunks;
  codec.run([&](png_structp png, png_infop info) {
    png_set_packing(png);  // values of 1 to 4 bits get a byte each, unscaled
    if (is_little_endian) png_set_swap(png);
    const i64 steps = png_set_interlace_handling(png) * shape[0];
    for (i64 step = 0; step < steps; ++step) {
      png_read_row(png, row_of<png_byte>(image.data, step % shape[0]), nullptr);
      report_progress("reading", step + 1, steps);
    }
    png_read_end(png, info);
    read_chunks(png, info, chunks);
    (colour_type == PNG_COLOR_TYPE_PALETTE ? read_palette : read_transparent_colour)(png, info, image);
  });
  return described(std::move(image), std::move(chunks));
}

void check_png(DType dtype, const Dims& shape) {
  if (dtype != DType::uint8 && dtype != DType::uint16 && dtype != DType::boolean) {
    fail<FileError>(
        "PNG cannot hold {}, only uint8 and uint16: write .npy, .tif or .nii instead (with --out-dir, add "
        "--format tif), "
        "or round values that fit with voxpace smooth --sigma 0 --dtype uint8",
        name_of(dtype));
  }
  const bool is_picture = shape.size() == 2 || (shape.size() == 3 && shape[2] <= 4);
  if (!is_picture || element_count(shape) == 0 || std::max(shape[0], shape[1]) > PNG_UINT_31_MAX) {
    fail<FileError>(
        "PNG cannot hold shape {}, only rows, columns and up to 4 channels: write .npy, .tif or .nii instead",
        to_string(shape));
  }
}

void write_png(const Output& output, const Image& given) {
  constexpr std::array type_by_channels{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                        PNG_COLOR_TYPE_RGBA};
  const Image image = in_plain_colours(given);
  const PngChunks chunks = chunks_of(image);
  const Array& pixels = image.data;
  const Dims& shape = pixels.shape();
  std::vector<png_color> colours;
  std::vector<png_byte> alphas;
  for (const auto& [red, green, blue, alpha] : image.look.palette) {
    colours.push_back({red, green, blue});
    alphas.push_back(alpha);
  }
  if (!colours.empty() && std::ranges::max(pixels.elements<const u8>()) >= colours.size()) {
    fail<FileError>("the value {} is not in the palette of {} colours: write .tif or .npy instead",
                    std::ranges::max(pixels.elements<const u8>()), colours.size());
  }
  while (!alphas.empty() && alphas.back() == 255) alphas.pop_back();
  const int colour_type =
      colours.empty() ? type_by_channels.at(shape.size() == 3 ? shape[2] - 1 : 0) : PNG_COLOR_TYPE_PALETTE;
  const std::vector<u16>& key = image.look.transparent_colour;
  png_color_16 transparent{};
  if (key.size() == 1) transparent = {.gray = key[0]};
  if (key.size() == 3) transparent = {.red = key[0], .green = key[1], .blue = key[2]};

  Writer file(output.file, /*compressed=*/false);
  Codec codec(file);
  codec.run([&](png_structp png, png_infop info) {
    png_set_IHDR(png, info, static_cast<png_uint_32>(shape[1]), static_cast<png_uint_32>(shape[0]),
                 bits_to_store(image), colour_type, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    if (!colours.empty()) png_set_PLTE(png, info, colours.data(), static_cast<int>(colours.size()));
    if (!key.empty()) png_set_tRNS(png, info, nullptr, 0, &transparent);
    if (!alphas.empty()) png_set_tRNS(png, info, alphas.data(), static_cast<int>(alphas.size()), nullptr);
    png_write_info_before_PLTE(png, info);
    for (const auto& [name, content] : chunks) {
      png_write_chunk(png, reinterpret_cast<png_const_bytep>(name.data()),
                      reinterpret_cast<png_const_bytep>(content.data()), content.size());
    }
    png_write_info(png, info);
  });
  const auto write_chunk = [&](const char* name, ByteView content) {
    codec.run([&](png_structp png, png_infop) {
      png_write_chunk(png, reinterpret_cast<png_const_bytep>(name), content.data(), content.size());
    });
  };
  DeflateStream stream(DeflateStream::Wrapper::zlib, std::bind_front(write_chunk, "IDAT"));
  write_rows(stream, pixels, bits_to_store(image));
  stream.finish();
  write_chunk("IEND", {});
  file.close();
}

}  // namespace voxpace::io

// clang-format off: jpeglib.h needs FILE and size_t first
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <csetjmp>
#include <cstdlib>

#include "core/fail.hpp"
#include "core/function_ref.hpp"
#include "io/file/mapping.hpp"
#include "io/formats.hpp"
#include "io/metadata/orientation.hpp"

namespace voxpace::io {
namespace {

/// A block of 8 × 8 pixels takes at least a bit.
constexpr i64 most_pixels_per_byte = 512;
constexpr int exif_marker = JPEG_APP0 + 1;
constexpr int icc_marker = JPEG_APP0 + 2;
constexpr unsigned whole_marker = 0xffff;

/// libjpeg's state. It reports errors by longjmp, which `run` turns into exceptions.
class Decoder {
 public:
  Decoder() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    run([](j_decompress_ptr jpeg) { jpeg_create_decompress(jpeg); });
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&jpeg_); }

  /// `calls` must hold no object with a destructor.
  void run(FunctionRef<void(j_decompress_ptr)> calls) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    if (setjmp(landing_) != 0) explain();
    calls(&jpeg_);
  }

 private:
  [[noreturn]] void explain() {
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (errors_.msg_code == JWRN_JPEG_EOF) fail<FileError>("truncated: the file ends inside its picture");
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    fail<FileError>("not a valid JPEG: {}", message.data());
  }

  static void on_error(j_common_ptr jpeg) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    std::longjmp(static_cast<Decoder*>(jpeg->client_data)->landing_, 1);
  }

  /// After a warning, libjpeg would make up the pixels that it lacks.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_JFIF_MAJOR && code != JWRN_BOGUS_ICC) on_error(jpeg);
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf landing_{};
};

int orientation_of(j_decompress_ptr jpeg) {
  for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view content(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (marker->marker == exif_marker && content.starts_with("Exif")) return exif_orientation(content);
  }
  return 1;
}

void read_icc_profile(j_decompress_ptr jpeg, std::string& profile) {
  JOCTET* bytes = nullptr;
  unsigned size = 0;
  if (jpeg_read_icc_profile(jpeg, &bytes, &size) == 0) return;
  const std::unique_ptr<JOCTET, void (*)(void*)> owner(bytes, std::free);
  profile.assign(bytes, bytes + size);
}

}  // namespace

Image read_jpeg(const Input& input) {
  const MappedFile file(input.file);
  Decoder decoder;
  Dims shape;
  decoder.run([&](j_decompress_ptr jpeg) {
    jpeg_mem_src(jpeg, reinterpret_cast<const u8*>(file.bytes().data()), file.bytes().size());
    for (const int marker : {exif_marker, icc_marker}) jpeg_save_markers(jpeg, marker, whole_marker);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space != JCS_GRAYSCALE && jpeg->out_color_space != JCS_RGB)
      fail<FileError>("its {} channels are not supported: save it as grey or RGB", jpeg->num_components);
    shape = {jpeg->image_height, jpeg->image_width};
    if (jpeg->out_color_space == JCS_RGB) shape.push_back(3);
  });
  require_room(shape[0] * shape[1], file.size(), most_pixels_per_byte);

  Image image{.data = Array(DType::uint8, shape),
              .axes = shape.size() == 3 ? "YXC" : "YX",
              .look = {.colours = shape.size() == 3 ? Colours::rgb : Colours::grey}};
  int orientation = 1;
  decoder.run([&](j_decompress_ptr jpeg) {
    orientation = orientation_of(jpeg);
    read_icc_profile(jpeg, image.look.icc_profile);
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
      JSAMPROW row = image.data.data<u8>() + jpeg->output_scanline * image.data.strides()[0];
      jpeg_read_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_decompress(jpeg);
  });
  return upright(image, orientation);
}

}  // namespace voxpace::io

#include "io/tiff/file.hpp"

#include <cerrno>
#include <cstdio>

#include "core/fail.hpp"
#include "io/file/mapping.hpp"

namespace voxpace::io {
namespace {

// libtiff reaches the file through these, as its own ways to open one differ by system.

tmsize_t read_from(thandle_t file, void* target, tmsize_t bytes) {
  return static_cast<tmsize_t>(std::fread(target, 1, bytes, static_cast<std::FILE*>(file)));
}

tmsize_t write_to(thandle_t file, void* source, tmsize_t bytes) {
  return static_cast<tmsize_t>(std::fwrite(source, 1, bytes, static_cast<std::FILE*>(file)));
}

toff_t seek_in(thandle_t file, toff_t offset, int origin) {
  return seek_file(static_cast<std::FILE*>(file), static_cast<i64>(offset), origin);
}

toff_t size_of_file(thandle_t file) {
  const toff_t position = seek_in(file, 0, SEEK_CUR);
  const toff_t size = seek_in(file, 0, SEEK_END);
  seek_in(file, position, SEEK_SET);
  return size;
}

int leave_open(thandle_t /*file*/) { return 0; }

}  // namespace

TiffFile::TiffFile(const std::filesystem::path& path, const char* mode)
    : is_writing_(mode[0] == 'w'), file_(open_file(path, is_writing_ ? "w+b" : "rb")) {
  if (!file_) fail_by_errno(is_writing_ ? "write" : "read");
  // libtiff has buffers of its own, and must hear of a full disk at once.
  std::setvbuf(file_.get(), nullptr, _IONBF, 0);
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  errno = 0;
  tiff_.reset(TIFFClientOpenExt(path.string().c_str(), mode, file_.get(), read_from, write_to, seek_in,
                                leave_open, size_of_file, nullptr, nullptr, options.get()));
  check(tiff_ != nullptr);
}

void TiffFile::check(bool succeeded) {
  if (succeeded && !has_lost_data_) {
    message_[0] = '\0';
    return;
  }
  errno = system_error_;
  if (is_writing_ && errno != 0) fail_by_errno("write");
  fail<FileError>("{}: {}", is_writing_ ? "cannot write" : "truncated, or not a valid TIFF",
                  message_[0] == '\0' ? "a page is incomplete" : message_.data());
}

int TiffFile::on_error(TIFF* /*tiff*/, void* self, const char* module, const char* format,
                       va_list arguments) {
  auto& file = *static_cast<TiffFile*>(self);
  // These two decoders carry on after damage.
  const std::string_view source = module == nullptr ? "" : module;
  file.has_lost_data_ |= source.starts_with("Fax") || source == "JPEGLib";
  if (file.message_[0] == '\0') {
    file.system_error_ = errno;
    std::vsnprintf(file.message_.data(), file.message_.size(), format, arguments);
  }
  return 1;
}

int TiffFile::on_warning(TIFF* tiff, void* self, const char* module, const char* format, va_list arguments) {
  // Most warnings are about private or untidy tags. After these, libtiff would drop a tag or invent pixels.
  const std::string_view source = module == nullptr ? "" : module;
  const std::string_view text = format;
  if (source.starts_with("Fax") || source == "JPEGLib" || text.starts_with("IO error") ||
      text.starts_with("Improper JPEG strip")) {
    static_cast<TiffFile*>(self)->has_lost_data_ = true;
    on_error(tiff, self, module, format, arguments);
  }
  return 1;
}

}  // namespace voxpace::io

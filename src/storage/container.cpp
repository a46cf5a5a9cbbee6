#include "storage/container.hpp"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <system_error>

#include "core/fail.hpp"
#include "core/system/utf8_path.hpp"

namespace voxpace {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are written as they lie in memory");

constexpr u32 format_version = 1;
constexpr i64 checksum_bytes = sizeof(u32);

/// The same in every version.
struct Preamble {
  std::array<char, 8> magic;
  u64 file_bytes;
  u32 version;
  u32 checksum;

  u32 expected_checksum() const {
    return crc32(std::as_bytes(std::span(this, 1)).first(offsetof(Preamble, checksum)));
  }
};
constexpr i64 preamble_bytes = sizeof(Preamble);
static_assert(preamble_bytes == 24);

struct Format {
  FileKind kind;
  char letter;
  std::string_view noun;

  std::array<char, 8> magic() const { return {'\x89', 'V', 'X', letter, '\r', '\n', '\x1a', '\n'}; }
};
constexpr std::array formats{Format{FileKind::patch, 'P', "patch"}, Format{FileKind::history, 'H', "history"},
                             Format{FileKind::labels, 'L', "label image"},
                             Format{FileKind::tallies, 'T', "set of label tallies"},
                             Format{FileKind::subtotals, 'S', "set of label subtotals"}};

const Format& format_of(FileKind kind) { return *std::ranges::find(formats, kind, &Format::kind); }

/// zstd would also take several frames, and in some builds those of its versions before the standard.
bool is_one_frame(std::span<const std::byte> bytes) {
  constexpr u32 magic = ZSTD_MAGICNUMBER;
  return bytes.size() >= sizeof(magic) && std::memcmp(bytes.data(), &magic, sizeof(magic)) == 0 &&
         ZSTD_findFrameCompressedSize(bytes.data(), bytes.size()) == bytes.size();
}

}  // namespace

u32 crc32(std::span<const std::byte> bytes, u32 earlier) {
  return static_cast<u32>(crc32_z(earlier, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

FileWriter::FileWriter(FileKind kind) {
  number(Preamble{.magic = format_of(kind).magic(), .version = format_version});
}

void FileWriter::raw(std::span<const std::byte> bytes) {
  const std::size_t start = bytes_.size();
  bytes_.resize(start + bytes.size());
  std::copy(bytes.begin(), bytes.end(), bytes_.data() + start);
}

void FileWriter::compressed(std::span<const std::byte> bytes) {
  Bytes frame(ZSTD_compressBound(bytes.size()));
  const std::size_t size =
      ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) fail<FileError>("cannot compress: {}", ZSTD_getErrorName(size));
  number(static_cast<u32>(size));
  raw(std::span(frame).first(size));
}

Bytes FileWriter::finish() && {
  number(crc32(std::span(bytes_).subspan(preamble_bytes)));
  Preamble preamble{};
  std::memcpy(&preamble, bytes_.data(), preamble_bytes);
  preamble.file_bytes = bytes_.size();
  preamble.checksum = preamble.expected_checksum();
  std::memcpy(bytes_.data(), &preamble, preamble_bytes);
  return std::move(bytes_);
}

void FileReader::read(FileKind kind, std::span<const std::byte> file, FunctionRef<void(FileReader&)> parse) {
  const auto source = [&](i64 offset, std::span<std::byte> buffer) {
    std::copy_n(file.begin() + offset, buffer.size(), buffer.begin());
  };
  FileReader(source, std::ssize(file)).run(kind, parse);
}

void FileReader::read(FileKind kind, const std::filesystem::path& path,
                      FunctionRef<void(FileReader&)> parse) {
  try {
    std::error_code error;
    const auto size = static_cast<i64>(std::filesystem::file_size(path, error));
    if (error) fail<FileError>("cannot read: {}", error.message());
    std::ifstream file(path, std::ios::binary);
    if (!file) fail<FileError>("cannot read: {}", std::generic_category().message(errno));
    const auto source = [&](i64 offset, std::span<std::byte> buffer) {
      if (!file.seekg(offset).read(reinterpret_cast<char*>(buffer.data()), std::ssize(buffer))) {
        fail<FileError>("cannot read {} bytes at byte {}", buffer.size(), offset);
      }
    };
    FileReader(source, size).run(kind, parse);
  } catch (const FileError& error) {
    fail<FileError>("{}: {}", utf8_text(path), error.what());
  }
}

void FileReader::run(FileKind kind, FunctionRef<void(FileReader&)> parse) {
  check_preamble(kind);
  check_body();
  parse(*this);
  if (position_ != end_) fail<FileError>("damaged: {} bytes follow its last field", end_ - position_);
}

void FileReader::check_preamble(FileKind kind) {
  Preamble preamble{};
  const i64 present = std::min(end_, preamble_bytes);
  take(std::as_writable_bytes(std::span(&preamble, 1)).first(static_cast<std::size_t>(present)));
  const auto starts_like = [&](const Format& format) {
    const auto magic = format.magic();
    return std::equal(magic.begin(), magic.begin() + std::min<i64>(present, std::ssize(magic)),
                      preamble.magic.begin());
  };
  if (const Format& wanted = format_of(kind); !starts_like(wanted)) {
    const auto other = std::ranges::find_if(formats, starts_like);
    if (other != formats.end()) fail<FileError>("not a {}, but a {}", wanted.noun, other->noun);
    fail<FileError>("not a voxpace {}, or damaged at its start", wanted.noun);
  }
  if (present < preamble_bytes) fail<FileError>("truncated: it has only {} bytes", present);

  if (preamble.checksum != preamble.expected_checksum() || preamble.version == 0) {
    fail<FileError>("damaged: its first 24 bytes fail their check");
  }
  if (preamble.version > format_version) {
    fail<FileError>(
        "newer than this release of voxpace: its format is version {}, and {} is the latest known",
        preamble.version, format_version);
  }
  const auto size = static_cast<u64>(end_);
  if (size != preamble.file_bytes) {
    fail<FileError>("{}: it has {} bytes, but should have {}",
                    size < preamble.file_bytes ? "truncated" : "damaged", size, preamble.file_bytes);
  }
}

void FileReader::check_body() {
  constexpr i64 piece_bytes = 1 * MiB;
  require(checksum_bytes);
  u32 checksum = 0;
  while (position_ < end_ - checksum_bytes) {
    checksum = crc32(raw(std::min(piece_bytes, end_ - checksum_bytes - position_)), checksum);
  }
  if (checksum != number<u32>()) fail<FileError>("damaged: its content does not match its checksum");
  position_ = preamble_bytes;
  end_ -= checksum_bytes;
}

void FileReader::require(i64 bytes) const {
  if (bytes > end_ - position_) fail<FileError>("damaged: the field at byte {} runs past its end", position_);
}

void FileReader::take(std::span<std::byte> buffer) {
  require(std::ssize(buffer));
  source_(position_, buffer);
  position_ += std::ssize(buffer);
}

i64 FileReader::count(std::string_view what, i64 most) {
  const auto value = number<u64>();
  if (value > static_cast<u64>(most)) fail<FileError>("damaged: {} is {}, above {}", what, value, most);
  return static_cast<i64>(value);
}

Bytes FileReader::raw(i64 bytes) {
  require(bytes);
  Bytes buffer(static_cast<std::size_t>(bytes));
  take(buffer);
  return buffer;
}

Bytes FileReader::compressed(i64 least, i64 most) {
  const i64 start = position_;
  const Bytes frame = raw(number<u32>());
  // The codes for an unknown size and for a bad frame are far above any `most`.
  const u64 size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (is_one_frame(frame) && size >= static_cast<u64>(least) && size <= static_cast<u64>(most)) {
    Bytes content(size);
    if (ZSTD_decompress(content.data(), content.size(), frame.data(), frame.size()) == size) return content;
  }
  fail<FileError>("damaged: the frame at byte {} does not hold what it should", start);
}

}  // namespace voxpace

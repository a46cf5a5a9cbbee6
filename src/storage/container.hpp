#pragma once

// What our own formats share: a preamble, little-endian fields, zstd frames and a checksum.
// docs/patch-format.md specifies it for patches and histories.

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "core/function_ref.hpp"
#include "core/numbers.hpp"

namespace voxpace {

using Bytes = std::vector<std::byte>;

enum class FileKind : u8 { patch, history, labels, tallies, subtotals };

/// `earlier` is the CRC-32 of the bytes before these.
u32 crc32(std::span<const std::byte> bytes, u32 earlier = 0);

class FileWriter {
 public:
  explicit FileWriter(FileKind kind);

  template <class T>
  void number(T value) {
    raw(std::as_bytes(std::span(&value, 1)));
  }
  void raw(std::span<const std::byte> bytes);
  void compressed(std::span<const std::byte> bytes);
  /// The whole file.
  Bytes finish() &&;

 private:
  Bytes bytes_;
};

/// Failures are FileErrors that start with "truncated", "damaged", "newer" or "not a".
class FileReader {
 public:
  /// Checks the container, has `parse` read the body, and checks that nothing is left.
  static void read(FileKind kind, std::span<const std::byte> file, FunctionRef<void(FileReader&)> parse);
  /// The same, with the file's name in front of any error.
  static void read(FileKind kind, const std::filesystem::path& path, FunctionRef<void(FileReader&)> parse);

  template <class T>
  T number() {
    T value{};
    take(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }
  /// A u64 field that is at most `most`. `what` names it in the error.
  i64 count(std::string_view what, i64 most);
  Bytes raw(i64 bytes);
  /// The content of a frame, which must be `least` to `most` bytes.
  Bytes compressed(i64 least, i64 most);

 private:
  /// Fills a buffer from an offset in the file.
  using Source = FunctionRef<void(i64, std::span<std::byte>)>;

  FileReader(Source source, i64 size) : source_(source), end_(size) {}
  void run(FileKind kind, FunctionRef<void(FileReader&)> parse);
  void check_preamble(FileKind kind);
  void check_body();
  void require(i64 bytes) const;
  void take(std::span<std::byte> buffer);

  Source source_;
  i64 position_ = 0;
  i64 end_;
};

}  // namespace voxpace

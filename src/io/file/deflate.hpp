#pragma once

// Compression on all threads. It uses ISA-L, which unlike libdeflate can end a piece in the middle of a
// stream: some readers of gzip stop after its first member, and a PNG has only one.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/function_ref.hpp"
#include "core/numbers.hpp"

namespace voxpace::io {

enum class Compression : u8 { automatic, none, deflate };

struct WriteSettings {
  Compression compression = Compression::automatic;
  std::optional<int> threads;
};

/// How this process writes files.
WriteSettings& write_settings();

inline bool should_deflate(bool by_default) {
  const Compression wanted = write_settings().compression;
  return wanted == Compression::automatic ? by_default : wanted == Compression::deflate;
}

using ByteView = std::span<const u8>;
/// Enough to compress well, and to stay in a core's cache.
inline constexpr i64 deflate_piece_bytes = 256 * KiB;
/// Enough pieces to keep every thread busy.
i64 deflate_batch_bytes();

/// Makes pieces of about that size on all threads, and gives them to `use` in order, on this one.
void for_each_piece(i64 count, FunctionRef<std::vector<u8>(i64)> make, FunctionRef<void(i64, ByteView)> use);

/// A whole zlib stream, made on this thread.
std::vector<u8> zlib_stream_of(ByteView data);

/// Whether deflate saves enough to be worth its time, judged from samples. Noisy floats hardly shrink.
bool is_worth_deflating(ByteView data);

/// One stream of any length. With Compression::none, its blocks hold the data as it is.
class DeflateStream {
 public:
  enum class Wrapper : u8 { gzip, zlib };

  DeflateStream(Wrapper wrapper, std::function<void(ByteView)> sink);

  void write(ByteView data);
  void finish();

 private:
  Wrapper wrapper_;
  std::function<void(ByteView)> sink_;
  u32 checksum_;
  u32 length_ = 0;  // gzip keeps it modulo 2³²
};

}  // namespace voxpace::io

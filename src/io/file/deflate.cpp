#include "io/file/deflate.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/fail.hpp"
#include "core/system/threads.hpp"

namespace voxpace::io {
namespace {

constexpr i64 stored_block_bytes = 0xffff;
constexpr std::array<u8, 10> gzip_header{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff};
constexpr std::array<u8, 2> zlib_header{0x78, 0x01};
constexpr std::array<u8, 2> empty_last_block{0x03, 0x00};

ByteView piece_of(ByteView data, i64 start, i64 most_bytes) {
  return data.subspan(start, std::min<i64>(most_bytes, std::ssize(data) - start));
}

void append_little_endian(std::vector<u8>& bytes, u32 value, int count) {
  for (int i = 0; i < count; ++i) bytes.push_back(static_cast<u8>(value >> (8 * i)));
}

/// Blocks that end on a byte and refer to nothing before them, so that such pieces can be joined.
std::vector<u8> deflated(ByteView data) {
  constexpr i64 most_growth = 1024;
  std::vector<u8> bytes(data.size() + data.size() / 8 + most_growth);
  const auto workspace = std::make_unique_for_overwrite<u8[]>(ISAL_DEF_LVL1_DEFAULT);
  const auto stream = std::make_unique_for_overwrite<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->level = 1;
  stream->level_buf = workspace.get();
  stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
  stream->next_out = bytes.data();
  stream->avail_out = static_cast<u32>(bytes.size());
  const auto compress = [&](ByteView part, u16 flush) {
    stream->next_in = const_cast<u8*>(part.data());
    stream->avail_in = static_cast<u32>(part.size());
    stream->flush = flush;
    if (isal_deflate(stream.get()) != COMP_OK || stream->avail_in > 0 || stream->avail_out == 0)
      fail<FileError>("cannot compress its data");
  };
  // Where ISA-L's main x86 loop starts with no history, it hashes the address of `stream` by mistake, and the
  // output would vary between runs. So a few bytes go first: from 4 to 16 make a history without that loop.
  constexpr i64 first_bytes = 8;
  const ByteView first = piece_of(data, 0, first_bytes);
  compress(first, SYNC_FLUSH);
  compress(data.subspan(first.size()), FULL_FLUSH);
  bytes.resize(stream->total_out);
  return bytes;
}

/// The same, without compression.
std::vector<u8> stored(ByteView data) {
  std::vector<u8> bytes;
  for (i64 start = 0; start < std::ssize(data); start += stored_block_bytes) {
    const ByteView block = piece_of(data, start, stored_block_bytes);
    bytes.push_back(0);
    append_little_endian(bytes, static_cast<u32>(block.size()), 2);
    append_little_endian(bytes, ~static_cast<u32>(block.size()), 2);
    bytes.insert(bytes.end(), block.begin(), block.end());
  }
  return bytes;
}

void append_zlib_end(std::vector<u8>& bytes, u32 checksum) {
  bytes.insert(bytes.end(), empty_last_block.begin(), empty_last_block.end());
  for (int shift = 24; shift >= 0; shift -= 8) bytes.push_back(static_cast<u8>(checksum >> shift));
}

}  // namespace

WriteSettings& write_settings() {
  static WriteSettings settings;
  return settings;
}

i64 deflate_batch_bytes() {
  constexpr i64 pieces_per_thread = 8;
  return usable_threads(write_settings().threads) * pieces_per_thread * deflate_piece_bytes;
}

void for_each_piece(i64 count, FunctionRef<std::vector<u8>(i64)> make, FunctionRef<void(i64, ByteView)> use) {
  const int threads = usable_threads(write_settings().threads);
  std::vector<std::vector<u8>> made(deflate_batch_bytes() / deflate_piece_bytes);
  const std::function<bool(double)> no_callback;
  Progress unwatched(no_callback);
  for (i64 first = 0; first < count; first += std::ssize(made)) {
    const i64 batch = std::min<i64>(std::ssize(made), count - first);
    run_tasks(batch, threads, unwatched, 0, [&](i64 i, int) { made[i] = make(first + i); });
    for (i64 i = 0; i < batch; ++i) use(first + i, made[i]);
  }
}

std::vector<u8> zlib_stream_of(ByteView data) {
  std::vector<u8> bytes(zlib_header.begin(), zlib_header.end());
  u32 checksum = 1;
  for (i64 start = 0; start < std::ssize(data); start += deflate_piece_bytes) {
    const ByteView piece = piece_of(data, start, deflate_piece_bytes);
    const std::vector<u8> blocks = deflated(piece);
    bytes.insert(bytes.end(), blocks.begin(), blocks.end());
    checksum = isal_adler32(checksum, piece.data(), piece.size());
  }
  append_zlib_end(bytes, checksum);
  return bytes;
}

bool is_worth_deflating(ByteView data) {
  constexpr i64 samples = 16;
  constexpr i64 sample_bytes = 4 * KiB;
  constexpr double least_saving = 1.0 / 3;
  std::vector<u8> sample;
  const i64 step = std::max<i64>(sample_bytes, std::ssize(data) / samples);
  for (i64 start = 0; start < std::ssize(data); start += step) {
    const ByteView piece = piece_of(data, start, sample_bytes);
    sample.insert(sample.end(), piece.begin(), piece.end());
  }
  return static_cast<double>(deflated(sample).size()) <
         (1 - least_saving) * static_cast<double>(sample.size());
}

DeflateStream::DeflateStream(Wrapper wrapper, std::function<void(ByteView)> sink)
    : wrapper_(wrapper), sink_(std::move(sink)), checksum_(wrapper == Wrapper::gzip ? 0 : 1) {
  sink_(wrapper == Wrapper::gzip ? ByteView(gzip_header) : ByteView(zlib_header));
}

void DeflateStream::write(ByteView data) {
  const auto piece = [&](i64 index) {
    return piece_of(data, index * deflate_piece_bytes, deflate_piece_bytes);
  };
  const auto encode = write_settings().compression == Compression::none ? stored : deflated;
  const auto add_to_checksum = wrapper_ == Wrapper::gzip ? crc32_gzip_refl : isal_adler32;
  for_each_piece(
      ceil_div(std::ssize(data), deflate_piece_bytes), [&](i64 index) { return encode(piece(index)); },
      [&](i64 index, ByteView blocks) {
        checksum_ = add_to_checksum(checksum_, piece(index).data(), piece(index).size());
        sink_(blocks);
      });
  length_ += static_cast<u32>(data.size());
}

void DeflateStream::finish() {
  std::vector<u8> end;
  if (wrapper_ == Wrapper::zlib) {
    append_zlib_end(end, checksum_);
  } else {
    end.assign(empty_last_block.begin(), empty_last_block.end());
    append_little_endian(end, checksum_, 4);
    append_little_endian(end, length_, 4);
  }
  sink_(end);
}

}  // namespace voxpace::io

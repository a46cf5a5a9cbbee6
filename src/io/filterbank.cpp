// SIGPROC's filterbank format: keywords and their values, then the spectra as [time][IF][channel].

#include "voxpace/io/filterbank.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <vector>

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::io {
namespace {

static_assert(std::endian::native == std::endian::little, "filterbank values are read as they lie");

using namespace std::string_view_literals;

constexpr std::string_view magic = "\x0c\0\0\0HEADER_START"sv;
constexpr i32 longest_string = 4096;

// A value carries no size, so even those that we do not use must be known.
constexpr std::array other_integers{"telescope_id"sv,  "machine_id"sv, "data_type"sv, "barycentric"sv,
                                    "pulsarcentric"sv, "nbeams"sv,     "ibeam"sv};
constexpr std::array other_reals{"tstart"sv,   "refdm"sv,   "period"sv, "az_start"sv,
                                 "za_start"sv, "src_raj"sv, "src_dej"sv};
constexpr std::array other_strings{"source_name"sv, "rawdatafile"sv};

}  // namespace

Filterbank::Filterbank(const std::filesystem::path& path) : path_(path), file_(path, std::ios::binary) {
  if (!file_) refuse("cannot read: " + std::generic_category().message(errno));
  read_header();
}

DType Filterbank::dtype() const {
  if (header_.bits <= 8) return header_.is_signed ? DType::int8 : DType::uint8;
  if (header_.bits == 16) return header_.is_signed ? DType::int16 : DType::uint16;
  return DType::float32;
}

void Filterbank::refuse(std::string_view cause) const { fail<FileError>("{}: {}", path_.string(), cause); }

void Filterbank::read_bytes(void* target, i64 bytes) {
  if (file_.read(static_cast<char*>(target), bytes)) return;
  refuse(file_.eof() ? "truncated: the file ends early"
                     : "cannot read: " + std::generic_category().message(errno));
}

template <class T>
T Filterbank::read_number() {
  T number{};
  read_bytes(&number, sizeof(number));
  return number;
}

std::string Filterbank::read_string() {
  const auto length = read_number<i32>();
  if (length < 0 || length > longest_string)
    refuse(fmt::format("damaged: its header has a string of {} bytes", length));
  std::string text(static_cast<std::size_t>(length), '\0');
  read_bytes(text.data(), length);
  return text;
}

void Filterbank::read_header() {
  std::string start(magic.size(), '\0');
  read_bytes(start.data(), std::ssize(start));
  if (start != magic) refuse("not a SIGPROC filterbank file");

  std::optional<i64> stated_spectra;
  i8 sign = 0;
  for (std::string keyword = read_string(); keyword != "HEADER_END"; keyword = read_string()) {
    const auto is_among = [&](const auto& names) {
      return std::count(names.begin(), names.end(), keyword) > 0;
    };
    if (keyword == "nbits") {
      header_.bits = read_number<i32>();
    } else if (keyword == "nchans") {
      header_.channels = read_number<i32>();
    } else if (keyword == "nifs") {
      header_.ifs = read_number<i32>();
    } else if (keyword == "nsamples") {
      stated_spectra = read_number<i32>();
    } else if (keyword == "signed") {
      sign = read_number<i8>();
    } else if (keyword == "fch1") {
      header_.first_mhz = read_number<f64>();
    } else if (keyword == "foff") {
      header_.step_mhz = read_number<f64>();
    } else if (keyword == "tsamp") {
      header_.step_seconds = read_number<f64>();
    } else if (is_among(other_integers)) {
      read_number<i32>();
    } else if (is_among(other_reals)) {
      read_number<f64>();
    } else if (is_among(other_strings)) {
      read_string();
    } else {
      refuse(fmt::format("its header has the unknown keyword '{}', whose value cannot be skipped", keyword));
    }
  }

  if (!std::has_single_bit(static_cast<u64>(header_.bits)) || header_.bits > 32) {
    refuse(fmt::format("its nbits is {}, but must be 1, 2, 4, 8, 16 or 32", header_.bits));
  }
  if (header_.channels < 1 || header_.ifs < 1) {
    refuse(fmt::format("damaged: its nchans is {} and its nifs {}", header_.channels, header_.ifs));
  }
  data_start_ = file_.tellg();
  count_spectra(stated_spectra);
  // SIGPROC writes -1 for signed values and 1 for unsigned ones, but to PRESTO 1 means signed.
  header_.is_signed =
      (header_.bits == 8 || header_.bits == 16) && (sign < 0 || (sign > 0 && values_cross_zero()));
}

/// Whether the first values, read as signed, crowd on both sides of zero and not near the negative limit.
bool Filterbank::values_cross_zero() {
  const i64 count = std::min(header_.spectra * header_.ifs * header_.channels, MiB);
  const Array values(dtype(), {count});
  read_values(0, count, values.data());
  std::array<i64, 8> eighths{};
  for (i64 i = 0; i < count; ++i) {
    const u32 value = header_.bits == 8 ? values.data<u8>()[i] : values.data<u16>()[i];
    const bool may_be_saturated = value + 1 == 1U << header_.bits;
    if (!may_be_saturated) ++eighths.at(value >> (header_.bits - 3));
  }
  return std::min(eighths.front(), eighths.back()) > 2 * (eighths[4] + eighths[5]) + count / 1000;
}

void Filterbank::count_spectra(std::optional<i64> stated) {
  const i64 end = file_.seekg(0, std::ios::end).tellg();
  if (end < 0) refuse("cannot read: it is not a regular file");
  const i64 data_bits = checked_product(end - data_start_, 8);
  header_.spectra = data_bits / header_.bits / header_.channels / header_.ifs;
  const i64 spare_bits = data_bits - header_.spectra * header_.ifs * header_.channels * header_.bits;
  header_.is_truncated = spare_bits >= 8 || stated.value_or(0) > header_.spectra;
}

void Filterbank::read_values(i64 first, i64 count, std::byte* target) {
  const i64 bits = header_.bits;
  file_.seekg(data_start_ + first * bits / 8);
  if (bits >= 8) {
    read_bytes(target, count * bits / 8);
    return;
  }
  // The first value of a byte is in its lowest bits.
  const i64 first_bit = first * bits % 8;
  std::vector<std::byte> packed(ceil_div(first_bit + count * bits, 8));
  read_bytes(packed.data(), std::ssize(packed));
  const auto mask = static_cast<std::byte>((1 << bits) - 1);
  for (i64 i = 0, bit = first_bit; i < count; ++i, bit += bits)
    target[i] = packed[bit >> 3] >> (bit & 7) & mask;
}

Array Filterbank::read(i64 first_spectrum, i64 spectra, i64 first_channel, i64 channels) {
  Array block(dtype(), {spectra, header_.ifs, channels});
  const i64 first = first_spectrum * header_.ifs * header_.channels + first_channel;
  if (channels == header_.channels) {
    read_values(first, block.size(), block.data());
    return block;
  }
  for (i64 row = 0; row < spectra * header_.ifs; ++row) {
    read_values(first + row * header_.channels, channels, block.data() + row * block.strides()[1]);
  }
  return block;
}

}  // namespace voxpace::io

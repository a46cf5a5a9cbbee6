#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "voxpace/array.hpp"

namespace voxpace::io {

/// A SIGPROC filterbank file, read a block at a time. Failures are FileErrors with the name and the cause.
class Filterbank {
 public:
  struct Header {
    std::int64_t bits = 0;
    /// Only values of 8 or 16 bits can be signed.
    bool is_signed = false;
    std::int64_t channels = 0;
    /// Polarisations or other intermediate frequencies in each spectrum.
    std::int64_t ifs = 1;
    /// The whole spectra that the file holds.
    std::int64_t spectra = 0;
    /// Whether it ends inside a spectrum, or before the number that it states.
    bool is_truncated = false;
    std::optional<double> first_mhz;
    std::optional<double> step_mhz;
    std::optional<double> step_seconds;
  };

  explicit Filterbank(const std::filesystem::path& path);

  const Header& header() const { return header_; }
  /// An integer type of 8 bits for up to 8, of 16 bits for 16, and float32 for 32.
  DType dtype() const;

  /// A dense array of shape (spectra, IFs, channels).
  Array read(std::int64_t first_spectrum, std::int64_t spectra, std::int64_t first_channel,
             std::int64_t channels);

 private:
  void read_header();
  void count_spectra(std::optional<std::int64_t> stated);
  bool values_cross_zero();
  std::string read_string();
  template <class T>
  T read_number();
  void read_bytes(void* target, std::int64_t bytes);
  /// Values are numbered from the start of the data.
  void read_values(std::int64_t first, std::int64_t count, std::byte* target);
  [[noreturn]] void refuse(std::string_view cause) const;

  std::filesystem::path path_;
  std::ifstream file_;
  std::int64_t data_start_ = 0;
  Header header_;
};

}  // namespace voxpace::io

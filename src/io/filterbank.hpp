#pragma once

#include <filesystem>
#include <fstream>
#include <optional>

#include "core/numbers.hpp"
#include "voxpace/array.hpp"

namespace voxpace::io {

/// A SIGPROC filterbank file, read a block at a time. Failures are FileErrors with the name and the cause.
class Filterbank {
 public:
  struct Header {
    i64 bits = 0;
    /// Only values of 8 or 16 bits can be.
    bool is_signed = false;
    i64 channels = 0;
    /// Polarisations or other intermediate frequencies in each spectrum.
    i64 ifs = 1;
    /// The whole spectra that the file holds.
    i64 spectra = 0;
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
  Array read(i64 first_spectrum, i64 spectra, i64 first_channel, i64 channels);

 private:
  void read_header();
  void count_spectra(std::optional<i64> stated);
  bool values_cross_zero();
  std::string read_string();
  template <class T>
  T read_number();
  void read_bytes(void* target, i64 bytes);
  /// Values are numbered from the start of the data.
  void read_values(i64 first, i64 count, std::byte* target);
  [[noreturn]] void refuse(std::string_view cause) const;

  std::filesystem::path path_;
  std::ifstream file_;
  i64 data_start_ = 0;
  Header header_;
};

}  // namespace voxpace::io

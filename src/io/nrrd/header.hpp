#pragma once

// Teem parses and prints NRRD headers, but we move the bytes: it allocates whatever a header claims, prints
// warnings, and takes a data file's name for a printf format.

#include <teem/nrrd.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/numbers.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::io {

/// NRRD has no kind for these two channels.
inline constexpr const char* grey_with_alpha_label = "grey and alpha";

struct NrrdHeader {
  NrrdHeader() = default;
  /// With the type and shape of an array, and nothing else.
  explicit NrrdHeader(const View& data);

  std::unique_ptr<Nrrd, Nrrd* (*)(Nrrd*)> fields{nrrdNew(), nrrdNix};
  /// The encoding, the byte order and what to skip.
  std::unique_ptr<NrrdIoState, NrrdIoState* (*)(NrrdIoState*)> storage{nrrdIoStateNew(), nrrdIoStateNix};
  /// Empty if the data follows the header.
  std::string data_file;
  i64 bytes = 0;

  DType dtype() const;
  Dims shape() const;
  /// Of a key/value pair; empty if there is none.
  std::string value(const std::string& key) const;
  /// The lines of the header, without the blank one that ends it.
  std::string text() const;
};

/// Parses the header at the start of a file. Throws FileError with the cause.
std::shared_ptr<const NrrdHeader> parse_nrrd_header(std::string_view file);

/// Throws FileError with Teem's cause if one of its calls has failed.
void check_teem(int status, std::string_view what = "cannot write");

/// The image that a header makes of its data: its axes, place and look. With a `choice`, one of its layers.
Image described(Array data, const std::shared_ptr<const NrrdHeader>& header, std::optional<i64> choice);

/// A header for an image. One from a NRRD keeps as many of that file's fields as still hold.
NrrdHeader nrrd_header_of(const Image& given);

}  // namespace voxpace::io

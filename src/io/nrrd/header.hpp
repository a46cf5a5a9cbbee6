#pragma once

// Teem parses and prints NRRD headers, but we move the bytes: it allocates whatever a header claims, prints
// warnings, and takes a data file's name for a printf format.

#include <teem/nrrd.h>

#include <memory>
#include <string>
#include <string_view>

#include "io/image.hpp"

namespace voxpace::io {

struct NrrdHeader {
  std::unique_ptr<Nrrd, Nrrd* (*)(Nrrd*)> fields{nrrdNew(), nrrdNix};
  /// The encoding, the byte order and what to skip.
  std::unique_ptr<NrrdIoState, NrrdIoState* (*)(NrrdIoState*)> storage{nrrdIoStateNew(), nrrdIoStateNix};
  /// Empty if the data follows the header.
  std::string data_file;
  i64 bytes = 0;

  DType dtype() const;
  Dims shape() const;
};

/// Parses the header at the start of a file. Throws FileError with the cause.
std::shared_ptr<NrrdHeader> parse_nrrd_header(std::string_view file);

/// Sets the axes, spacing, orientation and opacity of an image.
void describe(Image& image, const Nrrd& fields);

/// The lines of a header, without the blank one that ends it. An image from a NRRD keeps that file's fields.
std::string nrrd_header_of(const Image& image, bool compressed);

}  // namespace voxpace::io

#pragma once

// Findings and prepared labels as bytes, for another process. They are not meant to be kept.

#include "ops/measure/labels/partial/partial_result.hpp"
#include "storage/container.hpp"

namespace voxpace::labels_detail {

Bytes encode(const Findings& findings);

/// `kind` is that of tallies or of subtotals. Throws FileError for anything that encode does not give.
Findings decode(FileKind kind, std::span<const std::byte> bytes);

}  // namespace voxpace::labels_detail

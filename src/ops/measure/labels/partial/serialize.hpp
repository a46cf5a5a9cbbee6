#pragma once

// Partial results and prepared labels as bytes, for another process. They are not meant to be kept.

#include "ops/measure/labels/partial/partial_result.hpp"
#include "storage/container.hpp"

namespace voxpace::labels_detail {

Bytes encode(const PartialResult& result);

/// `kind` says which operation it is for. Throws FileError for anything that encode does not give.
PartialResult decode(FileKind kind, std::span<const std::byte> bytes);

}  // namespace voxpace::labels_detail

#pragma once

#include "core/function_ref.hpp"
#include "io/file/mapping.hpp"
#include "io/tiff/file.hpp"
#include "io/tiff/layout.hpp"

namespace voxpace::io {

/// The most that the current page's compression can shrink data by.
i64 best_ratio(const TiffFile& file);

/// Decodes the current page, and tells `advance` of each number of bytes that it fills. `whole` is the same
/// file.
void read_page(TiffFile& file, const PageFormat& page, const MappedFile& whole, u8* target,
               FunctionRef<void(i64)> advance);

}  // namespace voxpace::io

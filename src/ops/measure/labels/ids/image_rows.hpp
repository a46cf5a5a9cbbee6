#pragma once

#include "core/numbers.hpp"

namespace voxpace::labels_detail {

#define FUNCTION inline
#include "ops/measure/labels/ids/image_rows.h"
#undef FUNCTION

}  // namespace voxpace::labels_detail

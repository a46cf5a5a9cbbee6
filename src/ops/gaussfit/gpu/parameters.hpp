#pragma once

#include "ops/gaussfit/lines.hpp"

namespace voxpace::gaussfit_detail {

#include "ops/gaussfit/gpu/parameters.h"

inline constexpr i64 group_size = GAUSSFIT_GROUP_SIZE;
/// The most powers that a work-item adds up. Longer sums take more rounds, which also keeps them accurate.
inline constexpr i64 coadd_fan_in = 64;

inline LineRange range_of(const Lines& lines, const View& line_list = {}) {
  return {lines.axes.table(), lines.time_stride, lines.first, lines.count, line_list.size() > 0 ? 1 : 0};
}

}  // namespace voxpace::gaussfit_detail

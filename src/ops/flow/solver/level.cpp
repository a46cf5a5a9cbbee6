#include "ops/flow/solver/level.hpp"

namespace voxpace::flow_detail {
namespace {

constexpr f32 least_contrast = 1e-6;

}  // namespace

Segmentation grid_of_cells(Job& job, i64 height, i64 width, i64 cell) {
  const i64 across = ceil_div(width, cell);
  const Array rows(DType::int32, {height, width});
  for_each_index(job, height, width, [&](i64 y) {
    for (i64 column = 0; column < across; ++column) {
      std::fill_n(rows.data<i32>() + y * width + column * cell, std::min(cell, width - column * cell),
                  static_cast<i32>(y / cell * across + column));
    }
  });
  return {rows, across * ceil_div(height, cell)};
}

Level::Level(Job& job, const ImagePair& images, Segmentation segmentation, i64 margin, f32 motion_limit)
    : textures{texture_of(job, images[0]), texture_of(job, images[1])},
      contrast(std::max(contrast_of(job, textures[0]), least_contrast)),
      rows(std::move(segmentation)),
      border(margin),
      segments(job, rows.image, rows.segments, images[0].channels(), border),
      graph(job, rows.image, rows.segments),
      samples(segments.sum<f32>(job,
                                [&](const RunGroup& group) {
                                  i64 pixels = 0;
                                  for (const Run run : group.runs) pixels += run.length;
                                  return static_cast<f32>(pixels * images[0].channels());
                                })),
      limit(motion_limit) {}

}  // namespace voxpace::flow_detail

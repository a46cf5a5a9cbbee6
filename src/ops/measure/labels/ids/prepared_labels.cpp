#include "ops/measure/labels/ids/prepared_labels.hpp"

#include "ops/measure/labels/ids/image_rows.hpp"

namespace voxpace {

using namespace labels_detail;

PreparedLabels::PreparedLabels(const View& keys, const Labels* prepared)
    : keys_(keys, keys.owner()), keys_are_rows_(prepared != nullptr) {
  if (keys_are_rows_) ids_ = prepared->ids();
}

PreparedLabels::PreparedLabels(Job& job, const LabelsRef& labels, double share)
    : PreparedLabels(job.to_device(labels.pixels()), labels.prepared()) {
  find_ids(job, share);
}

void PreparedLabels::find_ids(Job& job, double share) {
  if (has_ids_) return;
  job.on_gpu() ? find_ids_on_gpu(job, share) : find_ids_on_cpu(job, share);
}

Array PreparedLabels::rows(Job& job, double share) const {
  constexpr ImageNumbering unchanged{.first = 0, .least = 1};
  return keys_are_rows_ ? keys_ : rows_by_image(job, {&unchanged, 1}, share);
}

std::vector<RowRange> PreparedLabels::ranges_by_image(Job& job, i64 images, double share) const {
  std::vector<RowRange> ranges(static_cast<std::size_t>(images));
  job.on_gpu() ? find_ranges_on_gpu(job, ranges, share) : find_ranges_on_cpu(job, ranges, share);
  return ranges;
}

Array PreparedLabels::rows_by_image(Job& job, std::span<const ImageNumbering> images, double share) const {
  Array rows = job.allocate(DType::int32, keys_.shape());
  job.on_gpu() ? write_rows_on_gpu(job, rows, images, share) : write_rows_on_cpu(job, rows, images, share);
  return rows;
}

}  // namespace voxpace

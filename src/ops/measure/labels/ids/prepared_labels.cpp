#include "ops/measure/labels/ids/prepared_labels.hpp"

namespace voxpace {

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
  return keys_are_rows_ ? keys_ : rows_by_image(job, 0, share);
}

Array PreparedLabels::rows_by_image(Job& job, i64 image_size, double share) const {
  Array rows = job.allocate(DType::int32, keys_.shape());
  job.on_gpu() ? write_rows_on_gpu(job, rows, image_size, share)
               : write_rows_on_cpu(job, rows, image_size, share);
  return rows;
}

}  // namespace voxpace

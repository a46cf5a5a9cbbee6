#include "labels/prepared.hpp"

namespace voxpace {

PreparedLabels::PreparedLabels(Job& job, const LabelsRef& labels, double share)
    : keys_(job.bring(labels.pixels())), keys_are_rows_(labels.prepared() != nullptr) {
  if (keys_are_rows_) {
    ids_ = labels.prepared()->ids();
  } else if (job.on_gpu()) {
    find_ids_on_gpu(job, share);
  } else {
    find_ids_on_cpu(job, share);
  }
}

Array PreparedLabels::rows(Job& job, double share) const {
  if (keys_are_rows_) return keys_;
  Array rows = job.allocate(DType::int32, keys_.shape());
  job.on_gpu() ? write_rows_on_gpu(job, rows, share) : write_rows_on_cpu(job, rows, share);
  return rows;
}

Labels::Labels(const Context& context, const View& labels) {
  constexpr double share_of_ids = 0.4;
  Job job(context, {labels});
  const PreparedLabels prepared(job, labels, share_of_ids);
  ids_ = prepared.ids();
  rows_ = prepared.rows(job, 1 - share_of_ids);
  job.finish();
}

}  // namespace voxpace

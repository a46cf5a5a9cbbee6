#include "ops/measure/labels/ids/prepared_labels.hpp"

#include "ops/measure/labels/streaming.hpp"

namespace voxpace {

PreparedLabels::PreparedLabels(Job& job, const LabelsRef& labels, Unread /*tag*/)
    : keys_(job.to_device(labels.pixels())), keys_are_rows_(labels.prepared() != nullptr) {
  if (keys_are_rows_) ids_ = labels.prepared()->ids();
}

PreparedLabels::PreparedLabels(Job& job, const LabelsRef& labels, double share)
    : PreparedLabels(job, labels, Unread{}) {
  find_ids(job, share);
}

void PreparedLabels::find_ids(Job& job, double share) {
  if (has_ids_) return;
  job.on_gpu() ? find_ids_on_gpu(job, share) : find_ids_on_cpu(job, share);
}

Array PreparedLabels::rows(Job& job, double share) const {
  if (keys_are_rows_) return keys_;
  Array rows = job.allocate(DType::int32, keys_.shape());
  job.on_gpu() ? write_rows_on_gpu(job, rows, share) : write_rows_on_cpu(job, rows, share);
  return rows;
}

Labels::Labels(const Context& context, const LabelsRef& labels) {
  constexpr double share_of_ids = 0.4;
  const View& pixels = labels.pixels();
  const Labels* const earlier = labels.prepared();
  const auto resident = [&](const Context& attempt) {
    Job job(attempt, {pixels});
    const PreparedLabels prepared(job, labels, share_of_ids);
    ids_ = prepared.ids();
    rows_ = earlier != nullptr && job.holds(pixels) ? earlier->rows() : prepared.rows(job, 1 - share_of_ids);
    job.finish();
  };
  resident_or_streamed(context, pixels.memory() == Memory::host, resident, [&](const Context& attempt) {
    Job job(attempt, {});
    const auto [ids, rows] = earlier != nullptr
                                 ? labels_detail::NumberedPixels{earlier->ids(), earlier->rows()}
                                 : labels_detail::number_in_slabs(job, pixels);
    ids_ = ids;
    rows_ = rows;
    job.finish();
  });
}

}  // namespace voxpace

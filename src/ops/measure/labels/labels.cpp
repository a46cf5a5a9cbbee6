#include "voxpace/labels.hpp"

#include <algorithm>

#include "exec/reduction.hpp"
#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/ids/prepared_labels.hpp"

namespace voxpace {
namespace {

using namespace labels_detail;

constexpr double share_of_ids = 0.4;

struct NumberedPixels {
  Array ids;
  Array rows;
};

/// Replaces each element of a dense int32 host array by its entry in `numbers`.
void renumber(Job& job, const View& rows, std::span<const i32> numbers) {
  constexpr i64 per_task = 1 << 18;
  job.parallel_for(ceil_div(rows.size(), per_task), 0, [&](i64 task, int) {
    const std::span some(rows.data<i32>() + task * per_task,
                         rows.data<i32>() + std::min((task + 1) * per_task, rows.size()));
    for (i32& row : some) row = numbers[row];
  });
}

/// Slabs are gathered on the host, with their ids numbered in order of arrival until all are known.
NumberedPixels number(Job& job, const View& labels) {
  KeyMap arrivals;
  const exec::Reduction<NumberedPixels> reduction{
      .partial =
          [&](Job&, const exec::ReductionBox& box) {
            const PreparedLabels prepared(job, box.inputs[0], share_of_ids);
            return NumberedPixels{prepared.ids(), prepared.rows(job, 1 - share_of_ids)};
          },
      .empty = [&] { return NumberedPixels{.rows = Array(DType::int32, labels.shape())}; },
      .merge =
          [&](Job&, NumberedPixels& total, const NumberedPixels& slab, const Section& section) {
            const View target = section.of(total.rows);
            const View dense = target.is_dense() ? target : Array(DType::int32, target.shape());
            job.copy(slab.rows, dense);
            renumber(job, dense, number_by_arrival(arrivals, slab.ids));
            job.copy(dense, target);
          },
      .after_slabs =
          [&](Job&, NumberedPixels& total) {
            const Numbering sorted =
                number_keys(id_type_of(labels.dtype()), arrivals.keys(), CancelCheck(job.progress()));
            total.ids = sorted.ids;
            if (!std::ranges::is_sorted(sorted.rows)) renumber(job, total.rows, sorted.rows);
          },
      // The rows, and a copy of the labels in C order.
      .cutting = {.working_space = 1 + double{sizeof(i32)} / static_cast<double>(size_of(labels.dtype()))}};
  return exec::reduce(job, reduction, {&labels, 1}, exec::Outputs(job, {&labels, 1}));
}

}  // namespace

Labels::Labels(const Context& context, const LabelsRef& labels) {
  const View& pixels = labels.pixels();
  Job job(context, {pixels});
  if (labels.prepared() == nullptr) {
    const auto [ids, rows] = number(job, pixels);
    ids_ = ids;
    rows_ = rows;
  } else {
    *this = *labels.prepared();
    // Rows that the device has no room for stay on the host.
    if (!job.holds(pixels))
      whole_or_in_slabs(job, {&pixels, 1}, [&] { rows_ = job.to_device(pixels); }, [] {});
  }
  job.finish();
}

}  // namespace voxpace

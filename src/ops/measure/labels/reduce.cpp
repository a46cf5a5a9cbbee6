#include "ops/measure/labels/reduce.hpp"

#include <algorithm>
#include <vector>

namespace voxpace::labels_detail {
namespace {

// Labels up to both of these sizes are a small part of a slab.
constexpr i64 small_labels_bytes = 64 * MiB;
constexpr i64 small_labels_per_limit = 32;

/// The ways to bring a chunk to the job's device as boxes.
class Boxes {
 public:
  Boxes(Job& job, const Query& query, const Chunk& chunk)
      : job_(job),
        query_(query),
        chunk_(chunk),
        inputs_(query.reads_values() ? chunk.arrays() : std::vector{chunk.labels}) {}

  /// One of the two, by the executor's rule.
  void either(FunctionRef<void()> whole, FunctionRef<void()> in_slabs) const {
    is_too_large(chunk_.labels) ? in_slabs() : whole_or_in_slabs(job_, inputs_, whole, in_slabs);
  }

  void visit_whole(FunctionRef<void(Box&)> visit) const {
    exec::visit_whole_box(job_, inputs_, exec::Outputs(job_, inputs_),
                          [&](const exec::ReductionBox& on_device) { visit_box(on_device, visit); });
  }

  void visit_slabs(double share, FunctionRef<void(Box&)> visit) const {
    exec::for_each_slab_box(
        job_, inputs_, cutting(), [&](const exec::ReductionBox& on_device) { visit_box(on_device, visit); },
        share);
  }

 private:
  bool is_too_large(const View& labels) const { return job_.on_gpu() && labels.size() > most_gpu_pixels; }

  void visit_box(const exec::ReductionBox& on_device, FunctionRef<void(Box&)> visit) const {
    if (is_too_large(on_device.inputs.back())) throw OutOfMemory("a slab has too many pixels");
    Box box(job_, query_, chunk_, on_device);
    visit(box);
  }

  /// A cut between planes keeps the values in one piece, but sends the labels again. So where those are
  /// large, the pixels are cut first.
  exec::Cutting cutting() const {
    const View& values = inputs_.front();
    const View& labels = inputs_.back();
    const bool is_costly_to_send =
        job_.on_gpu() && labels.memory() == Memory::host &&
        labels.nbytes() >
            std::min(small_labels_bytes, job_.session().available_bytes() / small_labels_per_limit);
    if (!is_costly_to_send && !is_too_large(labels)) return {};
    Dims order;
    for (const bool of_pixels : {true, false}) {
      for (const i64 axis : memory_order(values))
        if ((axis >= values.rank() - labels.rank()) == of_pixels) order.push_back(axis);
    }
    return {.order = order};
  }

  Job& job_;
  const Query& query_;
  const Chunk& chunk_;
  std::vector<View> inputs_;
};

/// Quantiles cannot be merged, but the histograms of each round of their search can.
void find_quantiles_in_slabs(Job& job, const Boxes& boxes, PartialResult& total) {
  constexpr i64 most_host_bins = 1 << 25;
  const HostList<CellStats>& cells = total.statistics.cells;
  if (cells.empty()) return;
  const std::vector<f64> fractions = total.query.fractions();
  HostSearch search{.fractions = std::ssize(fractions)};
  search.bin_bits = gpu_bin_bits(job, std::ssize(cells), most_host_bins / search.fractions);
  search.brackets.resize(total.statistics.ranked.size());
  const i64 pairs = std::ssize(search.brackets) / SIDES;
  const i64 skipped = skipped_row(total.query, total.ids);
  for (i64 pair = 0; pair < pairs; ++pair) {
    const i64 cell = pair / search.fractions;
    open_brackets(&search.brackets[pair * SIDES], &cells[cell], f64_bits(fractions[pair % search.fractions]),
                  cell / total.query.planes() == skipped);
  }

  const Progress::Stage stage(job.progress(), share_of_quantiles);
  while (const u64 widest = std::ranges::max(search.brackets, {}, &Bracket::width).width) {
    search.bins.assign(search.brackets.size() << search.bin_bits, 0);
    const auto rounds_left = static_cast<double>(ceil_div(bit_width64(widest), search.bin_bits));
    boxes.visit_slabs((1 - job.progress().done()) / rounds_left,
                      [&](Box& box) { box.count_in_brackets(total.ids, search); });
    for (i64 side = 0; side < pairs * SIDES; side += SIDES)
      narrow_brackets(&search.brackets[side], &search.bins[side << search.bin_bits], search.bin_bits);
  }
  std::ranges::transform(search.brackets, total.statistics.ranked.begin(), &Bracket::low);
}

}  // namespace

PartialResult reduce(Job& job, const Query& query, const Chunk& chunk,
                     FunctionRef<PartialResult(Box&)> partial) {
  if (query.dtype == DType::float64) job.require_float64(query.operation());
  const Boxes boxes(job, query, chunk);
  PartialResult total;
  const auto whole = [&] { boxes.visit_whole([&](Box& box) { total = partial(box); }); };
  const auto in_slabs = [&] {
    const bool has_quantiles = query.mask().fractions > 0;
    total = {query};
    boxes.visit_slabs(has_quantiles ? 1 - share_of_quantiles : 1,
                      [&](Box& box) { merge_into(total, partial(box), box.first_plane()); });
    sort_rows(total, CancelCheck(job.progress()));
    if (has_quantiles) find_quantiles_in_slabs(job, boxes, total);
  };
  const Progress::Stage stage(job.progress(), 1);
  boxes.either(whole, in_slabs);
  return total;
}

PartialResult reduce(const Context& context, const Query& query, const Chunk& chunk) {
  Job job(context, chunk.arrays(), {});
  PartialResult result = reduce(job, query, chunk, [](Box& box) { return box.partial_result(); });
  job.finish();
  return result;
}

Table measure_image(Job& job, const Query& query, const Chunk& image, RowChooser choose_rows) {
  TableRequest request{choose_rows};
  const PartialResult total =
      reduce(job, query, image, [&](Box& box) { return box.partial_result(&request); });
  return request.table ? *std::move(request.table) : table_of(job, total, choose_rows(total.ids));
}

Table measure_image(Job& job, const Query& query, const Chunk& image) {
  return measure_image(job, query, image, [&](const Array& present) {
    return select_rows(present, query.ids, query.background);
  });
}

}  // namespace voxpace::labels_detail

#include "ops/measure/labels/streaming.hpp"

#include <algorithm>
#include <functional>
#include <iterator>

#include "core/fail.hpp"
#include "ops/measure/labels/partial/merge.hpp"
#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/reduce.hpp"

namespace voxpace::labels_detail {
namespace {

// Labels up to both of these sizes are a small part of a slab.
constexpr i64 small_labels_bytes = 64 * MiB;
constexpr i64 small_labels_per_limit = 32;
// Each slab downloads its histograms, so they are kept well below its size.
constexpr i64 limit_bytes_per_bin = 128;
constexpr double share_of_slab_ids = 0.3;

i64 memory_limit(Job& job) { return job.on_gpu() ? job.session().memory_limit() : 0; }

Section axes_of(const Section& section, int first, int last) {
  return {Dims(section.origin.begin() + first, section.origin.begin() + last),
          Dims(section.shape.begin() + first, section.shape.begin() + last)};
}

/// Takes a slab, whose labels are never prepared ones, and its section of the leading axes.
using SlabVisitor = FunctionRef<void(Job&, const Chunk&, const Section&)>;

/// Cuts a chunk into slabs, and uploads those of its arrays that are on the host.
class Slabs {
 public:
  Slabs(Job& job, const Chunk& chunk, bool reads_values, double working_space = 1)
      : job_(job), origin_(chunk.origin), arrays_{chunk.labels.pixels()} {
    if (reads_values) arrays_.push_back(chunk.main_array());
    const View& labels = arrays_.front();
    leading_ = arrays_.back().rank() - labels.rank();
    plan_ = {.shape = arrays_.back().shape(),
             .cut_order = memory_order(arrays_.back()),
             .working_space = working_space};
    // A cut between planes keeps the values in one piece, but sends the labels again.
    const i64 small = std::min(small_labels_bytes, memory_limit(job) / small_labels_per_limit);
    if (labels.memory() == Memory::host && labels.nbytes() > small)
      plan_.cut_order = pixels_first(plan_.cut_order);
  }

  void for_each(double share, SlabVisitor visit) const {
    // An array travels with its axes in the order of memory, so that the host need not transpose it.
    const auto inputs = [&](const Slab& slab) {
      std::vector<View> views;
      for (const View& array : arrays_) {
        if (array.memory() == Memory::host)
          views.push_back(part_of(array, slab).transposed(memory_order(array)));
      }
      return views;
    };
    const auto step = [&](const Context& device, const Slab& slab, std::span<const Array> uploaded) {
      std::vector<View> views;
      views.reserve(arrays_.size());
      auto next = uploaded.begin();
      for (const View& array : arrays_) {
        views.push_back(array.memory() == Memory::host ? next++->transposed(inverse(memory_order(array)))
                                                       : part_of(array, slab));
      }
      Chunk chunk{views.front(), views.size() > 1 ? std::optional(views.back()) : std::nullopt, origin_};
      for (int axis = 0; axis < origin_.size(); ++axis)
        chunk.origin[axis] += slab.core.origin[leading_ + axis];
      Job job(device, {views.front(), views.back()});
      visit(job, chunk, axes_of(slab.core, 0, leading_));
      job.finish();
    };
    stream_slabs(job_.part(share), plan_, inputs, step);
  }

 private:
  View part_of(const View& array, const Slab& slab) const {
    return axes_of(slab.core, plan_.shape.size() - array.rank(), plan_.shape.size()).of(array);
  }

  Dims pixels_first(const Dims& axes) const {
    Dims order;
    for (const bool of_pixels : {true, false})
      std::ranges::copy_if(axes, std::back_inserter(order),
                           [&](i64 axis) { return (axis >= leading_) == of_pixels; });
    return order;
  }

  static Dims inverse(const Dims& order) {
    Dims places = order;
    for (int axis = 0; axis < order.size(); ++axis) places[static_cast<int>(order[axis])] = axis;
    return places;
  }

  Job& job_;
  Dims origin_;
  /// The labels, then the values if they are read.
  std::vector<View> arrays_;
  int leading_;
  SlabPlan plan_;
};

/// For each cell of a slab's layout, its index in the result of the whole.
std::vector<i64> cells_of(const Layout& layout, const Section& planes, const PartialResult& result) {
  const Array& ids = layout.labels.ids();
  const Selection rows = select_rows(result.ids, std::vector(ids.data<i64>(), ids.data<i64>() + ids.size()));
  if (std::ranges::count(rows.sources, Selection::absent) > 0)
    fail("labels changed while they were being read");

  const std::vector<i64> whole_planes = planes_in(planes, result.query.leading_shape);
  const Axes layout_planes(layout.leading_shape, {layout.leading_steps});
  const i64 all_planes = result.query.planes();
  std::vector<i64> cells(static_cast<std::size_t>(ids.size() * layout.planes));
  for (i64 plane = 0; plane < layout.planes; ++plane) {
    const i64 layout_plane = layout_planes.offsets(plane)[0];
    for (i64 row = 0; row < ids.size(); ++row)
      cells[row * layout.planes + layout_plane] = rows.sources[row] * all_planes + whole_planes[plane];
  }
  return cells;
}

/// The histograms of all the cells of `result`. A slab is sent only the brackets of its own.
Array count_in_slabs(const Slabs& slabs, const PartialResult& result, const MedianRound& round) {
  Array bins = Array::zeros(DType::uint64, {1, round.bin_count()});
  const i64 width = i64{MIDDLES} << round.bin_bits;
  slabs.for_each(round.share, [&](Job& job, const Chunk& slab, const Section& planes) {
    const PreparedLabels labels(job, slab.labels, share_of_slab_ids);
    const Layout layout(job, labels, slab.values);
    const std::vector<i64> cells = cells_of(layout, planes, result);
    std::vector<Bracket> brackets;
    brackets.reserve(MIDDLES * cells.size());
    for (const i64 cell : cells)
      std::copy_n(&round.brackets[MIDDLES * cell], MIDDLES, std::back_inserter(brackets));

    const Array found = histograms_on_gpu(job, layout, {brackets, round.bin_bits, 1 - share_of_slab_ids});
    for (i64 i = 0; i < std::ssize(cells); ++i) {
      u64* const totals = bins.data<u64>() + cells[i] * width;
      std::transform(totals, totals + width, found.data<u64>() + i * width, totals, std::plus());
    }
  });
  return bins;
}

/// Replaces each element of a dense int32 host array by its entry in `numbers`.
void renumber(Job& job, const View& rows, std::span<const i32> numbers) {
  constexpr i64 per_task = 1 << 18;
  job.parallel_for(ceil_div(rows.size(), per_task), 0, [&](i64 task, int) {
    const std::span some(rows.data<i32>() + task * per_task,
                         rows.data<i32>() + std::min((task + 1) * per_task, rows.size()));
    for (i32& row : some) row = numbers[row];
  });
}

}  // namespace

PartialResult reduce_whole_or_streamed(const Context& context, const Query& query, const Chunk& chunk) {
  const auto by_way_of = [&](auto read) {
    return [&, read](const Context& attempt) {
      Job job(attempt, {chunk.main_array(), chunk.labels.pixels()});
      PartialResult result = read(job, query, chunk);
      job.finish();
      return result;
    };
  };
  return resident_or_streamed(context, chunk.is_partly_on_host(), by_way_of(reduce_chunk),
                              by_way_of(reduce_in_slabs));
}

PartialResult reduce_in_slabs(Job& job, const Query& query, const Chunk& chunk) {
  const Slabs slabs(job, chunk, query.reads_values());
  const bool has_medians = query.has_any({Statistic::median}) && query.reads_values();
  // A slab has no use for the rows wanted, and of the medians it can only give the first brackets.
  Query of_slab = query;
  of_slab.ids.reset();
  std::ranges::replace(of_slab.columns, Statistic::median, Statistic::min);

  Merger merger(query);
  slabs.for_each(has_medians ? 1 - share_of_medians : 1,
                 [&](Job& part, const Chunk& slab, const Section& planes) {
                   if (slab.values) of_slab.leading_shape = planes.shape;
                   merger.add(reduce_chunk(part, of_slab, slab), slab.values ? planes : every_plane(query));
                 });
  PartialResult result = std::move(merger).finish(CancelCheck(job.progress()));

  if (has_medians) {
    result.medians = find_medians(
        job, query.dtype, result.statistics.cells,
        std::min(chunk.main_array().size(), memory_limit(job) / limit_bytes_per_bin), share_of_medians,
        [&](const MedianRound& round) { return count_in_slabs(slabs, result, round); });
  }
  // The pixels of prepared labels are rows, which stood in for ids so far.
  if (const Labels* const prepared = chunk.labels.prepared()) {
    for (u64& id : std::span(result.ids.data<u64>(), static_cast<std::size_t>(result.ids.size())))
      id = prepared->ids().data<u64>()[id];
  }
  return result;
}

NumberedPixels number_in_slabs(Job& job, const View& labels) {
  const Array rows(DType::int32, labels.shape());
  // The rows, and a copy of the labels in C order.
  const double working_space = 1 + double{sizeof(i32)} / static_cast<double>(size_of(labels.dtype()));
  IdRegister ids;
  Slabs(job, {labels, std::nullopt}, false, working_space)
      .for_each(1, [&](Job& part, const Chunk& slab, const Section&) {
        const PreparedLabels prepared(part, slab.labels, share_of_slab_ids);
        const View target = Section{slab.origin, slab.labels.shape()}.of(rows);
        const Array own_rows = target.is_dense() ? rows.sharing(target) : Array(DType::int32, target.shape());
        part.copy(prepared.rows(part, 1 - share_of_slab_ids), own_rows);
        renumber(part, own_rows, ids.enter(prepared.ids()));
        part.copy(own_rows, target);
      });
  const Numbering numbering = ids.sorted(id_type_of(labels.dtype()), CancelCheck(job.progress()));
  if (!std::ranges::is_sorted(numbering.rows)) renumber(job, rows, numbering.rows);
  return {numbering.ids, rows};
}

}  // namespace voxpace::labels_detail

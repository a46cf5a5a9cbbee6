// An array that is one box is measured once. Any other is read twice, in boxes: to list its objects, and to
// paint those that stay.

#include "voxpace/filter_labels.hpp"

#include <algorithm>

#include "exec/reduction.hpp"
#include "ops/segment/filter_labels/box.hpp"
#include "ops/segment/filter_labels/chunks.hpp"

namespace voxpace {
namespace filter_labels_detail {
namespace {

/// For the result and the table, in multiples of a slab.
constexpr double working_space = 2;

/// One call on labels that start at `origin` in the whole.
class Call {
 public:
  Call(const Context& context, const View& labels, const Dims& origin, const Whole& whole,
       std::span<const View> outs = {})
      : labels_(&labels, 1),
        origin_(origin),
        whole_(whole),
        order_(result_order(labels)),
        outs_(outs),
        job_(context, labels_, outs),
        outputs_(job_, labels_, outs) {}

  FilteredLabels filter(const FilterLabelsOptions& options) {
    FilteredLabels result;
    run([&] {
      if (is_one_box() && filter_one_box(options, result)) return;
      const double share = (1 - job_.progress().done()) / 2;
      const Survivors survivors = choose_survivors(labels().dtype(), list(share), options);
      result = {paint(survivors.list, share), survivors.count};
    });
    return result;
  }

  std::vector<Object> list_all() {
    std::vector<Object> objects;
    run([&] { objects = list(1); });
    return objects;
  }

  Array paint_all(std::span<const Survivor> survivors) {
    Array result;
    run([&] { result = paint(survivors, 1); });
    return result;
  }

 private:
  /// It gets a box, where that lies in the labels, and its share.
  using BoxVisitor = FunctionRef<void(const Box&, const Section&, double)>;

  const View& labels() const { return labels_.front(); }
  bool is_one_box() const { return held_ && labels().size() > 0 && labels().size() <= most_box_samples; }

  void run(FunctionRef<void()> work) {
    const auto whole = [&] {
      held_ = job_.to_device_dense(labels(), order_);
      work();
    };
    const auto in_slabs = [&] {
      held_.reset();
      work();
    };
    whole_or_in_slabs(job_, labels_, whole, in_slabs);
    job_.finish();
  }

  /// False if the ids have to be listed, and there are too many samples for that.
  bool filter_one_box(const FilterLabelsOptions& options, FilteredLabels& result) {
    const Box box = box_of(held_.value_or(View()), order_, origin_, whole_);
    Array target;
    const auto open_workspace = [&] {
      target = outputs_.workspace(0, labels().dtype(), labels().shape(), order_);
      return flattened(target);
    };
    const auto open_in_place = [&] {
      if (outs_.empty() || !is_same_array(outs_.front(), held_.value_or(View()))) return open_workspace();
      job_.commit_to_finish();
      target = {outs_.front(), outs_.front().owner()};
      return flattened(target);
    };
    std::optional<i64> count = filter_small_ids(job_, box, options, open_in_place);
    if (!count) {
      if (labels().size() > most_listed_samples) return false;
      const double share = (1 - job_.progress().done()) / 2;
      const ListedBox listed(job_, box, share);
      count = listed.filter(options, open_workspace(), share);
    }
    result = {outputs_.deliver(0, target), *count};
    return true;
  }

  /// Halves a section of dense labels along their slowest axis, until the parts are small enough.
  void cut_into_boxes(const View& dense, const Section& section, double share, BoxVisitor visit) const {
    if (dense.size() <= most_listed_samples) {
      visit(box_of(dense, order_, section.origin_from(origin_), whole_), section, share);
      return;
    }
    const auto is_long = [&](i64 each) { return dense.shape()[static_cast<int>(each)] > 1; };
    const auto axis = static_cast<int>(*std::ranges::find_if(order_, is_long));
    const i64 length = dense.shape()[axis];
    for (const auto& [start, stop] : {std::pair<i64, i64>(0, length / 2), {length / 2, length}}) {
      Section half = section;
      half.origin[axis] += start;
      half.shape[axis] = stop - start;
      cut_into_boxes(dense.sliced(axis, start, stop), half, share / 2, visit);
    }
  }

  void for_each_box(double share, BoxVisitor visit) {
    if (labels().size() == 0) return;
    if (held_) {
      cut_into_boxes(*held_, {Dims::filled(labels().rank(), 0), labels().shape()}, share, visit);
      return;
    }
    // A slab has at most 2^30 bytes, so it is one box, and running out of memory repeats no other.
    const auto visit_slab = [&](const exec::ReductionBox& slab) {
      cut_into_boxes(job_.to_device_dense(slab.inputs.front(), order_), slab.section, 1, visit);
    };
    exec::for_each_slab_box(job_, labels_, {.working_space = working_space}, visit_slab, share);
  }

  std::vector<Object> list(double share) {
    std::vector<Object> objects;
    std::size_t joined = 0;
    const auto join = [&] {
      sort_and_join(objects, CancelCheck(job_.progress()));
      joined = objects.size();
    };
    for_each_box(share, [&](const Box& box, const Section&, double part) {
      const std::vector<Object> own = ListedBox(job_, box, part).objects();
      objects.insert(objects.end(), own.begin(), own.end());
      if (objects.size() > 2 * joined) join();  // so that ids which recur take no more room
    });
    if (objects.size() > joined) join();
    return objects;
  }

  Array paint(std::span<const Survivor> survivors, double share) {
    const DType dtype = labels().dtype();
    const Array result = outs_.empty() ? job_.allocate_beside(labels(), dtype, labels().shape(), order_)
                                       : Array(outs_.front(), outs_.front().owner());
    // Where the result overlaps the labels, it waits on the host until the last box, so a failure loses
    // nothing.
    const bool overlaps = outputs_.overlaps_input(result);
    const View target = overlaps ? host_array(dtype, labels().shape(), order_) : result;
    for_each_box(share, [&](const Box& box, const Section& section, double part) {
      const View place = section.of(target);
      const Array painted = exec::Outputs(job_, {}, {&place, 1}).workspace(0, dtype, section.shape, order_);
      const ListedBox listed(job_, box, part / 2);
      listed.paint(listed.objects(), survivors, flattened(painted), part / 2);
      job_.copy(painted, place);
    });
    if (overlaps) job_.commit_to_finish();
    job_.copy(target, result);
    return result;
  }

  std::span<const View> labels_;
  Dims origin_;
  Whole whole_;
  Dims order_;
  std::span<const View> outs_;
  Job job_;
  exec::Outputs outputs_;
  /// The labels on the device, unless they are streamed.
  std::optional<View> held_;
};

FilteredLabels filter_whole(const Context& context, const View& labels, const FilterLabelsOptions& options,
                            std::span<const View> outs) {
  return Call(context, labels, Dims::filled(labels.rank(), 0), {labels.shape(), options}, outs)
      .filter(options);
}

}  // namespace

std::vector<Object> list_chunk(const Context& context, const View& chunk, const Dims& origin,
                               const Dims& whole_shape, const FilterLabelsOptions& options) {
  check_chunk(chunk.shape(), origin, whole_shape);
  return Call(context, chunk, origin, {whole_shape, options}).list_all();
}

Array paint_chunk(const Context& context, const View& chunk, const Dims& origin, const Dims& whole_shape,
                  const FilterLabelsOptions& options, std::span<const Survivor> survivors) {
  check_chunk(chunk.shape(), origin, whole_shape);
  return Call(context, chunk, origin, {whole_shape, options}).paint_all(survivors);
}

}  // namespace filter_labels_detail

FilteredLabels filter_labels(const Context& context, const View& labels, const FilterLabelsOptions& options) {
  return filter_labels_detail::filter_whole(context, labels, options, {});
}

i64 filter_labels(const Context& context, const View& labels, const View& out,
                  const FilterLabelsOptions& options) {
  check_output("out", out, labels.dtype(), labels.shape());
  return filter_labels_detail::filter_whole(context, labels, options, {&out, 1}).count;
}

}  // namespace voxpace

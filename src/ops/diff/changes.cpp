#include "voxpace/changes.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "exec/outputs.hpp"
#include "exec/slabs.hpp"
#include "ops/diff/dispatch.hpp"
#include "ops/diff/streaming.hpp"

namespace voxpace {
namespace {

using namespace diff_detail;

/// Sorts dense host arrays by their indices.
void sort_by_index(const Changes& found) {
  std::vector<std::pair<i64, i64>> places;
  places.reserve(static_cast<std::size_t>(found.indices.size()));
  for (const i64 index : found.indices.elements<i64>()) places.emplace_back(index, std::ssize(places));
  std::sort(places.begin(), places.end(), [](auto a, auto b) { return a.first < b.first; });
  for (const View& part : {found.indices, found.old_values, found.new_values}) {
    if (part.size() == 0) continue;
    visit_size(size_of(part.dtype()), [&]<class T>(T) {
      const std::vector<T> unsorted(part.data<T>(), part.data<T>() + part.size());
      std::transform(places.begin(), places.end(), part.data<T>(),
                     [&](auto place) { return unsorted[place.second]; });
    });
  }
}

/// The changes between two arrays, counted and ready to be listed in C order. Out of their memory order,
/// arrays are read so slowly that it pays to find a few changes in that order and sort them.
class Listing {
 public:
  Listing(Job& job, const View& before, const View& after, const Region& region)
      : job_(job),
        region_(region),
        before_(job.to_device(region.of(before))),
        after_(job.to_device(region.of(after))) {
    const Dims wanted = c_order(after.rank());
    comparison_ = compare(job, before_, after_, region.order == wanted ? 0.6 : 0.2);
    if (region.order == wanted || count() <= most_changes_to_sort()) return;
    const Dims back = inverse(region.order);
    region_.order = wanted;
    comparison_.reset();
    comparison_ = compare(job, before_.transposed(back), after_.transposed(back), 0.4);
  }

  i64 count() const { return comparison_->totals().changes; }

  /// Values that are empty are not wanted.
  void write(const Changes& out) const {
    if (count() == 0) return;
    comparison_->list(region_, {out.indices, out.old_values, out.new_values}, 0.4);
    if (region_.order == c_order(region_.order.size())) return;
    const Changes on_host{job_.to_host(out.indices), job_.to_host(out.old_values),
                          job_.to_host(out.new_values)};
    sort_by_index(on_host);
    job_.copy(on_host.indices, out.indices);
    job_.copy(on_host.old_values, out.old_values);
    job_.copy(on_host.new_values, out.new_values);
  }

 private:
  i64 most_changes_to_sort() const {
    constexpr i64 most_between_cancels = i64{1} << 19;
    const i64 voxels_read_in_the_time_of_one = job_.on_gpu() ? 2048 : 16;
    return std::min(region_.voxels() / voxels_read_in_the_time_of_one, most_between_cancels);
  }

  Job& job_;
  Region region_;
  Array before_;
  Array after_;
  std::unique_ptr<Comparison> comparison_;
};

/// The results are on the host.
Changes streamed_changes(Job& job, const View& before, const View& after, Region region) {
  region.order = c_order(after.rank());
  const PatchData patch = stream_patch(job, before, after, region, 0.9);
  if (patch.totals.changes == 0) {
    return {Array(DType::int64, {0}), Array(patch.dtype, {0}), Array(patch.dtype, {0})};
  }
  const auto values = [&](Side side) { return patch.storage.sharing(patch.typed_values(side)); };
  return {cpu::list_indices(job, patch, 0.1), values(Side::old_values), values(Side::new_values)};
}

/// The part of the caller's views that `count` changes take.
std::vector<View> front_of(std::span<const View> outs, i64 count) {
  std::vector<View> front;
  for (const View& out : outs) {
    if (count > out.size()) fail("out has room for {} changes, but there are {}", out.size(), count);
    front.push_back(out.sliced(0, 0, count));
  }
  return front;
}

Changes run(const Context& context, const View& before, const View& after, const Region& region,
            std::span<const View> outs, bool wants_values = true) {
  const std::array inputs{after, before};
  Job job(context, inputs, outs);
  Changes found;
  const auto whole = [&] {
    const Listing listing(job, before, after, region);
    const std::vector<View> front = front_of(outs, listing.count());
    const auto workspace = [&](std::size_t index, DType dtype) {
      return exec::Outputs(job, inputs, front).workspace(index, dtype, {listing.count()}, {0});
    };
    Changes listed{workspace(0, DType::int64)};
    if (wants_values) listed = {listed.indices, workspace(1, after.dtype()), workspace(2, after.dtype())};
    listing.write(listed);
    found = listed;
  };
  whole_or_in_slabs(job, std::array{region.of(after), region.of(before)}, whole,
                    [&] { found = streamed_changes(job, before, after, region); });

  const std::vector<View> front = front_of(outs, found.indices.size());
  const exec::Outputs outputs(job, inputs, front);
  found.indices = outputs.deliver(0, found.indices);
  if (wants_values)
    found = {found.indices, outputs.deliver(1, found.old_values), outputs.deliver(2, found.new_values)};
  job.finish();
  return found;
}

}  // namespace

Changes changes(const Context& context, const View& before, const View& after, const DiffOptions& options) {
  return run(context, before, after, checked_region(before, after, options.box), {});
}

Array changed_indices(const Context& context, const View& before, const View& after,
                      const DiffOptions& options) {
  return run(context, before, after, checked_region(before, after, options.box), {}, /*wants_values=*/false)
      .indices;
}

i64 changes(const Context& context, const View& before, const View& after, const ChangesView& out,
            const DiffOptions& options) {
  const Region region = checked_region(before, after, options.box);
  const i64 room = out.indices.size();
  check_output("out.indices", out.indices, DType::int64, {room});
  check_output("out.old_values", out.old_values, after.dtype(), {room});
  check_output("out.new_values", out.new_values, after.dtype(), {room});
  return run(context, before, after, region, std::array{out.indices, out.old_values, out.new_values})
      .indices.size();
}

void compile_diff_kernels(const Context& context, DType dtype) {
  Job job(context, {});
  compile_patch_kernels(job, dtype);
  job.finish();
}

}  // namespace voxpace

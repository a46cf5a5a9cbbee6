#include "voxpace/changes.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "diff/engine.hpp"

namespace voxpace {
namespace {

using namespace diff_detail;

/// The changes between two arrays, counted and ready to be listed in C order.
class Listing {
 public:
  Listing(Job& job, const View& before, const View& after, const Region& region) : region_(region) {
    // Against the grain of its memory, a CPU reads an array so slowly that it pays to sort a modest result.
    constexpr i64 voxels_per_sorted_change = 16;
    const Dims wanted = c_order(after.rank());
    if (!job.on_gpu() && region_.order != wanted) {
      comparison_ = compare(job, region_.of(before), region_.of(after), 0.25);
      needs_sorting_ = count() <= std::min(region_.voxels() / voxels_per_sorted_change, most_sorted_changes);
      if (needs_sorting_) return;
    }
    region_.order = wanted;
    comparison_ = compare(job, region_.of(before), region_.of(after), 0.5);
  }

  i64 count() const { return comparison_->totals().changes; }

  void write(const Changes& out) const {
    if (count() == 0) return;
    comparison_->list(region_, {out.indices, out.old_values, out.new_values}, 0.25);
    if (needs_sorting_) visit_size(size_of(out.old_values.dtype()), [&]<class T>(T) { sort<T>(out); });
  }

 private:
  /// A sort cannot be cancelled, so it must be short.
  static constexpr i64 most_sorted_changes = i64{1} << 20;

  static std::vector<std::pair<i64, i64>> sorted_with_places(std::span<const i64> indices) {
    std::vector<std::pair<i64, i64>> pairs;
    pairs.reserve(indices.size());
    for (const i64 index : indices) pairs.emplace_back(index, std::ssize(pairs));
    std::sort(pairs.begin(), pairs.end());
    return pairs;
  }

  template <class T>
  static void sort(const Changes& found) {
    const auto pairs = sorted_with_places(found.indices.elements<i64>());
    std::transform(pairs.begin(), pairs.end(), found.indices.data<i64>(),
                   [](auto pair) { return pair.first; });
    for (T* values : {found.old_values.data<T>(), found.new_values.data<T>()}) {
      const std::vector<T> unsorted(values, values + pairs.size());
      std::transform(pairs.begin(), pairs.end(), values, [&](auto pair) { return unsorted[pair.second]; });
    }
  }

  Region region_;
  std::unique_ptr<Comparison> comparison_;
  bool needs_sorting_ = false;
};

}  // namespace

Changes changes(const Context& context, const View& before, const View& after, const DiffOptions& options) {
  const Region region = checked_region(before, after, options.box);
  Job job(context, {after, before});
  const Listing listing(job, before, after, region);
  const auto allocate = [&](DType dtype) { return job.allocate(dtype, {listing.count()}); };
  Changes found{allocate(DType::int64), allocate(after.dtype()), allocate(after.dtype())};
  listing.write(found);
  for (Array* part : {&found.indices, &found.old_values, &found.new_values})
    *part = job.deliver(*part, after);
  job.finish();
  return found;
}

i64 changes(const Context& context, const View& before, const View& after, const ChangesView& out,
            const DiffOptions& options) {
  const Region region = checked_region(before, after, options.box);
  const i64 room = out.indices.size();
  check_output("out.indices", out.indices, DType::int64, {room});
  check_output("out.old_values", out.old_values, after.dtype(), {room});
  check_output("out.new_values", out.new_values, after.dtype(), {room});

  Job job(context, {after, before, out.indices, out.old_values, out.new_values});
  const Listing listing(job, before, after, region);
  const i64 count = listing.count();
  if (count > room) fail("out has room for {} changes, but there are {}", room, count);
  const auto front = [&](const View& part) { return part.sliced(0, 0, count); };
  const auto workspace = [&](const View& part) { return job.workspace_for(front(part), {before, after}); };
  const Changes found{workspace(out.indices), workspace(out.old_values), workspace(out.new_values)};
  listing.write(found);
  job.copy(found.indices, front(out.indices));
  job.copy(found.old_values, front(out.old_values));
  job.copy(found.new_values, front(out.new_values));
  job.finish();
  return count;
}

void compile_diff_kernels(const Context& context, DType dtype) {
  Job job(context, {});
  warm_up(job, dtype);
  job.finish();
}

}  // namespace voxpace

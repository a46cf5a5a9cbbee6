#include "exec/separable.hpp"

#include <algorithm>
#include <array>

#include "core/shape.hpp"
#include "exec/slabs.hpp"

namespace voxpace::exec {
namespace {

// A slab, the next one, the result, and a body's own copies.
constexpr i64 slabs_in_limit = 10;
// The smallest slab stays this small, so that it also fits a device that others have nearly filled.
constexpr i64 most_uncut_bytes = 64 * MiB;
constexpr i64 most_slab_bytes = 1 * GiB;

i64 samples_per_slab(Job& job, DType working, i64 most_bytes) {
  return std::max<i64>(
      std::min(job.session().available_bytes() / slabs_in_limit, most_bytes) / size_of(working), 1);
}

/// The axes of one pass, from `first` up to `end`.
struct AxisGroup {
  int first;
  int end;
  bool has_whole_lines;
};

Dims axes_between(const Dims& axes, int first, int end) {
  return Dims(axes.begin() + first, axes.begin() + end);
}

/// Each group has as many axes as fit a slab at their full length, and at least one.
std::vector<AxisGroup> group_axes(Job& job, const AxisByAxis& separable, const View& input) {
  const Dims& axes = separable.axes;
  // The axes that are fastest in memory go together, so that slabs are read in long runs.
  const auto stride = [&](int index) { return std::abs(input.strides()[static_cast<int>(axes[index])]); };
  const bool starts_fast = stride(0) < stride(axes.size() - 1);
  std::vector<AxisGroup> groups;
  for (int first = 0, end = axes.size(); first < end;) {
    const auto group_of = [&](int count) {
      const int start = starts_fast ? first : end - count;
      return AxisGroup{
          start, start + count,
          whole_lines_fit(job, input.shape(), axes_between(axes, start, start + count), separable.working)};
    };
    int count = end - first;
    while (count > 1 && !group_of(count).has_whole_lines) --count;
    groups.insert(starts_fast ? groups.end() : groups.begin(), group_of(count));
    starts_fast ? first += count : end -= count;
  }
  return groups;
}

}  // namespace

bool whole_lines_fit(Job& job, const Dims& shape, const Dims& axes, DType working) {
  i64 samples = 1;
  for (const i64 axis : axes) samples *= shape[static_cast<int>(axis)];
  return samples <= samples_per_slab(job, working, most_uncut_bytes);
}

void stream_whole_lines(Job& job, Filter filter, const Dims& axes, const FilterBox& box, double share) {
  for (const i64 axis : axes) filter.reach[axis] = {.halo = Reach::whole_line};
  stream_filter(job, filter, box, share);
}

bool has_cheap_halos(Job& job, const Filter& filter, const View& input, DType working) {
  // Slabs are cut along the slowest axis, perhaps till halos are half of them, and then along the next, which
  // must stay far longer.
  constexpr std::array<i64, 2> halos_per_slab{6, 12};
  i64 samples = 1;
  std::size_t cut_axes = 0;
  for (const i64 axis : memory_order(input)) {
    const Reach& reach = filter.reach[axis];
    if (reach.halo == 0) continue;
    const i64 length = input.shape()[static_cast<int>(axis)];
    const i64 halo = round_up(std::min(reach.halo, length), reach.alignment);
    samples *=
        cut_axes < halos_per_slab.size() ? std::min(halos_per_slab[cut_axes++] * halo, length) : length;
  }
  return samples <= samples_per_slab(job, working, most_slab_bytes);
}

void stream_separable(Job& job, const AxisByAxis& separable, const FilterBox& box, double share) {
  const Progress::Stage all_passes(job.progress(), share);
  const View& input = box.inputs.front();
  const bool overlaps = may_overlap(input, box.out);
  const Filter whole = separable.filter_for(0, separable.axes.size(), box.out.dtype());
  if (!overlaps && has_cheap_halos(job, whole, input, separable.working) &&
      fits_device([&] { stream_filter(job, whole, box); })) {
    return;
  }

  const std::vector<AxisGroup> groups = group_axes(job, separable, input);
  // A pass that cuts lines may find no room at all, so the input has to outlast those before it.
  const bool may_lose_input = overlaps && !std::ranges::all_of(groups, &AxisGroup::has_whole_lines);
  const bool waits_in_out =
      box.out.dtype() == separable.working && box.out.memory() == Memory::host && !may_lose_input;
  const View between =
      groups.size() == 1 || waits_in_out ? box.out : host_array(separable.working, input.shape(), box.order);
  const double share_each = (1 - job.progress().done()) / static_cast<double>(groups.size());
  for (const AxisGroup& group : groups) {
    const Progress::Stage this_pass(job.progress(), share_each);
    const FilterBox pass{{group.first == 0 ? &input : &between, 1},
                         group.end == separable.axes.size() ? box.out : between,
                         box.order};
    const Filter filter = separable.filter_for(group.first, group.end, pass.out.dtype());
    if (group.has_whole_lines) {
      stream_whole_lines(job, filter, axes_between(separable.axes, group.first, group.end), pass);
    } else {
      filter.stream ? filter.stream(job, pass) : stream_filter(job, filter, pass);
    }
  }
}

}  // namespace voxpace::exec

#include <algorithm>
#include <cstring>

#include "ops/measure/minmax/cpu/lines.hpp"
#include "ops/measure/minmax/sweep.hpp"

namespace voxpace::minmax_detail {
namespace {

constexpr i64 task_bytes = 1 * MiB;
// Lines that lie side by side are read in strips: wide enough to stream, and their extremes stay in L1.
constexpr i64 strip_bytes = 8 * KiB;
constexpr i64 least_strip_bytes = 1 * KiB;
// Shorter chunks of a strip would write too many partials.
constexpr i64 least_chunk_rows = 512;
constexpr i64 slots_per_merge = 256;
constexpr i64 outputs_per_merge = 1024;

/// Whether the extreme `value` at `at` takes over from `held` at `held_at`. -1 counts as the last position.
template <class T>
bool takes_over(T value, i64 at, T held, i64 held_at, bool is_beyond, NanPolicy nan) {
  const bool is_earlier = static_cast<u64>(at) < static_cast<u64>(held_at);
  if (nan == NanPolicy::omit && held != held) return value == value;
  if (nan == NanPolicy::propagate && value != value) return held == held || is_earlier;
  return is_beyond || (value == held && is_earlier);
}

/// One extreme of partials[slot][output]; the positions may be null.
template <class T>
struct Side {
  T* values;
  i64* positions;
};

template <class T, class Beyond>
void merge_side(Side<T> from, i64 slots, i64 slot_step, Side<T> to, i64 count, NanPolicy nan, Beyond beyond) {
  const bool has_positions = to.positions != nullptr;
  for (i64 slot = 0; slot < slots; ++slot) {
    for (i64 i = 0; i < count; ++i) {
      const T value = from.values[slot * slot_step + i];
      const i64 at = has_positions ? from.positions[slot * slot_step + i] : 0;
      if (slot == 0 || takes_over(value, at, to.values[i], has_positions ? to.positions[i] : 0,
                                  beyond(value, to.values[i]), nan)) {
        to.values[i] = value;
        if (has_positions) to.positions[i] = at;
      }
    }
  }
}

/// A sweep's lines as blocks that find_extremes can take: runs of lines a fixed step apart.
struct Blocks {
  Blocks(const Sweep& sweep, i64 item_bytes) {
    Axes input_only;
    for (const Axis& axis : sweep.others) input_only.push_back({axis.extent, {axis.stride[input]}});
    run = input_only.collapsed().take_fastest();
    const i64 most =
        sweep.runs_along_rows() ? std::min(task_bytes / sweep.chunk_length, strip_bytes) : strip_bytes;
    per_run = ceil_div(run.extent, std::max<i64>(most / item_bytes, 1));
    width = ceil_div(run.extent, per_run);
    per_run = ceil_div(run.extent, width);
    per_chunk = sweep.others.count() / run.extent * per_run;
    per_task = std::max<i64>(task_bytes / (width * sweep.chunk_length * item_bytes + least_strip_bytes), 1);
  }

  Axis run;
  i64 width;
  i64 per_run;
  i64 per_chunk;
  i64 per_task;
};

class CpuEngine final : public Engine {
 public:
  CpuEngine(Job& job, const Plan& plan) : job_(job), plan_(plan), item_bytes_(size_of(plan.dtype)) {}

  std::vector<Sweep> sweeps_for(const View& data) const override {
    std::vector<Sweep> sweeps = plan_sweeps(data, plan_, item_bytes_, least_strip_bytes);
    for (Sweep& sweep : sweeps) {
      const i64 width = sweep.runs_along_rows() ? 1 : sweep.others.count();
      const i64 longest = std::max(task_bytes / (width * item_bytes_), least_chunk_rows);
      sweep.chunk_length = std::min(sweep.line.extent, longest);
    }
    return sweeps;
  }

  void sweep(const View& data, const Sweep& sweep, const Extremes& partials) const override {
    const Blocks blocks(sweep, item_bytes_);
    const i64 count = blocks.per_chunk * sweep.chunks();
    job_.parallel_for(ceil_div(count, blocks.per_task), sweep.share, [&](i64 task, int) {
      std::vector<u64> values(static_cast<std::size_t>(2 * blocks.width));
      std::vector<i32> indices(plan_.positions ? values.size() : 0);
      for (i64 block = task * blocks.per_task; block < std::min(count, (task + 1) * blocks.per_task);
           ++block) {
        const i64 chunk = block / blocks.per_chunk;
        const i64 run = block % blocks.per_chunk / blocks.per_run;
        const i64 column = block % blocks.per_run * blocks.width;
        const i64 first_line = run * blocks.run.extent + column;
        const i64 skipped = chunk * sweep.chunk_length;
        const i64 first_item =
            sweep.start[input] + sweep.others.offsets(first_line)[input] + skipped * sweep.line.stride[input];
        const Lines lines{.dtype = plan_.dtype,
                          .nan = plan_.nan,
                          .data = data.bytes() + first_item * item_bytes_,
                          .count = std::min(blocks.width, blocks.run.extent - column),
                          .length = std::min(sweep.chunk_length, sweep.line.extent - skipped),
                          .line_step = blocks.run.stride[input],
                          .item_step = sweep.line.stride[input],
                          .lows = values.data(),
                          .highs = values.data() + blocks.width,
                          .low_indices = plan_.positions ? indices.data() : nullptr,
                          .high_indices = plan_.positions ? indices.data() + blocks.width : nullptr};
        find_extremes(lines);
        scatter(lines, sweep, first_line, chunk, partials);
      }
    });
  }

  i64 fan_in(i64 /*slots*/, i64 /*outputs*/) const override { return slots_per_merge; }

  void merge(const Extremes& from, i64 slots, i64 outputs, const Extremes& to) const override {
    const i64 tasks_across = ceil_div(outputs, outputs_per_merge);
    job_.parallel_for(ceil_div(slots, slots_per_merge) * tasks_across, 0, [&](i64 task, int) {
      const i64 new_slot = task / tasks_across;
      const i64 first_slot = new_slot * slots_per_merge;
      const i64 output = task % tasks_across * outputs_per_merge;
      visit_dtype(plan_.dtype, [&]<class T>(T) {
        const auto side = [&](const View& values, const View& positions, i64 slot) {
          const i64 at = slot * outputs + output;
          return Side<T>{values.data<T>() + at, plan_.positions ? positions.data<i64>() + at : nullptr};
        };
        const i64 joined = std::min(slots_per_merge, slots - first_slot);
        const i64 count = std::min(outputs_per_merge, outputs - output);
        merge_side(side(from.min, from.argmin, first_slot), joined, outputs,
                   side(to.min, to.argmin, new_slot), count, plan_.nan, std::less<T>());
        merge_side(side(from.max, from.argmax, first_slot), joined, outputs,
                   side(to.max, to.argmax, new_slot), count, plan_.nan, std::greater<T>());
      });
    });
  }

 private:
  /// Moves a block's extremes to their places, one stretch of the fastest axis at a time.
  void scatter(const Lines& lines, const Sweep& sweep, i64 first_line, i64 chunk,
               const Extremes& partials) const {
    const Axis across = Axes(sweep.others).take_fastest();
    const i64 along = sweep.line.stride[position];
    for (i64 done = 0; done < lines.count;) {
      const i64 count = std::min(lines.count - done, across.extent - (first_line + done) % across.extent);
      const Offsets at = sweep.others.offsets(first_line + done);
      const i64 first_target = sweep.start[target] + at[target] + chunk * sweep.line.stride[target];
      const i64 first_position = sweep.start[position] + at[position] + chunk * sweep.chunk_length * along;
      const auto place = [&](const void* values, const i32* indices, const View& to_values,
                             const View& to_positions) {
        const i64 step = across.stride[target];
        visit_size(item_bytes_, [&]<class Bits>(Bits) {
          const std::byte* from = static_cast<const std::byte*>(values) + done * sizeof(Bits);
          Bits* to = to_values.data<Bits>() + first_target;
          if (step == 1) std::memcpy(to, from, static_cast<std::size_t>(count) * sizeof(Bits));
          for (i64 i = 0; i < count && step != 1; ++i)
            std::memcpy(to + i * step, from + i * sizeof(Bits), sizeof(Bits));
        });
        for (i64 i = 0; i < count && indices != nullptr; ++i) {
          const i64 index = indices[done + i];
          to_positions.data<i64>()[first_target + i * step] =
              index < 0 ? -1 : first_position + i * across.stride[position] + index * along;
        }
      };
      place(lines.lows, lines.low_indices, partials.min, partials.argmin);
      place(lines.highs, lines.high_indices, partials.max, partials.argmax);
      done += count;
    }
  }

  Job& job_;
  const Plan& plan_;
  i64 item_bytes_;
};

}  // namespace

std::unique_ptr<Engine> cpu_engine(Job& job, const Plan& plan) {
  return std::make_unique<CpuEngine>(job, plan);
}

}  // namespace voxpace::minmax_detail

#include "runtime/strided_copy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "core/axes.hpp"
#include "core/shape.hpp"
#include "kernels/strided_copy.hpp"

namespace voxpace {
namespace {

enum Operand : u8 { source_bytes, target_bytes };

constexpr int group_size = 256;
/// Shorter rows would leave most of a tile idle.
constexpr i64 least_row_units = 400;
constexpr i64 task_bytes = 1 * MiB;
constexpr i64 most_channels = 8;
/// Of each channel in turn, so that the lines stay in the cache until the last.
constexpr i64 pixels_per_stretch = 1024;
constexpr i64 cache_line_bytes = 64;
/// In units, of the squares that a transposing copy moves.
constexpr i64 square_side = 64;

/// A copy as a loop nest over units of equal size, in the target's memory order.
struct Walk {
  Axes axes;
  i64 unit;
};

/// The unit is the largest power of two, up to `widest`, that divides every contiguous run and its address.
Walk plan_walk(const View& source, const View& target, i64 widest) {
  Axes axes = Axes(source.shape(), {source.strides(), target.strides()}).in_memory_order(target_bytes);
  axes.push_back({size_of(source.dtype()), {1, 1}});
  axes = axes.collapsed();
  const bool has_runs = axes.size() > 0 && axes[axes.size() - 1].stride == Offsets{1, 1};
  const i64 run = has_runs ? axes.take_fastest().extent : 1;

  i64 multiples = widest | run | start_alignment(source) | start_alignment(target);
  for (const Axis& axis : axes) multiples |= axis.stride[source_bytes] | axis.stride[target_bytes];
  const i64 unit = i64{1} << std::countr_zero(static_cast<u64>(multiples));
  axes.push_back({run / unit, {unit, unit}});
  return {axes.collapsed(), unit};
}

/// Calls `visit(offsets, count, line)` for stretches of the walk's fastest axis, in parallel. If that is as
/// short as a pixel's channels, they are of the next axis.
template <class Visit>
void for_each_stretch(Job& job, Walk walk, double share, const Visit& visit) {
  const bool has_channels = walk.axes.size() > 1 && walk.axes[walk.axes.size() - 1].extent <= most_channels;
  const Axis channels = has_channels ? walk.axes.take_fastest() : Axis{1, {}};
  const i64 units = walk.axes.count();
  const i64 units_per_task = task_bytes / walk.unit / channels.extent;
  const i64 longest = has_channels ? pixels_per_stretch : units_per_task;
  const Axis line = walk.axes.take_fastest();
  job.parallel_for(ceil_div(units, units_per_task), share, [&](i64 task, int) {
    const i64 end = std::min(units, (task + 1) * units_per_task);
    for (i64 at = task * units_per_task; at < end;) {
      const i64 column = at % line.extent;
      const i64 count = std::min({line.extent - column, end - at, longest});
      Offsets start = walk.axes.offsets(at / line.extent);
      for (const Operand side : {source_bytes, target_bytes}) start[side] += column * line.stride[side];
      for (i64 channel = 0; channel < channels.extent; ++channel) {
        visit(start, count, line.stride);
        for (const Operand side : {source_bytes, target_bytes}) start[side] += channels.stride[side];
      }
      at += count;
    }
  });
}

/// The steps are in bytes.
template <class Unit>
void copy_units(const std::byte* from, i64 from_step, std::byte* to, i64 to_step, i64 count) {
  if (from_step == sizeof(Unit) && to_step == sizeof(Unit)) {
    std::memcpy(to, from, static_cast<std::size_t>(count) * sizeof(Unit));
    return;
  }
  for (i64 i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, sizeof(Unit));
}

/// The axis along which the source's units share cache lines, if along the target's fastest they do not.
std::optional<int> crossing_axis(const Axes& axes) {
  const auto step = [](const Axis& axis) { return std::abs(axis.stride[source_bytes]); };
  const int last = axes.size() - 1;
  if (last < 1 || axes[last].extent <= most_channels || step(axes[last]) < cache_line_bytes)
    return std::nullopt;
  for (int axis = 0; axis < last; ++axis) {
    if (axes[axis].extent > 1 && step(axes[axis]) > 0 && step(axes[axis]) < cache_line_bytes / 4) return axis;
  }
  return std::nullopt;
}

/// Moves squares through a buffer, so that both arrays are read and written in whole cache lines.
template <class Unit>
void transpose_on_host(Job& job, Axes axes, int crossing, const std::byte* source, std::byte* target,
                       double share) {
  const Axis along = axes.take_fastest();
  const Axis across = axes.take(crossing);
  const i64 squares_along = ceil_div(along.extent, square_side);
  const i64 squares_across = ceil_div(across.extent, square_side);
  const auto move_square = [&](i64 square) {
    const i64 x = square % squares_along * square_side;
    const i64 y = square / squares_along % squares_across * square_side;
    const i64 width = std::min(square_side, along.extent - x);
    const i64 height = std::min(square_side, across.extent - y);
    Offsets start = axes.offsets(square / squares_along / squares_across);
    for (const Operand side : {source_bytes, target_bytes})
      start[side] += x * along.stride[side] + y * across.stride[side];

    std::array<std::array<Unit, square_side>, square_side> buffer;
    for (i64 i = 0; i < width; ++i) {
      copy_units<Unit>(source + start[source_bytes] + i * along.stride[source_bytes],
                       across.stride[source_bytes], reinterpret_cast<std::byte*>(buffer[i].data()),
                       sizeof(Unit), height);
    }
    for (i64 j = 0; j < height; ++j) {
      copy_units<Unit>(reinterpret_cast<const std::byte*>(&buffer[0][j]), sizeof(buffer[0]),
                       target + start[target_bytes] + j * across.stride[target_bytes],
                       along.stride[target_bytes], width);
    }
  };
  const i64 squares = axes.count() * squares_across * squares_along;
  constexpr i64 per_task = task_bytes / (square_side * square_side * i64{sizeof(Unit)});
  job.parallel_for(ceil_div(squares, per_task), share, [&](i64 task, int) {
    for (i64 square = task * per_task; square < std::min(squares, (task + 1) * per_task); ++square)
      move_square(square);
  });
}

void launch_walk(PacedSession& session, const View& source, const View& target, std::optional<u8> fill,
                 double share) {
  Walk walk = plan_walk(source, target, pack_bytes);
  const bool in_rows = walk.axes.size() <= 1 || walk.axes[walk.axes.size() - 1].extent >= least_row_units;
  const Axis line = in_rows ? walk.axes.take_fastest() : Axis{walk.axes.count(), {}};
  const i64 rows = in_rows ? walk.axes.count() : 1;
  const i64 units_per_item = in_rows && walk.unit < 8 ? 8 : 4;
  // A gather is many times slower than a plain copy, so each has a variant, and a rate, of its own.
  const bool is_plain = in_rows && (line.extent == 1 || line.stride == Offsets{walk.unit, walk.unit});
  const gpu::Kernel kernel(kernels::strided_copy, "strided_copy", group_size,
                           {{"UNIT_BYTES", walk.unit},
                            {"UNITS_PER_ITEM", units_per_item},
                            {"IN_ROWS", in_rows},
                            {"IS_PLAIN", is_plain},
                            {"IS_FILL", fill.has_value()}});
  constexpr double worst_gather_cost = 8;
  const i64 row_tiles = ceil_div(line.extent, group_size * units_per_item);
  const double filled =
      static_cast<double>(line.extent) / static_cast<double>(row_tiles * group_size * units_per_item);
  session.launch(kernel,
                 {.tiles = rows * row_tiles,
                  .tile_cost = rows > 1 ? filled : 1,
                  .cost_spread = is_plain && rows == 1 ? 1 : worst_gather_cost,
                  .share = share},
                 fill ? View{} : source, target, walk.axes.table(), line.extent, line.stride[source_bytes],
                 line.stride[target_bytes], u32{fill.value_or(0)} * 0x01010101U);
}

}  // namespace

void copy_on_host(Job& job, const View& source, const View& target, double share) {
  const Walk walk = plan_walk(source, target, sizeof(u64));
  visit_size(walk.unit, [&]<class Unit>(Unit) {
    if (const std::optional<int> crossing = crossing_axis(walk.axes)) {
      transpose_on_host<Unit>(job, walk.axes, *crossing, source.bytes(), target.data(), share);
      return;
    }
    for_each_stretch(job, walk, share, [&](const Offsets& start, i64 count, const Offsets& step) {
      copy_units<Unit>(source.bytes() + start[source_bytes], step[source_bytes],
                       target.data() + start[target_bytes], step[target_bytes], count);
    });
  });
}

void fill_on_host(Job& job, const View& target, u8 byte, double share) {
  const Walk walk = plan_walk(target, target, 1);
  for_each_stretch(job, walk, share, [&](const Offsets& start, i64 count, const Offsets& step) {
    u8* to = target.data<u8>() + start[target_bytes];
    if (step[target_bytes] == 1) {
      std::memset(to, byte, static_cast<std::size_t>(count));
    } else {
      for (i64 i = 0; i < count; ++i) to[i * step[target_bytes]] = byte;
    }
  });
}

void copy_on_device(PacedSession& session, const View& source, const View& target, double share) {
  launch_walk(session, source, target, std::nullopt, share);
}

void fill_on_device(PacedSession& session, const View& target, u8 byte, double share) {
  // The driver's fill needs no compilation, but takes no gaps.
  if (is_dense_in(target, memory_order(target))) {
    session.fill(target, byte, share);
  } else {
    launch_walk(session, target, target, byte, share);
  }
}

}  // namespace voxpace

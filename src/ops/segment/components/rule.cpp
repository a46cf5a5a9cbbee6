#include "ops/segment/components/rule.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <ranges>

#include "core/fail.hpp"
#include "core/option_checks.hpp"
#include "core/shape.hpp"
#include "primitives/bit_mask.hpp"

namespace voxpace::components_detail {
namespace {

bool contains(const Dims& axes, i64 axis) { return std::ranges::count(axes, axis) > 0; }

int moves_in(const Dims& step) { return step.size() - static_cast<int>(std::ranges::count(step, 0)); }

/// The axes of a Grid: those of more than one sample, from the fastest.
Dims grid_axes(const Dims& shape, const Dims& order) {
  Dims axes;
  for (const i64 axis : std::views::reverse(order)) {
    if (shape[static_cast<int>(axis)] > 1) axes.push_back(axis);
  }
  return axes;
}

ValueType value_type_of(DType dtype) {
  ValueType type{size_of(dtype), magnitude_bits(dtype), ~u64{0}};
  if (dtype == DType::float32) type.infinity = std::bit_cast<u32>(std::numeric_limits<f32>::infinity());
  if (dtype == DType::float64) type.infinity = std::bit_cast<u64>(std::numeric_limits<f64>::infinity());
  return type;
}

u64 largest_label(DType dtype) {
  return ~u64{0} >> (64 - 8 * size_of(dtype) + (is_signed_integer(dtype) ? 1 : 0));
}

}  // namespace

Rule::Rule(DType input_dtype, const Dims& whole_shape, const LabelOptions& options)
    : shape(whole_shape), axes(checked_axes(options.axes, shape.size())), connectivity(options.connectivity) {
  check_connectivity(connectivity, axes.size());
  if (options.dtype) check_label_dtype("dtype", *options.dtype);
  if (options.by_value && input_dtype != DType::boolean) value_type = value_type_of(input_dtype);
}

Rule::Rule(const Dims& whole_shape, const FillHolesOptions& options)
    : Rule(DType::boolean, whole_shape, {.connectivity = options.connectivity, .axes = options.axes}) {
  finds_holes = true;
}

std::vector<Dims> steps_along(const Dims& axes, int rank, int most_moves) {
  std::vector<Dims> steps{Dims::filled(rank, 0)};
  // Each step is extended along the axes after the last that it moves along.
  for (std::size_t i = 0; i < steps.size() && moves_in(steps[i]) < most_moves; ++i) {
    Dims step = steps[i];
    const auto moves = [&](i64 axis) { return step[static_cast<int>(axis)] != 0; };
    for (const auto* axis = std::ranges::find_if(std::views::reverse(axes), moves).base(); axis != axes.end();
         ++axis) {
      for (const i64 move : {-1, 1}) {
        step[static_cast<int>(*axis)] = move;
        steps.push_back(step);
      }
      step[static_cast<int>(*axis)] = 0;
    }
  }
  return steps;
}

Grid grid_of(const Rule& rule, const Section& block, const Dims& order) {
  const Dims axes = grid_axes(block.shape, order);
  const Dims c_strides = dense_strides(block.shape);
  Grid grid{};
  grid.size = static_cast<i32>(element_count(block.shape));
  grid.rank = axes.size();
  grid.stride[0] = 1;
  for (int i = 0; i < axes.size(); ++i) {
    grid.stride[i + 1] = grid.stride[i] * static_cast<u32>(block.shape[static_cast<int>(axes[i])]);
    grid.c_stride[i] = static_cast<u32>(c_strides[static_cast<int>(axes[i])]);
  }
  grid.row_length = !axes.empty() && contains(rule.axes, axes[0]) ? grid.stride[1] : 1;
  if (!rule.finds_holes) return grid;

  grid.is_all_border = i32{rule.axes.empty()};
  for (const i64 each : rule.axes) {
    const auto axis = static_cast<int>(each);
    const bool is_first = block.origin[axis] == 0;
    const bool is_last = block.origin[axis] + block.shape[axis] == rule.shape[axis];
    if (block.shape[axis] == 1) {
      grid.is_all_border |= i32{is_first || is_last};
    } else {
      const auto number = std::ranges::find(axes, each) - axes.begin();
      grid.lower_borders |= u32{is_first} << number;
      grid.upper_borders |= u32{is_last} << number;
    }
  }
  return grid;
}

std::vector<Neighbour> neighbours_of(const Rule& rule, const Dims& block_shape, const Dims& order) {
  const Dims axes = grid_axes(block_shape, order);
  Dims across_rows;
  for (int i = 1; i < axes.size(); ++i) {
    if (contains(rule.axes, axes[i])) across_rows.push_back(i);
  }
  std::vector<Neighbour> neighbours;
  for (const Dims& step : steps_along(across_rows, axes.size(), rule.connectivity)) {
    Neighbour neighbour{};
    for (i32 i = 0, stride = 1; i < axes.size(); ++i) {
      neighbour.offset -= static_cast<i32>(step[i]) * stride;
      // A step back along the slowest axis needs no check: it leaves the block, where no sample is set.
      neighbour.back_axes |= u32{step[i] < 0 && i + 1 < axes.size()} << i;
      neighbour.forward_axes |= u32{step[i] > 0} << i;
      stride *= static_cast<i32>(block_shape[static_cast<int>(axes[i])]);
    }
    if (neighbour.offset <= 0) continue;
    neighbour.has_diagonals = i32{moves_in(step) < rule.connectivity && contains(rule.axes, axes[0])};
    neighbours.push_back(neighbour);
  }
  return neighbours;
}

void check_label_dtype(std::string_view name, DType dtype) {
  if (dtype == DType::boolean || is_float(dtype))
    fail<TypeError>("{} must be of an integer type to hold labels, but is {}", name, name_of(dtype));
}

DType label_dtype(std::optional<DType> asked, i64 count) {
  const auto holds_count = [&](DType dtype) { return static_cast<u64>(count) <= largest_label(dtype); };
  if (!asked) return holds_count(DType::int32) ? DType::int32 : DType::int64;
  if (!holds_count(*asked)) {
    fail("there are {} components, but the dtype {} holds at most {}", count, name_of(*asked),
         largest_label(*asked));
  }
  return *asked;
}

}  // namespace voxpace::components_detail

#include "ops/filter/morphology/reference.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/shape.hpp"
#include "support/arrays.hpp"

namespace voxpace::test {
namespace {

/// The sample that a position repeats, or -1 for the constant.
i64 fold(i64 position, i64 length, BorderMode mode) {
  while (position < 0 || position >= length) {
    const bool is_before = position < 0;
    switch (mode) {
      case BorderMode::constant: return -1;
      case BorderMode::nearest: return is_before ? 0 : length - 1;
      case BorderMode::wrap: position += is_before ? length : -length; break;
      case BorderMode::reflect: position = (is_before ? -1 : 2 * length - 1) - position; break;
      case BorderMode::mirror:
        position = length == 1 ? 0 : (is_before ? 0 : 2 * length - 2) - position;
        break;
    }
  }
  return position;
}

/// Along the listed axes.
std::vector<Dims> offsets_of(const Neighbourhood& options) {
  Dims extents(options.size.begin(), options.size.end());
  if (options.footprint) extents = options.footprint->shape();
  for (std::size_t i = 0; i < options.radius.size(); ++i)
    extents.push_back(2 * static_cast<i64>(options.radius[i] / options.spacing[i]) + 1);
  const Dims strides = dense_strides(extents);
  std::vector<Dims> offsets;
  for (i64 index = 0; index < element_count(extents); ++index) {
    Dims offset;
    double squared = 0;
    for (int i = 0; i < extents.size(); ++i) {
      const i64 step = index / strides[i] % extents[i] - extents[i] / 2;
      offset.push_back(step - options.origin[i]);
      if (!options.radius.empty() && step != 0)
        squared += std::pow(static_cast<double>(step) * options.spacing[i] / options.radius[i], 2);
    }
    if (squared <= 1 && (!options.footprint || options.footprint->data<const bool>()[index]))
      offsets.push_back(offset);
  }
  return offsets;
}

/// For each element, the index of the one at an offset from it, or -1 for the constant.
std::vector<i64> indices_at(const Dims& offset, const Dims& shape, const Neighbourhood& options) {
  const Dims axes = checked_axes(options.axes, shape.size());
  std::vector<i64> indices{0};
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto i = static_cast<int>(std::ranges::find(axes, axis) - axes.begin());
    std::vector<i64> line(shape[axis]);
    for (i64 at = 0; at < shape[axis]; ++at)
      line[at] = i < axes.size() ? fold(at + offset[i], shape[axis], options.mode[i]) : at;
    std::vector<i64> longer(indices.size() * line.size());
    i64* next = longer.data();
    for (const i64 index : indices) {
      for (const i64 at : line) *next++ = index < 0 || at < 0 ? -1 : index * shape[axis] + at;
    }
    indices = std::move(longer);
  }
  return indices;
}

}  // namespace

Array plain_extremes(const View& input, const Neighbourhood& neighbourhood, bool is_maximum) {
  Array result = Context().to_host(input);
  if (neighbourhood.size.size() > 1) {
    for (int i = 0; i < std::ssize(neighbourhood.size); ++i) {
      const Neighbourhood line{.size = {neighbourhood.size[i]},
                               .mode = {neighbourhood.mode[i]},
                               .cval = neighbourhood.cval,
                               .origin = {neighbourhood.origin[i]},
                               .axes = {checked_axes(neighbourhood.axes, input.rank())[i]}};
      result = plain_extremes(result, line, is_maximum);
    }
    return result;
  }
  bool is_first = true;
  for (const Dims& offset : offsets_of(neighbourhood)) {
    const std::vector<i64> indices = indices_at(offset, input.shape(), neighbourhood);
    visit_dtype(input.dtype(), [&]<class T>(T) {
      const T* const samples = input.data<const T>();
      T* best = result.data<T>();
      for (const i64 index : indices) {
        const T value = index < 0 ? static_cast<T>(neighbourhood.cval) : samples[index];
        if (is_first || value != value || (is_maximum ? value > *best : value < *best)) *best = value;
        ++best;
      }
    });
    is_first = false;
  }
  return result;
}

}  // namespace voxpace::test

#include "ops/segment/distance/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/shape.hpp"

namespace voxpace::test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

class Grid {
 public:
  Grid(const Dims& shape, const DistanceOptions& options) : shape_(shape), spacing_(shape.size(), infinity) {
    for (const i64 axis : checked_axes(options.axes, shape.size()))
      spacing_[axis] = options.spacing[options.spacing.size() == 1 ? 0 : axis];
  }

  Dims place_of(i64 index) const {
    Dims place = shape_;
    for (int axis = shape_.size() - 1; axis >= 0; --axis) {
      place[axis] = index % shape_[axis];
      index /= shape_[axis];
    }
    return place;
  }

  /// Infinite between two images.
  double squared_distance(const Dims& a, const Dims& b) const {
    double sum = 0;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      const double length = static_cast<double>(a[axis] - b[axis]) * spacing_[axis];
      if (a[axis] != b[axis]) sum += length * length;
    }
    return sum;
  }

 private:
  Dims shape_;
  std::vector<double> spacing_;
};

}  // namespace

Array reference_distance(const View& mask, const DistanceOptions& options) {
  const Grid grid(mask.shape(), options);
  const std::vector<double> values = values_of<double>(mask);
  std::vector<Dims> zeros;
  for (i64 i = 0; i < mask.size(); ++i) {
    if (values[i] == 0) zeros.push_back(grid.place_of(i));
  }
  const Array result(DType::float64, mask.shape());
  for (i64 i = 0; i < mask.size(); ++i) {
    const Dims place = grid.place_of(i);
    double least = values[i] == 0 ? 0 : infinity;
    for (auto zero = zeros.begin(); zero != zeros.end() && least > 0; ++zero)
      least = std::min(least, grid.squared_distance(place, *zero));
    result.data<f64>()[i] = std::sqrt(least);
  }
  return result;
}

Array reference_expand_labels(const View& labels, double distance, const DistanceOptions& options) {
  constexpr double rounding = 1 + 1e-13;
  const Grid grid(labels.shape(), options);
  const Array result = Context().to_host(labels);
  visit_dtype(labels.dtype(), [&]<class T>(T) {
    T* const values = result.data<T>();
    std::vector<std::pair<Dims, T>> sites;
    for (i64 i = 0; i < labels.size(); ++i) {
      if (values[i] != 0) sites.emplace_back(grid.place_of(i), values[i]);
    }
    std::ranges::sort(sites, {}, &std::pair<Dims, T>::second);
    for (i64 i = 0; i < labels.size(); ++i) {
      const Dims place = grid.place_of(i);
      double least = infinity;
      for (const auto& [site, label] : sites) {
        const double squared = grid.squared_distance(place, site);
        if (!(squared * rounding < least) || squared > distance * distance * rounding) continue;
        least = squared;
        values[i] = label;
      }
    }
  });
  return result;
}

Array with_zeros(Random& random, DType dtype, const Dims& shape, i64 count) {
  const Array mask = random.array(dtype, shape);
  visit_dtype(dtype, [&]<class T>(T) {
    std::replace(mask.data<T>(), mask.data<T>() + mask.size(), T{0}, T{1});
    for (i64 i = 0; i < count && mask.size() > 0; ++i) mask.data<T>()[random.between(0, mask.size() - 1)] = 0;
  });
  return mask;
}

Array with_labels(Random& random, DType dtype, const Dims& shape, i64 count) {
  const Array labels = Array::zeros(dtype, shape);
  const Array ids = with_zeros(random, dtype, {count}, 0);
  visit_dtype(dtype, [&]<class T>(T) {
    for (i64 i = 0; i < count && labels.size() > 0; ++i)
      labels.data<T>()[random.between(0, labels.size() - 1)] = ids.data<T>()[i];
  });
  return labels;
}

}  // namespace voxpace::test

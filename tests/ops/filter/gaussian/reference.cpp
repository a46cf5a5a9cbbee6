#include "ops/filter/gaussian/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/shape.hpp"

namespace voxpace::test {
namespace {

/// The sample at a position, or -1 for the constant.
i64 index_at(i64 position, i64 length, BorderMode mode) {
  const auto within = [&](i64 period) { return (position % period + period) % period; };
  if (position >= 0 && position < length) return position;
  switch (mode) {
    case BorderMode::reflect: return std::min(within(2 * length), 2 * length - 1 - within(2 * length));
    case BorderMode::mirror:
      return length == 1 ? 0 : std::min(within(2 * length - 2), 2 * length - 2 - within(2 * length - 2));
    case BorderMode::nearest: return position < 0 ? 0 : length - 1;
    case BorderMode::wrap: return within(length);
    default: return -1;
  }
}

template <class T>
T for_axis(const std::vector<T>& values, int axis) {
  return values[values.size() == 1 ? 0 : axis];
}

}  // namespace

Kernel gaussian_kernel(double sigma, int order, double truncate) {
  const auto radius = static_cast<i64>(std::floor(truncate * sigma + 0.5));
  Kernel kernel;
  double sum = 0;
  for (i64 offset = -radius; offset <= radius; ++offset) {
    const double x = static_cast<double>(offset) / sigma;
    sum += std::exp(-x * x / 2);
    kernel.push_back(std::exp(-x * x / 2) * std::array{1.0, x, x * x - 1}[order] / std::pow(sigma, order));
  }
  for (double& weight : kernel) weight /= sum;
  return kernel;
}

Kernel young_van_vliet_kernel(double sigma) {
  const double q =
      sigma >= 2.5 ? 0.98711 * sigma - 0.96330 : 3.97156 - 4.14554 * std::sqrt(1 - 0.26891 * sigma);
  const double b0 = 1.57825 + 2.44413 * q + 1.4281 * q * q + 0.422205 * q * q * q;
  const double b1 = 2.44413 * q + 2.85619 * q * q + 1.26661 * q * q * q;
  const double b2 = -1.4281 * q * q - 1.26661 * q * q * q;
  const double b3 = 0.422205 * q * q * q;
  const auto radius = static_cast<std::size_t>(40 * sigma);
  Kernel w(2 * radius + 1);
  w[radius] = 1;
  for (int pass = 0; pass < 2; ++pass) {
    for (std::size_t i = 3; i < w.size(); ++i) {
      w[i] = (1 - (b1 + b2 + b3) / b0) * w[i] + (b1 * w[i - 1] + b2 * w[i - 2] + b3 * w[i - 3]) / b0;
    }
    std::ranges::reverse(w);
  }
  return w;
}

Reference::Reference(const View& input, double cval)
    : shape(input.shape()), values(values_of<double>(input)), outside(cval), scale(std::abs(cval)) {
  for (const double value : values) scale = std::max(scale, std::abs(value));
}

void Reference::convolve(int axis, const Kernel& kernel, BorderMode mode) {
  const i64 length = shape[axis];
  const i64 stride = dense_strides(shape)[axis];
  const i64 radius = std::ssize(kernel) / 2;
  std::vector<double> line(length + 2 * radius);
  for (i64 first = 0; first < std::ssize(values); ++first) {
    if (first / stride % length != 0) continue;
    for (i64 i = 0; i < std::ssize(line); ++i) {
      const i64 index = index_at(i - radius, length, mode);
      line[i] = index < 0 ? outside : values[first + index * stride];
    }
    for (i64 i = 0; i < length; ++i) {
      values[first + i * stride] = std::transform_reduce(kernel.begin(), kernel.end(), line.begin() + i, 0.0);
    }
  }
  outside *= std::reduce(kernel.begin(), kernel.end());
  scale *= std::accumulate(kernel.begin(), kernel.end(), 0.0,
                           [](double sum, double weight) { return sum + std::abs(weight); });
}

Reference reference_gaussian(const View& input, const GaussianOptions& options) {
  Reference reference(input, options.cval);
  for (int axis = 0; axis < input.rank(); ++axis) {
    const double sigma = for_axis(options.sigma, axis);
    if (sigma == 0) continue;
    reference.convolve(
        axis,
        options.method == GaussianMethod::young_van_vliet
            ? young_van_vliet_kernel(sigma)
            : gaussian_kernel(sigma, for_axis(options.order, axis), options.truncate.value_or(12)),
        for_axis(options.mode, axis));
  }
  return reference;
}

double stated_tolerance(DType real, int rank, const GaussianOptions& options) {
  const std::array each = real == DType::float32 ? std::array{1.5e-5, 3e-4} : std::array{2e-8, 2e-7};
  double sum = 0;
  for (int axis = 0; axis < rank; ++axis) {
    if (for_axis(options.sigma, axis) > 0) sum += each[std::min(for_axis(options.order, axis), 1)];
  }
  return sum;
}

testing::AssertionResult near(const View& actual, const std::vector<double>& expected, double tolerance) {
  const std::vector<double> values = values_of<double>(actual);
  if (values.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool is_same = values[i] == expected[i] || (std::isnan(values[i]) && std::isnan(expected[i]));
    if (is_same || std::abs(values[i] - expected[i]) <= tolerance) continue;
    return testing::AssertionFailure() << "element " << i << " of " << actual.shape() << " is " << values[i]
                                       << ", not " << expected[i] << " within " << tolerance;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult is_accurate(const View& result, const View& input, const GaussianOptions& options) {
  const Reference reference = reference_gaussian(input, options);
  return near(result, reference.values,
              stated_tolerance(result.dtype(), input.rank(), options) * reference.scale)
         << " (sigma " << testing::PrintToString(options.sigma) << ", order "
         << testing::PrintToString(options.order) << ", first mode " << static_cast<int>(options.mode[0])
         << ")";
}

Array array_as(DType dtype, const std::vector<double>& values, const Dims& shape) {
  Array array(dtype, shape);
  visit_dtype(dtype, [&]<class T>(T) {
    std::ranges::transform(values, array.data<T>(), [](double value) { return static_cast<T>(value); });
  });
  return array;
}

}  // namespace voxpace::test

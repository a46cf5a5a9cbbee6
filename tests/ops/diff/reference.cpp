#include "ops/diff/reference.hpp"

#include <algorithm>

namespace voxpace::test {
namespace {

bool is_inside(i64 index, const Dims& shape, const Box& box) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    const i64 coordinate = index % shape[axis];
    if (coordinate < box.start[axis] || coordinate >= box.stop[axis]) return false;
    index /= shape[axis];
  }
  return true;
}

std::byte* element(const View& dense, i64 index) { return dense.data() + index * size_of(dense.dtype()); }

void copy_element(const View& source, i64 from, const View& target, i64 to) {
  std::copy(element(source, from), element(source, from + 1), element(target, to));
}

}  // namespace

Changes reference_changes(const View& before, const View& after, const std::optional<Box>& box) {
  std::vector<i64> indices;
  for (i64 index = 0; index < before.size(); ++index) {
    if (std::equal(element(before, index), element(before, index + 1), element(after, index))) continue;
    if (!box || is_inside(index, before.shape(), *box)) indices.push_back(index);
  }
  const Dims shape{std::ssize(indices)};
  Changes found{array_of(indices), Array(before.dtype(), shape), Array(before.dtype(), shape)};
  for (i64 i = 0; i < shape[0]; ++i) {
    copy_element(before, indices[i], found.old_values, i);
    copy_element(after, indices[i], found.new_values, i);
  }
  return found;
}

testing::AssertionResult same_changes(const Changes& actual, const Changes& expected) {
  if (auto same = same_bits(actual.indices, expected.indices); !same) return same << " (indices)";
  if (auto same = same_bits(actual.old_values, expected.old_values); !same) return same << " (old values)";
  return same_bits(actual.new_values, expected.new_values) << " (new values)";
}

Box box_around(const View& indices, const Dims& shape) {
  Box box{shape, Dims::filled(shape.size(), 0)};
  for (i64 index : indices.elements<const i64>()) {
    for (int axis = shape.size() - 1; axis >= 0; index /= shape[axis--]) {
      box.start[axis] = std::min(box.start[axis], index % shape[axis]);
      box.stop[axis] = std::max(box.stop[axis], index % shape[axis] + 1);
    }
  }
  return box;
}

Array with_changes(const View& target, const Changes& listed) {
  const Array result = Context().to_host(target);
  for (i64 i = 0; i < listed.indices.size(); ++i) {
    copy_element(listed.new_values, i, result, listed.indices.data<i64>()[i]);
  }
  return result;
}

Array edited(const View& values, Random& random) {
  const Array result = Context().to_host(values);
  const i64 size = result.size();
  const auto any_bit = [&] {
    return result.dtype() == DType::boolean ? 0 : random.between(0, 8 * size_of(result.dtype()) - 1);
  };
  for (i64 edit = size == 0 ? 0 : random.pick({0, 1, 1, 2, 5}); edit > 0; --edit) {
    const bool is_everywhere = random.chance(0.4);
    const i64 first = is_everywhere ? 0 : random.between(0, size - 1);
    const i64 end = is_everywhere ? size : std::min(size, first + random.pick({1, 20, 100, 9000}));
    const double share = random.pick({0.001, 0.05, 0.5, 1.0, 1.0});
    const double variety = random.pick({0.0, 0.01, 0.3, 1.0});
    for (i64 index = first, bit = any_bit(); index < end; ++index) {
      if (random.chance(variety)) bit = any_bit();
      if (random.chance(share)) element(result, index)[bit / 8] ^= std::byte{1} << bit % 8;
    }
  }
  return result;
}

Box random_box(const Dims& shape, Random& random) {
  Box box;
  for (const i64 extent : shape) {
    const bool is_whole = random.chance(0.4);
    box.start.push_back(is_whole ? 0 : random.between(-1, extent / 2));
    box.stop.push_back(is_whole ? extent : random.between(extent / 2, extent + 1));
  }
  return box;
}

DType random_dtype(Random& random) {
  return random.pick({DType::boolean, DType::uint8, DType::int16, DType::float32, DType::float64});
}

Array placed(const Context& context, const View& values, Random& random) {
  if (random.chance(0.4)) return context.to_device(values);
  return scattered(random.chance(0.25) ? Context() : context, values, random);
}

}  // namespace voxpace::test

#pragma once

#include "support/arrays.hpp"
#include "voxpace/changes.hpp"

namespace voxpace::test {

/// One element at a time, for dense host arrays.
Changes reference_changes(const View& before, const View& after, const std::optional<Box>& box = {});

testing::AssertionResult same_changes(const Changes& actual, const Changes& expected);

/// The bounding box of flat indices, of which there is at least one.
Box box_around(const View& indices, const Dims& shape);

/// A dense host copy of `target` with the listed elements set to their new values.
Array with_changes(const View& target, const Changes& listed);

/// A dense host copy with some elements changed: none, a few, runs, a share of them or all, each in
/// its own way or all alike.
Array edited(const View& values, Random& random);

/// It may be empty, and may reach outside the shape.
Box random_box(const Dims& shape, Random& random);

/// One type of each size, and a boolean.
DType random_dtype(Random& random);

/// A dense array on the context's device, or one in any layout there or on the host.
Array placed(const Context& context, const View& values, Random& random);

}  // namespace voxpace::test

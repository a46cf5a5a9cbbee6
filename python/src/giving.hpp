#pragma once

// Gives results back as the caller's kind of array. Making one takes as long as a small kernel, so where it
// can, that is done while the device still works.

#include <nanobind/stl/tuple.h>

#include <tuple>
#include <vector>

#include "binding.hpp"
#include "runtime/job.hpp"

namespace voxpace::python {

/// From the package's `giver_for`: a function of a result and an input, that input, and whether the function
/// leaves the elements alone.
using Giver = std::tuple<nb::typed<nb::callable, nb::object(Array, nb::object)>, nb::object, bool>;

inline nb::object give(const Giver& giver, Array result) {
  return std::get<0>(giver)(std::move(result), std::get<1>(giver));
}

inline nb::tuple give(const Giver& giver, std::vector<Array> results) {
  nb::list given;
  for (Array& result : results) given.append(give(giver, std::move(result)));
  return nb::tuple(given);
}

/// Gives what `call(context)` returns, and runs that without the GIL. `input` is the call's first array.
template <class Call>
auto call_and_give(const Context& context, const View& input, const Giver& giver, const Call& call) {
  if (!std::get<bool>(giver) || input.memory() == Memory::host) {
    return give(giver, [&] {
      const ReleasedGil released;
      return call(context);
    }());
  }
  decltype(give(giver, call(context))) given;
  {
    const ReleasedGil released;
    Job job(context, {input});
    auto result = call(job.part(1));
    with_gil([&] { given = give(giver, std::move(result)); });
    job.finish();
  }
  return given;
}

}  // namespace voxpace::python

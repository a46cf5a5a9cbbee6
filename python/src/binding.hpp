#pragma once

// What the files of the private module voxpace._core share. It is a literal image of the C++ API: keywords,
// defaults and the conversion of arrays belong to the Python package above it.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "core/fail.hpp"
#include "core/function_ref.hpp"
#include "core/numbers.hpp"
#include "voxpace/context.hpp"
#include "voxpace/table.hpp"

namespace voxpace::python {

namespace nb = nanobind;

// Use these in place of nanobind's guards, which abort the process if Python exits while a daemon thread is
// inside one.

/// Lets other Python threads run while it lives. This one must not touch Python objects meanwhile.
class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_;
};
using WithoutGil = nb::call_guard<ReleasedGil>;

/// Runs `work` with the GIL, on any thread.
void with_gil(FunctionRef<void()> work);

/// Makes sure that Python's exit ends no daemon thread in the middle of a call.
void stop_callbacks_at_exit();

/// Each operation adds its submodule of _core through a static one of these.
struct Submodule {
  Submodule(const char* name, void (*bind)(nb::module_&));
};

void bind_arrays(nb::module_& module);
void bind_contexts(nb::module_& module);

/// Owns an object whose end needs the GIL, and may come on any thread.
template <class T, class Release>
std::shared_ptr<T> released_with_gil(T* object, Release release) {
  return {object, [release](T* ended) {
            if (nb::is_alive()) with_gil([&] { release(ended); });
          }};
}

}  // namespace voxpace::python

namespace nanobind::detail {

/// Converts an argument of type T by way of a simpler C++ type.
template <class T, class Simple>
struct cast_through {
  NB_TYPE_CASTER(T, make_caster<Simple>::Name)

  bool from_python(handle source, std::uint32_t flags, cleanup_list* cleanup) {
    make_caster<Simple> simple;
    if (!simple.from_python(source, flags, cleanup)) return false;
    value = type_caster<T>::convert(simple.value);
    return true;
  }
};

/// Dims is a sequence of ints on the way in, and a tuple on the way out.
template <>
struct type_caster<voxpace::Dims> : cast_through<voxpace::Dims, std::vector<std::int64_t>> {
  static constexpr auto Name = io_name("collections.abc.Sequence[int]", "tuple[int, ...]");

  static voxpace::Dims convert(const std::vector<std::int64_t>& values) {
    return {values.begin(), values.end()};
  }

  static handle from_cpp(const voxpace::Dims& dims, rv_policy, cleanup_list*) {
    list values;
    for (const std::int64_t each : dims) values.append(each);
    return nanobind::tuple(values).release();
  }
};

/// None means every axis.
template <>
struct type_caster<voxpace::AxisChoice>
    : cast_through<voxpace::AxisChoice, std::optional<std::vector<std::int64_t>>> {
  static voxpace::AxisChoice convert(const std::optional<std::vector<std::int64_t>>& axes) {
    return axes ? voxpace::AxisChoice(voxpace::Dims(axes->begin(), axes->end())) : voxpace::AxisChoice();
  }
};

/// A DType is NumPy's name for it.
template <>
struct type_caster<voxpace::DType> : cast_through<voxpace::DType, std::string_view> {
  static voxpace::DType convert(std::string_view name) { return voxpace::dtype_named(name); }

  static handle from_cpp(voxpace::DType dtype, rv_policy, cleanup_list*) {
    const std::string_view name = voxpace::name_of(dtype);
    return str(name.data(), name.size()).release();
  }
};

template <>
struct type_caster<voxpace::NanPolicy> : cast_through<voxpace::NanPolicy, std::string_view> {
  static voxpace::NanPolicy convert(std::string_view name) {
    if (name != "propagate" && name != "omit")
      voxpace::fail("nan must be 'propagate' or 'omit', but is '{}'", name);
    return name == "omit" ? voxpace::NanPolicy::omit : voxpace::NanPolicy::propagate;
  }
};

// Those conversions throw, which nanobind's containers do not allow. Take the simpler type instead.
template <>
struct type_caster<std::optional<voxpace::Dims>>;
template <>
struct type_caster<std::optional<voxpace::DType>>;

/// A Table goes out as a dict of Arrays.
template <>
struct type_caster<voxpace::Table> {
  NB_TYPE_CASTER(voxpace::Table,
                 const_name("dict[str, ") + make_caster<voxpace::Array>::Name + const_name("]"))

  static handle from_cpp(const voxpace::Table& table, rv_policy, cleanup_list*) {
    dict columns;
    for (const auto& [name, values] : table.columns())
      columns[name.c_str()] = nanobind::cast(values, rv_policy::copy);
    return columns.release();
  }
};

}  // namespace nanobind::detail

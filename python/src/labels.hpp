#pragma once

#include "binding.hpp"
#include "voxpace/labels.hpp"

namespace nanobind::detail {

/// A `const LabelsRef&` parameter takes an Array or Labels: what take_labels in _labels.py returns.
template <>
struct type_caster<voxpace::LabelsRef> {
  using Value = voxpace::LabelsRef;
  static constexpr auto Name =
      union_name(make_caster<voxpace::View>::Name, make_caster<voxpace::Labels>::Name);
  template <class>
  using Cast = const Value&;
  template <class>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(handle source, auto /*flags*/, cleanup_list* /*cleanup*/) {
    if (isinstance<voxpace::Labels>(source)) {
      value_ = nanobind::cast<const voxpace::Labels&>(source);
    } else if (isinstance<voxpace::View>(source)) {
      value_ = nanobind::cast<const voxpace::View&>(source);
    } else {
      return false;
    }
    return true;
  }

  explicit operator const Value&() const { return value_; }

 private:
  Value value_ = voxpace::View();
};

}  // namespace nanobind::detail

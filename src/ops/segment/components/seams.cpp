#include "ops/segment/components/seams.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <numeric>
#include <ranges>

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::components_detail {
namespace {

#define FUNCTION inline
#define GLOBAL
#include "ops/segment/components/values.h"
#undef GLOBAL
#undef FUNCTION

/// What two sections share. It is empty if they do not meet.
Section intersection(Section a, const Section& b) {
  for (int axis = 0; axis < a.shape.size(); ++axis) {
    const i64 end = std::min(a.origin[axis] + a.shape[axis], b.origin[axis] + b.shape[axis]);
    a.origin[axis] = std::max(a.origin[axis], b.origin[axis]);
    a.shape[axis] = std::max<i64>(end - a.origin[axis], 0);
  }
  return a;
}

/// The C-order index in a section of a sample of the whole array.
i64 index_in(const Section& section, const Dims& place) {
  i64 index = 0;
  for (int axis = 0; axis < place.size(); ++axis)
    index = index * section.shape[axis] + place[axis] - section.origin[axis];
  return index;
}

Dims without(const Dims& axes, i64 axis) {
  Dims rest;
  std::ranges::remove_copy(axes, std::back_inserter(rest), axis);
  return rest;
}

template <class T>
void sort_and_drop_repeats(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

template <class T>
void append(std::vector<T>& values, const std::vector<T>& more) {
  values.insert(values.end(), more.begin(), more.end());
}

/// Numbers, or pairs of them, as an int64 array.
template <class T>
Array as_array(const std::vector<T>& values) {
  Array array(DType::int64, {std::ssize(std::as_bytes(std::span(values))) / size_of(DType::int64)});
  std::ranges::copy(values, array.data<T>());
  return array;
}

template <class T>
std::vector<T> as_vector(const View& array) {
  return {array.data<const T>(), array.data<const T>() + array.nbytes() / i64{sizeof(T)}};
}

/// An int64 array from another process may be unaligned, and too large to copy for each block.
i64 element(const View& array, i64 index) {
  i64 value = 0;
  std::memcpy(&value, array.bytes() + index * array.strides()[0], sizeof(value));
  return value;
}

}  // namespace

Array Numbering::table_for(const View& block_firsts) const {
  const auto first_at = [&](i64 index) { return element(firsts, index); };
  const auto indices = std::views::iota(i64{0}, firsts.size());
  Array table(DType::int64, block_firsts.shape());
  i64 index = 0;
  std::ranges::transform(block_firsts.elements<const i64>(), table.data<i64>(), [&](i64 first) {
    const auto is_found = [&] { return index < firsts.size() && first_at(index) == first; };
    // Most often it is the next one.
    if (!is_found()) index = *std::ranges::lower_bound(indices, first, {}, first_at);
    if (!is_found()) fail("the input has changed between the two reads that labelling it in parts takes");
    return element(ids, index++);
  });
  return table;
}

Seams::Seams(Job& job, const Rule& rule, const Block& block, const View& samples, double share) {
  const Section& whole = block.section();
  const Array firsts = block.firsts(share);
  firsts_ = as_vector<i64>(firsts);
  for (const i64 each : rule.axes) {
    const auto axis = static_cast<int>(each);
    for (const bool is_upper : {false, true}) {
      if (whole.origin[axis] == (is_upper ? rule.shape[axis] - whole.shape[axis] : 0)) continue;
      Section part{Dims::filled(whole.shape.size(), 0), whole.shape};
      part.origin[axis] = is_upper ? whole.shape[axis] - 1 : 0;
      part.shape[axis] = 1;
      Face face{axis, is_upper, 0, {part.origin_from(whole.origin), part.shape}, {}, firsts, {}};
      face.unmet = element_count(across(rule, face).shape);
      face.ids = block.ids_of(part);
      if (rule.value_type.size > 0) {
        face.values = Array(samples.dtype(), part.shape);
        job.copy(part.of(samples), face.values);
      }
      faces_.push_back(std::move(face));
    }
  }
}

Section Seams::across(const Rule& rule, const Face& face) {
  Section section = face.section;
  section.origin[face.axis] += face.is_upper ? 1 : -1;
  if (rule.connectivity == 1) return section;
  for (const i64 axis : without(rule.axes, face.axis)) {
    section.origin[static_cast<int>(axis)] -= 1;
    section.shape[static_cast<int>(axis)] += 2;
  }
  return intersection(section, {Dims::filled(rule.shape.size(), 0), rule.shape});
}

void Seams::link(const Rule& rule, const Face& face, const Face& other) {
  const i32* const ids = face.ids.data<const i32>();
  const i32* const other_ids = other.ids.data<const i32>();
  const ValueType type = rule.value_type;
  std::vector<Link> links;
  const auto link_samples = [&](i64 at, i64 other_at) {
    if ((ids[at] | other_ids[other_at]) < 0) return;
    if (type.size > 0 && value_key(face.values.data<const u8>(), at, type) !=
                             value_key(other.values.data<const u8>(), other_at, type)) {
      return;
    }
    const Link link{face.firsts.data<const i64>()[ids[at]],
                    other.firsts.data<const i64>()[other_ids[other_at]]};
    if (links.empty() || links.back() != link) links.push_back(link);
  };

  for (Dims step : steps_along(without(rule.axes, face.axis), rule.shape.size(), rule.connectivity - 1)) {
    // Lay the other face over this one.
    step[face.axis] = face.is_upper ? -1 : 1;
    const Section moved{other.section.origin_from(step), other.section.shape};
    const Section common = intersection(face.section, moved);
    if (element_count(common.shape) == 0) continue;
    Axes lines =
        Axes(common.shape, {dense_strides(face.section.shape), dense_strides(moved.shape)}).collapsed();
    const Axis line = lines.take_fastest();
    const i64 start = index_in(face.section, common.origin);
    const i64 other_start = index_in(moved, common.origin);
    for (i64 row = 0; row < lines.count(); ++row) {
      const Offsets at = lines.offsets(row);
      for (i64 i = 0; i < line.extent; ++i)
        link_samples(start + at[0] + i * line.stride[0], other_start + at[1] + i * line.stride[1]);
    }
  }
  sort_and_drop_repeats(links);
  append(links_, links);
}

void Seams::merge(const Rule& rule, Seams other) {
  append(firsts_, other.firsts_);
  append(links_, other.links_);
  for (Face& theirs : other.faces_) {
    const Section reach = across(rule, theirs);
    for (Face& ours : faces_) {
      if (ours.axis != theirs.axis || ours.is_upper == theirs.is_upper ||
          ours.section.origin[ours.axis] != reach.origin[ours.axis]) {
        continue;
      }
      const i64 met = element_count(intersection(reach, ours.section).shape);
      if (met == 0) continue;
      theirs.unmet -= met;
      ours.unmet -= element_count(intersection(across(rule, ours), theirs.section).shape);
      link(rule, ours, theirs);
    }
  }
  append(faces_, other.faces_);
  std::erase_if(faces_, [](const Face& face) { return face.unmet == 0; });
}

Numbering Seams::finish() && {
  sort_and_drop_repeats(firsts_);
  Numbering numbering{.firsts = as_array(firsts_), .ids = Array(DType::int64, {std::ssize(firsts_)})};
  const std::span parents = numbering.ids.elements<i64>();
  std::iota(parents.begin(), parents.end(), 0);
  const auto parent_of = [&](i64 node) -> i64& { return parents[static_cast<std::size_t>(node)]; };
  const auto root_of = [&](i64 first) {
    i64 node = std::ranges::lower_bound(firsts_, first) - firsts_.begin();
    while (parent_of(node) != node) node = parent_of(node) = parent_of(parent_of(node));
    return node;
  };
  for (const auto& [one, other] : links_) {
    const auto [earlier, later] = std::minmax({root_of(one), root_of(other)});
    parent_of(later) = earlier;
  }
  // Node 0 is the outside. Parents come before their children, so one sweep gives each its root's id.
  for (i64 node = 1; node < std::ssize(parents); ++node)
    parent_of(node) = parent_of(node) == node ? ++numbering.count : parent_of(parent_of(node));
  return numbering;
}

std::vector<Array> Seams::to_arrays() const {
  std::vector<Array> arrays{as_array(firsts_), as_array(links_)};
  for (const Face& face : faces_) {
    std::vector<i64> header{face.axis, i64{face.is_upper}, face.unmet};
    header.insert(header.end(), face.section.origin.begin(), face.section.origin.end());
    append(arrays, {as_array(header), face.ids, face.firsts, face.values});
  }
  return arrays;
}

Seams Seams::from_arrays(std::span<const Array> arrays) {
  Seams seams;
  seams.firsts_ = as_vector<i64>(arrays[0]);
  seams.links_ = as_vector<Link>(arrays[1]);
  for (arrays = arrays.subspan(2); !arrays.empty(); arrays = arrays.subspan(4)) {
    const std::vector<i64> header = as_vector<i64>(arrays[0]);
    const Section section{Dims(header.begin() + 3, header.end()), arrays[1].shape()};
    seams.faces_.push_back(
        {static_cast<int>(header[0]), header[1] != 0, header[2], section, arrays[1], arrays[2], arrays[3]});
  }
  return seams;
}

}  // namespace voxpace::components_detail

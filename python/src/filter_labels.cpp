#include "voxpace/filter_labels.hpp"

#include <nanobind/stl/pair.h>

#include <algorithm>

#include "binding.hpp"
#include "ops/segment/filter_labels/chunks.hpp"

namespace voxpace::python {
namespace {

using namespace filter_labels_detail;

FilterLabelsOptions make_options(std::optional<i64> min_size, std::optional<i64> max_size, bool clear_border,
                                 bool relabel, const AxisChoice& axes) {
  return {min_size, max_size, clear_border, relabel, axes};
}

std::pair<Array, i64> filter_new(const Context& context, const View& labels,
                                 const FilterLabelsOptions& options) {
  const FilteredLabels found = filter_labels(context, labels, options);
  return {found.labels, found.count};
}

i64 filter_into(const Context& context, const View& labels, const View& out,
                const FilterLabelsOptions& options) {
  return filter_labels(context, labels, out, options);
}

// Between Dask's tasks, a list is an array of int64 that only these functions read.

template <class Row>
Array array_of(const std::vector<Row>& rows) {
  const Array array(DType::int64, {std::ssize(rows), sizeof(Row) / sizeof(i64)});
  std::ranges::copy(rows, array.data<Row>());
  return array;
}

template <class Row>
std::span<const Row> rows_of(const View& array) {
  const std::span<const i64> words = array.elements<const i64>();
  return {reinterpret_cast<const Row*>(words.data()), words.size_bytes() / sizeof(Row)};
}

Array list_objects(const Context& context, const View& chunk, const Dims& origin, const Dims& whole_shape,
                   const FilterLabelsOptions& options) {
  return array_of(list_chunk(context, chunk, origin, whole_shape, options));
}

Array merge_objects(const std::vector<View>& lists) {
  std::vector<Object> objects;
  for (const View& list : lists) std::ranges::copy(rows_of<Object>(list), std::back_inserter(objects));
  sort_and_join(objects);
  return array_of(objects);
}

std::pair<Array, i64> choose(DType dtype, const View& objects, const FilterLabelsOptions& options) {
  const Survivors survivors = choose_survivors(dtype, rows_of<Object>(objects), options);
  return {array_of(survivors.list), survivors.count};
}

Array paint(const Context& context, const View& chunk, const Dims& origin, const Dims& whole_shape,
            const FilterLabelsOptions& options, const View& survivors) {
  return paint_chunk(context, chunk, origin, whole_shape, options, rows_of<Survivor>(survivors));
}

const Submodule submodule("filter_labels", [](nb::module_& module) {
  nb::class_<FilterLabelsOptions>(module, "Options")
      .def(nb::new_(&make_options), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg().none());
  module.def("filter_labels", filter_new, WithoutGil());
  module.def("filter_labels_into", filter_into, WithoutGil());
  module.def("list_objects", list_objects, WithoutGil());
  module.def("merge_objects", merge_objects, WithoutGil());
  module.def("choose", choose, WithoutGil());
  module.def("paint", paint, WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

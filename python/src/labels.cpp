#include "labels.hpp"

#include "voxpace/label_stats.hpp"
#include "voxpace/label_sums.hpp"

namespace voxpace::python {
namespace {

using Ids = std::optional<std::vector<i64>>;

std::vector<Array> find_sums(const Context& context, const View& values, const LabelsRef& labels, i64 border,
                             const Ids& ids, NanPolicy nan) {
  const LabelSums found = label_sums(context, values, labels, {border, ids, nan});
  return {found.ids, found.sums};
}

Table find_stats(const Context& context, const LabelsRef& labels, const View* values,
                 const std::optional<std::vector<std::string>>& stats, const Ids& ids,
                 std::optional<i64> background, const std::vector<double>& spacing, NanPolicy nan) {
  LabelStatsOptions options{.ids = ids, .background = background, .spacing = spacing, .nan = nan};
  if (stats) options.stats = statistics_named(*stats);
  return values != nullptr ? label_stats(context, labels, *values, options)
                           : label_stats(context, labels, options);
}

const Submodule submodule("labels", [](nb::module_& module) {
  nb::class_<Labels>(module, "Labels")
      .def("__init__",
           [](Labels* self, const Context& context, const View& labels) {
             const ReleasedGil unlocked;
             new (self) Labels(context, labels);
           })
      .def_prop_ro("ids", &Labels::ids, nb::rv_policy::copy)
      .def_prop_ro("shape", &Labels::shape);
  module.def("label_sums", find_sums, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             WithoutGil());
  module.def("label_stats", find_stats, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
             nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(), WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

#include "labels.hpp"

#include "core/per_axis.hpp"
#include "giving.hpp"
#include "voxpace/label_stats.hpp"
#include "voxpace/label_sums.hpp"

namespace voxpace::python {
namespace {

using Ids = std::optional<std::vector<i64>>;

std::vector<Array> listed(const LabelSums& found) { return {found.ids, found.sums}; }

std::optional<View> if_given(const View* values) {
  return values != nullptr ? std::optional(*values) : std::nullopt;
}

/// A class with to_bytes and from_bytes.
template <class T>
nb::class_<T> portable_class(nb::module_& module, const char* name) {
  const auto to_bytes = [](const T& self) {
    const auto bytes = [&] {
      const ReleasedGil unlocked;
      return self.to_bytes();
    }();
    return nb::bytes(bytes.data(), bytes.size());
  };
  const auto from_bytes = [](const nb::bytes& bytes) {
    const std::span content(static_cast<const std::byte*>(bytes.data()), bytes.size());
    const ReleasedGil unlocked;
    return T::from_bytes(content);
  };
  return nb::class_<T>(module, name).def("to_bytes", to_bytes).def_static("from_bytes", from_bytes);
}

void bind_labels(nb::module_& module) {
  portable_class<Labels>(module, "Labels")
      .def("__init__",
           [](Labels* self, const Context& context, const LabelsRef& labels) {
             const ReleasedGil unlocked;
             new (self) Labels(context, labels);
           })
      .def_prop_ro("ids", [](const Labels& self) { return self.ids(); })
      .def_prop_ro("rows", [](const Labels& self) { return self.rows(); })
      .def_prop_ro("shape", &Labels::shape);
}

nb::tuple give_sums(const Context& context, const View& values, const LabelsRef& labels,
                    const LabelSumsOptions& options, const Giver& giver) {
  return call_and_give(context, values, giver, [&](const Context& within) {
    return listed(label_sums(within, values, labels, options));
  });
}

void bind_sums(nb::module_& module) {
  nb::class_<LabelSumsOptions>(module, "SumsOptions")
      .def(
          "__init__",
          [](LabelSumsOptions* self, i64 border, const Ids& ids, NanPolicy nan,
             std::optional<std::string_view> dtype, std::optional<i64> channel_axis) {
            new (self) LabelSumsOptions{
                border, ids, nan, dtype ? std::optional(dtype_named(*dtype)) : std::nullopt, channel_axis};
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg().none());
  portable_class<LabelSubtotals>(module, "Subtotals")
      .def_prop_ro("nbytes", &LabelSubtotals::nbytes)
      .def_static("merge", nb::overload_cast<const std::vector<LabelSubtotals>&>(label_sums_merge),
                  WithoutGil())
      .def(
          "finish", [](const LabelSubtotals& self) { return listed(label_sums_finish(self)); }, WithoutGil());
  module.def("label_sums_partial", label_sums_partial, WithoutGil());
  module.def("label_sums", give_sums);
  module.def(
      "label_sums_into",
      [](const Context& context, const View& values, const LabelsRef& labels, const LabelSumsOptions& options,
         const View& out) { return label_sums(context, values, labels, out, options).ids; },
      WithoutGil());
}

void bind_stats(nb::module_& module) {
  nb::class_<LabelStatsOptions>(module, "StatsOptions")
      .def(
          "__init__",
          [](LabelStatsOptions* self, const std::optional<std::vector<std::string>>& stats, const Ids& ids,
             std::optional<i64> background, const std::vector<double>& spacing, NanPolicy nan,
             const std::vector<double>& fractions, const AxisChoice& axes, std::optional<i64> channel_axis) {
            const auto columns = stats ? std::optional(statistics_named(*stats)) : std::nullopt;
            new (self)
                LabelStatsOptions{columns, ids, background, spacing, nan, fractions, axes, channel_axis};
          },
          nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
          nb::arg().none(), nb::arg().none());
  portable_class<LabelTallies>(module, "Tallies")
      .def_prop_ro("nbytes", &LabelTallies::nbytes)
      .def_static("merge", nb::overload_cast<const std::vector<LabelTallies>&>(label_stats_merge),
                  WithoutGil())
      .def("finish", label_stats_finish, WithoutGil());
  module.def(
      "label_stats_partial",
      [](const Context& context, const LabelsRef& labels, const View* values, const Dims& origin,
         const Dims& whole_shape, const LabelStatsOptions& options, bool has_halo) {
        return label_stats_partial(context, labels, if_given(values), origin, whole_shape, options,
                                   has_halo ? Halo::one_pixel : Halo::none);
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), WithoutGil());
  module.def(
      "label_stats",
      [](const Context& context, const LabelsRef& labels, const View* values,
         const LabelStatsOptions& options) {
        return values != nullptr ? label_stats(context, labels, *values, options)
                                 : label_stats(context, labels, options);
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), WithoutGil());
  // For voxpace.dask, whose chunks have neither the whole shape nor its order of axes.
  module.def(
      "spacing_per_axis",
      [](const std::vector<double>& spacing, const AxisChoice& axes, const Dims& shape) {
        return spacing_per_axis(spacing, checked_axes(axes, shape.size()), shape);
      },
      nb::arg(), nb::arg().none(), nb::arg());
}

const Submodule submodule("labels", [](nb::module_& module) {
  bind_labels(module);
  bind_sums(module);
  bind_stats(module);
});

}  // namespace
}  // namespace voxpace::python

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>

#include "binding.hpp"
#include "voxpace/history.hpp"
#include "voxpace/patch.hpp"

namespace voxpace::python {
namespace {

using Corners = std::optional<std::pair<std::vector<i64>, std::vector<i64>>>;

std::optional<Box> box_from(const Corners& corners) {
  if (!corners) return std::nullopt;
  const auto& [start, stop] = *corners;
  return Box{{start.begin(), start.end()}, {stop.begin(), stop.end()}};
}

std::vector<Array> list_changes(const Context& context, const View& before, const View& after,
                                const Corners& box) {
  const Changes found = changes(context, before, after, {box_from(box)});
  return {found.indices, found.old_values, found.new_values};
}

Array list_indices(const Context& context, const View& before, const View& after, const Corners& box) {
  return changed_indices(context, before, after, {box_from(box)});
}

Patch make_patch(const Context& context, const View& before, const View& after, const Corners& box) {
  return diff(context, before, after, {box_from(box)});
}

nb::bytes patch_to_bytes(const Patch& patch) {
  const auto bytes = [&] {
    const ReleasedGil unlocked;
    return patch.to_bytes();
  }();
  return nb::bytes(bytes.data(), bytes.size());
}

Patch patch_from_bytes(const nb::bytes& bytes) {
  const std::span content(static_cast<const std::byte*>(bytes.data()), bytes.size());
  const ReleasedGil unlocked;
  return Patch::from_bytes(content);
}

void bind_patch(nb::module_& module) {
  nb::class_<Patch>(module, "Patch")
      .def_prop_ro("dtype", &Patch::dtype)
      .def_prop_ro("shape", &Patch::shape)
      .def_prop_ro("count", &Patch::count)
      .def_prop_ro("nbytes", &Patch::nbytes)
      .def("apply", &Patch::apply, WithoutGil())
      .def("revert", &Patch::revert, WithoutGil())
      .def("save", &Patch::save, WithoutGil())
      .def_static("load", &Patch::load, WithoutGil())
      .def("to_bytes", patch_to_bytes)
      .def_static("from_bytes", patch_from_bytes);
}

template <TakenStep (History::*Take)(const UndoOptions&)>
std::optional<Step> take_step(History& history, const Corners& box, bool scan) {
  const TakenStep step = (history.*Take)({box_from(box), scan});
  return step ? std::optional<Step>(step) : std::nullopt;
}

// Even the reads let go of the GIL: they wait for a running call, whose progress callback may need it.
void bind_history(nb::module_& module) {
  nb::class_<Step>(module, "Step")
      .def_prop_ro("name", [](const Step& step) { return nb::bytes(step.name.data(), step.name.size()); })
      .def_ro("count", &Step::count)
      .def_ro("nbytes", &Step::nbytes)
      .def_prop_ro("start", [](const Step& step) { return step.box.start; })
      .def_prop_ro("stop", [](const Step& step) { return step.box.stop; });
  nb::class_<History>(module, "History")
      .def_static(
          "start",
          [](const Context& context, const Array& volume, std::optional<i64> max_bytes,
             std::optional<i64> max_steps) { return History(context, volume, {max_bytes, max_steps}); },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), WithoutGil())
      .def_static("load", &History::load, WithoutGil())
      .def(
          "commit",
          [](History& history, const nb::bytes& name, const Corners& box) {
            const std::string text(name.c_str(), name.size());
            const ReleasedGil unlocked;
            return history.commit(text, {box_from(box)});
          },
          nb::arg(), nb::arg().none())
      .def("undo", take_step<&History::undo>, nb::arg().none(), nb::arg(), WithoutGil())
      .def("redo", take_step<&History::redo>, nb::arg().none(), nb::arg(), WithoutGil())
      .def("steps", &History::steps, WithoutGil())
      .def("position", &History::position, WithoutGil())
      .def("nbytes", &History::nbytes, WithoutGil())
      .def("save", &History::save, WithoutGil());
}

const Submodule submodule("diff", [](nb::module_& module) {
  bind_patch(module);
  bind_history(module);
  module.def("changes", list_changes, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), WithoutGil());
  module.def("indices", list_indices, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), WithoutGil());
  module.def("diff", make_patch, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), WithoutGil());
  module.def("compile_kernels", compile_diff_kernels, WithoutGil());
});

}  // namespace
}  // namespace voxpace::python

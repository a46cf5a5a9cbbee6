#include <nanobind/stl/filesystem.h>

#include "binding.hpp"
#include "voxpace/version.hpp"

namespace voxpace::python {
namespace {

std::vector<std::pair<const char*, void (*)(nb::module_&)>>& submodules() {
  static std::vector<std::pair<const char*, void (*)(nb::module_&)>> all;
  return all;
}

/// Raises `type` in Python for each Kind thrown. Later translators are tried first.
template <class Kind>
void translate(nb::handle type) {
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* python_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Kind& error) {
          PyErr_Format(static_cast<PyObject*>(python_type), "%s", error.what());
        }
      },
      type.inc_ref().ptr());
}

void translate_errors() {
  const nb::module_ errors = nb::module_::import_("voxpace._errors");
  translate<ValueError>(PyExc_ValueError);
  translate<TypeError>(PyExc_TypeError);
  translate<DeviceError>(errors.attr("DeviceError"));
  translate<OutOfMemory>(errors.attr("OutOfMemory"));
  translate<FileError>(errors.attr("FileError"));
  translate<Cancelled>(errors.attr("Cancelled"));
}

}  // namespace

Submodule::Submodule(const char* name, void (*bind)(nb::module_&)) { submodules().emplace_back(name, bind); }

}  // namespace voxpace::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace voxpace::python;
  nb::set_leak_warnings(false);  // arrays that other libraries still hold at exit are no leak
  module.attr("version") = voxpace::version;
  module.def("add_nvrtc_folder", &voxpace::add_nvrtc_folder);
  translate_errors();
  stop_callbacks_at_exit();
  bind_arrays(module);
  bind_contexts(module);
  for (const auto& [name, bind] : submodules()) {
    nb::module_ submodule = module.def_submodule(name);
    bind(submodule);
  }
}

// _core.Array: a C++ Array, made from and read through the buffer protocol, DLPack and CUDA addresses.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <array>

#include "backend/registry.hpp"
#include "binding.hpp"
#include "core/shape.hpp"
#include "dlpack.hpp"

namespace voxpace::python {
namespace {

static_assert(sizeof(Py_ssize_t) == sizeof(i64), "the buffer protocol reads our Dims in place");

/// The struct module's letter for a type, as NumPy would choose it.
const char* format_of(DType dtype) {
  constexpr bool long_is_wide = sizeof(long) == sizeof(i64);
  constexpr std::array letters{
      "?", "b", "h", "i", long_is_wide ? "l" : "q", "B", "H", "I", long_is_wide ? "L" : "Q", "f", "d"};
  return letters.at(static_cast<std::size_t>(dtype));
}

Array from_buffer(nb::handle exporter, DType dtype) {
  auto request = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(exporter.ptr(), request.get(), PyBUF_STRIDES) != 0) throw nb::python_error();
  const auto buffer = released_with_gil(request.release(), [](Py_buffer* ended) {
    PyBuffer_Release(ended);
    delete ended;
  });
  const View view = View(Memory::host, buffer->buf, dtype, Dims(buffer->shape, buffer->shape + buffer->ndim))
                        .with_strides(Dims(buffer->strides, buffer->strides + buffer->ndim));
  return {buffer->readonly != 0 ? view.read_only() : view, buffer};
}

/// The array that `owner` describes in its __cuda_array_interface__, once all work on it has ended.
Array from_cuda(nb::handle owner, std::uintptr_t address, DType dtype, const Dims& shape,
                const std::optional<std::vector<i64>>& strides, bool is_read_only) {
  void* data = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  View view(Memory::cuda, data, dtype, shape);
  if (strides) view = view.with_strides({strides->begin(), strides->end()});
  {
    const ReleasedGil released;
    gpu::device_holding(view);  // starts the driver, and checks the address
    // Not only for the stream that it names: older versions name none, and PyCUDA has a context of its own.
    gpu::wait_for_cuda_device_of(view);
  }
  return {is_read_only ? view.read_only() : view, released_with_gil(owner.inc_ref().ptr(), Py_DecRef)};
}

std::uintptr_t address_of(const View& view) { return reinterpret_cast<std::uintptr_t>(view.bytes()); }

/// What another library needs to wrap a view, in one call. Dense ones come without strides, which is quicker.
auto layout_of(const View& view) {
  return std::tuple(address_of(view), view.nbytes(), view.shape(), view.dtype(),
                    view.is_dense() ? nb::object(nb::none()) : nb::cast(view.strides()));
}

std::string device_id(const View& view) {
  return view.memory() == Memory::host ? "cpu" : gpu::device_holding(view)->info().id;
}

int get_buffer(PyObject* self, Py_buffer* buffer, int flags) {
  const Array& array = *nb::inst_ptr<Array>(self);
  const bool can_serve = array.memory() == Memory::host && (flags & PyBUF_STRIDES) == PyBUF_STRIDES &&
                         !(array.is_read_only() && (flags & PyBUF_WRITABLE) != 0);
  *buffer = {};
  if (!can_serve) {
    PyErr_SetString(PyExc_BufferError, "only strided access to host arrays is offered");
    return -1;
  }
  const auto sizes = [](const Dims& dims) {
    return reinterpret_cast<Py_ssize_t*>(const_cast<i64*>(dims.begin()));
  };
  buffer->buf = const_cast<std::byte*>(array.bytes());  // the buffer has a flag of its own for const
  buffer->obj = Py_NewRef(self);
  buffer->len = array.nbytes();
  buffer->itemsize = size_of(array.dtype());
  buffer->readonly = static_cast<int>(array.is_read_only());
  buffer->ndim = array.rank();
  buffer->format = const_cast<char*>(format_of(array.dtype()));
  buffer->shape = sizes(array.shape());
  buffer->strides = sizes(array.strides());
  return 0;
}

}  // namespace

void bind_arrays(nb::module_& module) {
  static std::array<PyType_Slot, 2> slots{
      {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)}, {0, nullptr}}};
  nb::class_<View>(module, "View")
      .def_prop_ro("shape", &View::shape)
      .def_prop_ro("strides", &View::strides)
      .def_prop_ro("nbytes", &View::nbytes)
      .def_prop_ro("address", address_of)
      .def_prop_ro("layout", layout_of)
      .def_prop_ro("dtype", &View::dtype)
      .def_prop_ro("device", device_id)
      .def_prop_ro("memory_order", [](const View& view) { return memory_order(view); })
      .def_prop_ro("is_read_only", &View::is_read_only)
      .def_prop_ro("is_on_host", [](const View& view) { return view.memory() == Memory::host; });
  nb::class_<Array, View>(module, "Array", nb::type_slots(slots.data()))
      .def("transposed",
           [](const Array& array, const Dims& order) { return array.sharing(array.transposed(order)); })
      .def("with_layout",
           [](const Array& array, const Dims& shape, const Dims& strides, i64 shift) {
             return array.sharing(array.with_layout(array.dtype(), shape, strides, shift));
           })
      .def(
          "__dlpack__",
          [](const Array& array, std::optional<i64> stream, const nb::kwargs& options) {
            return dlpack_exporter(array, stream).attr("__dlpack__")(**options);
          },
          nb::arg("stream") = nb::none(), nb::arg("options"),
          nb::sig("def __dlpack__(self, stream: int | None = None, **options: object) -> object"))
      .def("__dlpack_device__", [](const Array& array) { return dlpack_device(array); });
  module.def("from_buffer", from_buffer);
  module.def("from_capsule", from_capsule);
  module.def("from_cuda", from_cuda, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace voxpace::python

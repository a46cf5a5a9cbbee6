#include "dlpack.hpp"

#include "backend/registry.hpp"
#include "core/shape.hpp"
#include "core/system.hpp"

namespace voxpace::python {
namespace {

// NOLINTBEGIN(performance-enum-size): these are the protocol's own structs and numbers
enum DeviceType : i32 { on_cpu = 1, on_cuda = 2, pinned_by_cuda = 3, managed_by_cuda = 13 };
enum TypeCode : u8 { signed_code = 0, unsigned_code = 1, float_code = 2, bool_code = 6 };
enum Flags : u64 { read_only_flag = 1, copied_flag = 2 };
// NOLINTEND(performance-enum-size)
constexpr i64 legacy_default_stream = 1;

struct Tensor {
  void* data;
  i32 device_type;
  i32 device_number;
  i32 rank;
  u8 code;
  u8 bits;
  u16 lanes;
  const i64* shape;
  const i64* strides;  // in elements; null for C order
  u64 byte_offset;
};

struct Unversioned {
  static constexpr const char* name = "dltensor";
  static constexpr const char* used_name = "used_dltensor";

  Tensor tensor;
  void* manager;
  void (*deleter)(Unversioned*);
};

struct Versioned {
  static constexpr const char* name = "dltensor_versioned";
  static constexpr const char* used_name = "used_dltensor_versioned";

  u32 major = 1;
  u32 minor = 0;
  void* manager;
  void (*deleter)(Versioned*);
  u64 flags;
  Tensor tensor;
};

u8 code_of(DType dtype) {
  if (dtype == DType::boolean) return bool_code;
  if (is_float(dtype)) return float_code;
  return is_signed_integer(dtype) ? signed_code : unsigned_code;
}

DType dtype_in(const Tensor& tensor) {
  for (int each = 0; each <= static_cast<int>(DType::float64); ++each) {
    const auto dtype = static_cast<DType>(each);
    if (tensor.code == code_of(dtype) && tensor.bits == 8 * size_of(dtype) && tensor.lanes == 1) return dtype;
  }
  fail<TypeError>("its element type (DLPack code {}, {} bits) is not bool, an integer, float32 or float64",
                  tensor.code, tensor.bits);
}

Memory memory_of(const Tensor& tensor) {
  if (tensor.device_type == on_cpu || tensor.device_type == pinned_by_cuda) return Memory::host;
  if (tensor.device_type == on_cuda || tensor.device_type == managed_by_cuda) return Memory::cuda;
  fail<TypeError>("it is on DLPack device type {}, but only host and CUDA arrays can be taken",
                  tensor.device_type);
}

View view_of(const Tensor& tensor) {
  const View dense(memory_of(tensor), tensor.data, dtype_in(tensor),
                   Dims(tensor.shape, tensor.shape + tensor.rank), static_cast<i64>(tensor.byte_offset));
  if (tensor.strides == nullptr) return dense;
  Dims strides(tensor.strides, tensor.strides + tensor.rank);
  // Unsigned, because CuPy divides a negative stride by the element size as if it had no sign.
  for (i64& stride : strides) stride = static_cast<i64>(static_cast<u64>(stride) * size_of(dense.dtype()));
  return dense.with_strides(strides);
}

template <class Managed>
Array consume(nb::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::name));
  PyCapsule_SetName(capsule.ptr(), Managed::used_name);
  auto owner = released_with_gil(managed, [](Managed* ended) {
    if (ended->deleter != nullptr) ended->deleter(ended);
  });
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != 1)
      fail<TypeError>("it uses DLPack version {}, but we know only version 1", managed->major);
    if ((managed->flags & (read_only_flag | copied_flag)) != 0)
      return {view_of(managed->tensor).read_only(), owner};
  }
  return {view_of(managed->tensor), owner};
}

/// What an exported tensor points into.
template <class Managed>
struct Export {
  Managed managed{};
  Array array;
  Dims strides;
  bool is_on_side_stream = false;
};

template <class Managed>
nb::object produce(const Array& array, bool is_on_side_stream) {
  auto held =
      std::make_unique<Export<Managed>>(Export<Managed>{{}, array, array.strides(), is_on_side_stream});
  for (i64& stride : held->strides) stride /= size_of(array.dtype());
  const auto [device_type, device_number] = dlpack_device(array);
  Managed& managed = held->managed;
  managed.tensor = {const_cast<std::byte*>(array.bytes()),  // as DLPack asks; a flag says what is read-only
                    device_type,
                    device_number,
                    array.rank(),
                    code_of(array.dtype()),
                    static_cast<u8>(8 * size_of(array.dtype())),
                    1,
                    held->array.shape().begin(),
                    held->strides.begin(),
                    0};
  if constexpr (std::is_same_v<Managed, Versioned>)
    managed.flags = array.is_read_only() ? u64{read_only_flag} : 0;
  managed.deleter = [](Managed* ended) {
    const std::unique_ptr<Export<Managed>> owned(static_cast<Export<Managed>*>(ended->manager));
    // Our streams follow the default one. Work on any other must end before the memory is reused.
    if (owned->is_on_side_stream && !is_forked_child()) gpu::wait_for_cuda_device_of(owned->array);
  };
  managed.manager = held.release();

  PyObject* capsule = PyCapsule_New(&managed, Managed::name, [](PyObject* dying) {
    if (PyCapsule_IsValid(dying, Managed::name) == 0) return;  // a consumer has taken it
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(dying, Managed::name));
    unused->deleter(unused);
  });
  if (capsule == nullptr) {
    managed.deleter(&managed);
    throw nb::python_error();
  }
  return nb::steal(capsule);
}

}  // namespace

Array from_capsule(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), Versioned::name) != 0) return consume<Versioned>(capsule);
  if (PyCapsule_IsValid(capsule.ptr(), Unversioned::name) != 0) return consume<Unversioned>(capsule);
  fail<TypeError>("its __dlpack__ did not return an unused DLPack capsule");
}

nb::object to_capsule(const Array& array, bool versioned, std::optional<i64> stream) {
  const bool is_on_side_stream = array.memory() == Memory::cuda && stream && *stream != legacy_default_stream;
  return versioned ? produce<Versioned>(array, is_on_side_stream)
                   : produce<Unversioned>(array, is_on_side_stream);
}

std::pair<int, int> dlpack_device(const View& view) {
  if (view.memory() == Memory::host) return {on_cpu, 0};
  if (view.memory() == Memory::opencl)
    throw nb::buffer_error("an OpenCL array cannot be shared through DLPack");
  const std::string id = gpu::device_holding(view)->info().id;
  return {on_cuda, std::stoi(id.substr(id.find(':') + 1))};
}

}  // namespace voxpace::python

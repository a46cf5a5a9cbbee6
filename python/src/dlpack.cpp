#include "dlpack.hpp"

#include <nanobind/ndarray.h>

#include "backend/registry.hpp"
#include "core/system/system.hpp"

namespace voxpace::python {
namespace {

constexpr i64 legacy_default_stream = 1;

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  using enum nb::dlpack::dtype_code;
  const auto integer = is_signed_integer(dtype) ? Int : UInt;
  const auto number = is_float(dtype) ? Float : integer;
  return {static_cast<u8>(dtype == DType::boolean ? Bool : number), static_cast<u8>(8 * size_of(dtype)), 1};
}

DType dtype_from(nb::dlpack::dtype given) {
  for (int each = 0; each <= static_cast<int>(DType::float64); ++each) {
    if (given == dlpack_dtype(static_cast<DType>(each))) return static_cast<DType>(each);
  }
  fail<TypeError>("its element type (DLPack code {}, {} bits) is not bool, an integer, float32 or float64",
                  given.code, given.bits);
}

Memory memory_from(int device_type) {
  using namespace nb::device;
  if (device_type == cpu::value || device_type == cuda_host::value) return Memory::host;
  if (device_type == cuda::value || device_type == cuda_managed::value) return Memory::cuda;
  fail<TypeError>("it is on DLPack device type {}, but only host and CUDA arrays can be taken", device_type);
}

Array array_from(const nb::ndarray<>& tensor) {
  const View dense(memory_from(tensor.device_type()), tensor.data_handle(), dtype_from(tensor.dtype()),
                   Dims(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()),
                   static_cast<i64>(tensor.byte_offset()));
  Dims strides(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim());
  // Unsigned, because CuPy divides a negative stride by the element size as if it had no sign.
  for (i64& stride : strides) stride = static_cast<i64>(static_cast<u64>(stride) * size_of(dense.dtype()));
  return {dense.with_strides(strides),
          released_with_gil(new nb::ndarray<>(tensor), std::default_delete<nb::ndarray<>>())};
}

/// Every version of the protocol starts with its number, which nanobind does not check.
void check_version(nb::handle capsule) {
  const char* name = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return;
  const u32 major = *static_cast<const u32*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (major != nb::dlpack::major_version)
    fail<TypeError>("it uses DLPack version {}, but we know only version {}", major,
                    nb::dlpack::major_version);
}

/// Keeps an exported array alive. Our streams follow the default one, so work on any other must end before
/// the memory is reused.
nb::capsule owner_of(const Array& array, bool is_on_side_stream) {
  if (!is_on_side_stream)
    return {new Array(array), [](void* held) noexcept { delete static_cast<Array*>(held); }};
  return {new Array(array), [](void* held) noexcept {
            const std::unique_ptr<Array> ended(static_cast<Array*>(held));
            const ReleasedGil released;
            if (!is_forked_child()) gpu::wait_for_cuda_device_of(*ended);
          }};
}

template <class... Access>
nb::object exporter_of(const Array& array, nb::handle owner) {
  const auto [device_type, device_number] = dlpack_device(array);
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  Dims strides = array.strides();
  for (i64& stride : strides) stride /= size_of(array.dtype());
  auto* data = const_cast<std::byte*>(array.bytes());  // Access says whether it is read-only
  return nb::cast(
      nb::ndarray<nb::array_api, Access...>(data, shape.size(), shape.data(), owner, strides.begin(),
                                            dlpack_dtype(array.dtype()), device_type, device_number),
      nb::rv_policy::reference);
}

}  // namespace

Array from_capsule(nb::handle capsule) {
  check_version(capsule);
  if (nb::ndarray<> writable; nb::try_cast(capsule, writable, false)) return array_from(writable);
  if (nb::ndarray<nb::ro> read_only; nb::try_cast(capsule, read_only, false)) {
    const Array array = array_from(nb::ndarray<>(read_only));
    return array.sharing(array.read_only());
  }
  fail<TypeError>("its __dlpack__ did not return an unused DLPack capsule");
}

nb::object dlpack_exporter(const Array& array, std::optional<i64> stream) {
  // Our calls return when their results are ready, so the consumer's stream has nothing to wait for.
  const nb::capsule owner =
      owner_of(array, array.memory() == Memory::cuda && stream && *stream != legacy_default_stream);
  return array.is_read_only() ? exporter_of<nb::ro>(array, owner) : exporter_of<>(array, owner);
}

std::pair<int, int> dlpack_device(const View& view) {
  if (view.memory() == Memory::host) return {nb::device::cpu::value, 0};
  if (view.memory() == Memory::opencl)
    throw nb::buffer_error("an OpenCL array cannot be shared through DLPack");
  const std::string id = gpu::device_holding(view)->info().id;
  return {nb::device::cuda::value, std::stoi(id.substr(id.find(':') + 1))};
}

}  // namespace voxpace::python

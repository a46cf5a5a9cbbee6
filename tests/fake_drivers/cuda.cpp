// A libcuda.so.1 whose cards hold memory and copy it, but whose kernels do nothing. As on Windows, an
// allocation never fails. It aborts when given something that a reset has destroyed.
//
//   FAKE_CUDA_VERSION     such as 13000
//   FAKE_CUDA_ARCH        of each card, such as "90 90"
//   FAKE_CUDA_INTEGRATED  1 if the first card is integrated
//   FAKE_CUDA_STATUS      what opening a card returns

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "backend/cuda/cuda_api.hpp"
#include "settings.hpp"

using namespace voxpace::gpu::cuda;

namespace {

constexpr std::size_t card_bytes = 64 << 20;
constexpr Status invalid_value = 1;
constexpr Status no_binary_for_gpu = 209;

/// A card is its own primary context.
struct Card {
  bool is_open = false;
  unsigned long long resets = 0;
  std::size_t used = 0;
  std::size_t most_used = 0;
};

/// A buffer, stream, event or module, whose handle is the address of its bytes.
struct Object {
  Card* card;
  std::size_t size;
};

std::array<Card, 2> cards;
std::mutex mutex;
std::map<const char*, Object> objects;
int memory_queries = 0;
thread_local std::vector<Card*> current;

int ordinal_of(const Card* card) { return static_cast<int>(card - cards.data()); }
int architecture_of(int ordinal) { return settings("FAKE_CUDA_ARCH").at(ordinal); }
char* pointer_to(Address address) { return std::bit_cast<char*>(address); }

/// `size` is 0 for what takes no memory of the card.
Handle create(Card* card, std::size_t size = 0) {
  const std::scoped_lock lock(mutex);
  card->used += size;
  card->most_used = std::max(card->most_used, card->used);
  auto* bytes = static_cast<char*>(std::calloc(size + 1, 1));
  objects[bytes] = {card, size};
  return bytes;
}

/// Null if the address is in no object.
Card* card_of(const void* address) {
  const std::scoped_lock lock(mutex);
  const auto after = objects.upper_bound(static_cast<const char*>(address));
  if (after == objects.begin()) return nullptr;
  const auto& [start, object] = *std::prev(after);
  return address <= start + object.size ? object.card : nullptr;
}

void require(bool is_fine) {
  if (!is_fine) std::abort();
}

Status use(const void* object) {
  const bool is_default_stream = reinterpret_cast<Address>(object) <= 2;
  require(is_default_stream || card_of(object) == current.back());
  return success;
}

Status destroy(Handle handle) {
  const std::scoped_lock lock(mutex);
  const auto node = objects.extract(static_cast<char*>(handle));
  require(!node.empty());
  node.mapped().card->used -= node.mapped().size;
  std::free(handle);
  return success;
}

Status copy(void* target, const void* source, std::size_t bytes, Handle stream) {
  std::memcpy(target, source, bytes);
  return use(target) | use(source) | use(stream);
}

}  // namespace

extern "C" {

// What tests do to the cards, and ask of them.

Handle fake_create(int ordinal, std::size_t bytes) { return create(&cards.at(ordinal), bytes); }
Status fake_destroy(Handle handle) { return destroy(handle); }
std::size_t fake_most_used(int ordinal) { return cards.at(ordinal).most_used; }
int fake_memory_queries() { return memory_queries; }

void fake_reset(int ordinal) {
  Card& card = cards.at(ordinal);
  std::erase_if(objects, [&](const auto& each) { return each.second.card == &card; });
  card = {.resets = card.resets + 1};
}

// The driver's entry points.

Status cuInit(unsigned) { return setting("FAKE_CUDA_ARCH") == 0 ? no_device : success; }
Status cuDriverGetVersion(int* version) { return answer(version, setting("FAKE_CUDA_VERSION")); }
Status cuGetErrorName(Status, const char** name) { return answer<const char*>(name, "CUDA_ERROR_FAKE"); }
Status cuDeviceGetCount(int* count) {
  return answer(count, static_cast<int>(settings("FAKE_CUDA_ARCH").size()));
}
Status cuDeviceGet(int* device, int ordinal) { return answer(device, ordinal); }
Status cuDeviceGetName(char* name, int size, int) {
  return std::snprintf(name, size, "Fake card") > 0 ? 0 : 1;
}
Status cuDeviceTotalMem_v2(std::size_t* bytes, int) { return answer(bytes, card_bytes); }

Status cuDeviceGetAttribute(int* value, int attribute, int device) {
  switch (attribute) {
    case capability_major: return answer(value, architecture_of(device) / 10);
    case capability_minor: return answer(value, architecture_of(device) % 10);
    case integrated: return answer(value, device == 0 ? setting("FAKE_CUDA_INTEGRATED") : 0);
    case shared_memory_per_block: return answer(value, 48 << 10);
    default: return answer(value, 1);
  }
}

Status cuDevicePrimaryCtxRetain(Handle* context, int device) {
  cards.at(device).is_open = true;
  *context = &cards.at(device);
  return setting("FAKE_CUDA_STATUS");
}

Status cuCtxGetCurrent(Handle* context) {
  return answer<Handle>(context, current.empty() ? nullptr : current.back());
}

Status cuCtxPushCurrent_v2(Handle context) {
  current.push_back(static_cast<Card*>(context));
  return success;
}

Status cuCtxPopCurrent_v2(Handle*) {
  current.pop_back();
  return success;
}

Status cuCtxGetId(Handle context, unsigned long long* id) {
  const Card& card = *static_cast<Card*>(context);
  return card.is_open ? answer(id, card.resets) : context_destroyed;
}

Status cuCtxGetDevice(int* device) { return answer(device, ordinal_of(current.back())); }
Status cuCtxSynchronize() { return success; }

Status cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  const std::scoped_lock lock(mutex);
  ++memory_queries;
  *total = card_bytes;
  return answer(free, card_bytes - std::min(current.back()->used, card_bytes));
}

Status cuMemAlloc_v2(Address* address, std::size_t bytes) {
  return answer(address, reinterpret_cast<Address>(create(current.back(), bytes)));
}

Status cuMemFree_v2(Address address) { return destroy(pointer_to(address)); }

Status cuMemHostAlloc(void** memory, std::size_t bytes, unsigned) {
  const std::scoped_lock lock(mutex);
  *memory = std::calloc(bytes + 1, 1);
  objects[static_cast<char*>(*memory)] = {current.back(), bytes};
  return success;
}

Status cuPointerGetAttribute(void* value, int attribute, Address address) {
  Card* card = card_of(pointer_to(address));
  if (card == nullptr) return invalid_value;
  return attribute == pointer_context ? answer<Handle>(static_cast<Handle*>(value), card)
                                      : answer(static_cast<int*>(value), ordinal_of(card));
}

Status cuMemcpyHtoDAsync_v2(Address target, const void* source, std::size_t bytes, Handle stream) {
  return copy(pointer_to(target), source, bytes, stream);
}

Status cuMemcpyDtoHAsync_v2(void* target, Address source, std::size_t bytes, Handle stream) {
  return copy(target, pointer_to(source), bytes, stream);
}

Status cuMemsetD8Async(Address target, unsigned char byte, std::size_t bytes, Handle stream) {
  std::memset(pointer_to(target), byte, bytes);
  return use(pointer_to(target)) | use(stream);
}

Status cuStreamCreate(Handle* stream, unsigned) { return answer(stream, create(current.back())); }
Status cuStreamDestroy_v2(Handle stream) { return destroy(stream); }
Status cuStreamGetCtx(Handle stream, Handle* context) { return answer<Handle>(context, card_of(stream)); }
Status cuStreamQuery(Handle stream) { return use(stream); }
Status cuStreamSynchronize(Handle stream) { return use(stream); }
Status cuEventCreate(Handle* event, unsigned) { return answer(event, create(current.back())); }
Status cuEventDestroy_v2(Handle event) { return destroy(event); }
Status cuEventRecord(Handle event, Handle stream) { return use(event) | use(stream); }
Status cuEventQuery(Handle event) { return use(event); }
Status cuEventSynchronize(Handle event) { return use(event); }
Status cuEventElapsedTime(float* milliseconds, Handle, Handle) { return answer(milliseconds, 0.01F); }

/// Takes the stand-in NVRTC's output. A cubin must be the card's own, and sm_101's PTX runs nowhere else.
Status cuModuleLoadData(Handle* module, const void* image) {
  const std::string target = static_cast<const char*>(image);
  const int wanted = std::stoi(target.substr(target.find('_') + 1));
  const int architecture = architecture_of(ordinal_of(current.back()));
  const bool can_compile = target.starts_with("-arch=compute") && wanted < architecture && wanted != 101;
  return wanted == architecture || can_compile ? answer(module, create(current.back())) : no_binary_for_gpu;
}

Status cuModuleGetFunction(Handle* function, Handle module, const char*) { return answer(function, module); }

Status cuLaunchKernel(Handle function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                      Handle stream, void**, void**) {
  return use(function) | use(stream);
}
}

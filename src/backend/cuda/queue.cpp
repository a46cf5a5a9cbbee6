#include "backend/cuda/queue.hpp"

#include <array>
#include <tuple>

#include "core/system/drivers.hpp"

namespace voxpace::gpu::cuda {
namespace {

class CudaQueue final : public Queue {
 public:
  CudaQueue(const PrimaryContext& context, Handle callers_stream)
      : context_(context), stream_(callers_stream) {
    const ContextScope scope(context_.handle);
    if (callers_stream == nullptr) {
      // A blocking stream follows the default one, so data that the caller's kernels wrote there is ready.
      check(api.cuStreamCreate(&stream_, 0), "create a stream");
      own_stream_.reset(stream_);
    }
  }

  CudaQueue(const CudaQueue&) = delete;
  CudaQueue& operator=(const CudaQueue&) = delete;
  ~CudaQueue() override {
    if (!context_.was_reset()) return;
    // These are gone already, and their handles may be somebody else's by now.
    std::ignore = own_stream_.release();
    for (Span& span : spans_) std::ignore = std::pair(span.start.release(), span.end.release());
  }

  void* native() const override { return stream_; }

  void start(int slot) override {
    const ContextScope scope(context_.handle);
    Span& span = spans_[slot];
    // Made only now, as a small call on the caller's stream needs none.
    for (Owned* event : {&span.start, &span.end}) {
      Handle created = nullptr;
      if (*event) continue;
      check(api.cuEventCreate(&created, 0), "create an event");
      event->reset(created);
    }
    // Each event keeps the device idle for microseconds, so launches that follow closely share one.
    const bool follows = unawaited_end_ != nullptr && api.cuEventQuery(unawaited_end_) == not_ready;
    span.beginning = follows ? unawaited_end_ : span.start.get();
    if (!follows) check(api.cuEventRecord(span.beginning, stream_), "start a launch");
  }

  void stop(int slot) override {
    const ContextScope scope(context_.handle);
    check(api.cuEventRecord(spans_[slot].end.get(), stream_), "end a launch");
    unawaited_end_ = spans_[slot].end.get();
    if (!drivers.batches_launches) return;
    // The watchdog would time the whole batch. A query is the customary way to send a launch alone.
    if (const Status status = api.cuStreamQuery(stream_); status != not_ready) check(status, "send a launch");
  }

  double wait(int slot) override {
    const ContextScope scope(context_.handle);
    const Span& span = spans_[slot];
    if (span.end.get() == unawaited_end_) unawaited_end_ = nullptr;
    check(api.cuEventSynchronize(span.end.get()), "finish a launch");
    float milliseconds = 0;
    check(api.cuEventElapsedTime(&milliseconds, span.beginning, span.end.get()), "time a launch");
    return milliseconds * 1e-3;
  }

  void flush() override { unawaited_end_ = nullptr; }

  void wait_for_all() override {
    const ContextScope scope(context_.handle);
    check(api.cuStreamSynchronize(stream_), "finish a launch");
  }

  void launch(void* function, i64 groups, int group_size, std::span<const Argument> arguments) override {
    values_.clear();
    for (const Argument& argument : arguments) values_.push_back(const_cast<void*>(argument.value));
    const ContextScope scope(context_.handle);
    check(api.cuLaunchKernel(function, static_cast<unsigned>(groups), 1, 1, static_cast<unsigned>(group_size),
                             1, 1, 0, stream_, values_.data(), nullptr),
          "launch a kernel");
  }

  void upload(const std::byte* pinned, void* buffer, i64 offset, i64 bytes) override {
    const ContextScope scope(context_.handle);
    check(api.cuMemcpyHtoDAsync_v2(address_of(buffer, offset), pinned, static_cast<std::size_t>(bytes),
                                   stream_),
          "copy to the device");
  }

  void download(void* buffer, i64 offset, std::byte* pinned, i64 bytes) override {
    const ContextScope scope(context_.handle);
    check(api.cuMemcpyDtoHAsync_v2(pinned, address_of(buffer, offset), static_cast<std::size_t>(bytes),
                                   stream_),
          "copy from the device");
  }

  void fill(void* buffer, i64 offset, i64 bytes, u8 byte) override {
    const ContextScope scope(context_.handle);
    check(api.cuMemsetD8Async(address_of(buffer, offset), byte, static_cast<std::size_t>(bytes), stream_),
          "fill memory");
  }

 private:
  using Owned = std::unique_ptr<void, Status (*)(Handle)>;
  struct Span {
    Owned start{nullptr, api.cuEventDestroy_v2};
    Owned end{nullptr, api.cuEventDestroy_v2};
    Handle beginning = nullptr;  // `start`, or the end of the span before
  };

  PrimaryContext context_;
  Handle stream_;
  Owned own_stream_{nullptr, api.cuStreamDestroy_v2};
  std::array<Span, slots> spans_;
  Handle unawaited_end_ = nullptr;  // of the latest span
  std::vector<void*> values_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(const PrimaryContext& context, Handle callers_stream) {
  return std::make_unique<CudaQueue>(context, callers_stream);
}

}  // namespace voxpace::gpu::cuda

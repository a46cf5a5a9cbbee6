#include "runtime/paced_session.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "backend/registry.hpp"
#include "core/scope_exit.hpp"
#include "core/system/threads.hpp"

namespace voxpace {
namespace {

constexpr Milliseconds budget_with_watchdog{4};
constexpr Milliseconds budget_without_watchdog{100};
constexpr i64 fill_tile_bytes = 16 * KiB;
double budget_seconds(const ContextOptions& options, const DeviceInfo& device) {
  const Milliseconds fallback =
      device.watchdog.value_or(true) ? budget_with_watchdog : budget_without_watchdog;
  return std::chrono::duration<double>(options.budget.value_or(fallback)).count();
}

std::shared_ptr<gpu::Queue> open_queue(gpu::Device& device, void* stream) {
  gpu::require_unforked();
  device.recover_from_reset();
  return stream != nullptr ? device.backend().open_queue(stream) : device.borrow_queue();
}

/// A launch's arguments, with copies of their bytes.
class KeptArguments {
 public:
  explicit KeptArguments(std::span<const gpu::Argument> arguments) {
    for (const gpu::Argument& argument : arguments) {
      const auto* bytes = static_cast<const std::byte*>(argument.value);
      values_.emplace_back(bytes, bytes + argument.size);
    }
  }

  std::vector<gpu::Argument> list() const {
    std::vector<gpu::Argument> arguments;
    arguments.reserve(values_.size());
    for (const auto& value : values_) arguments.push_back({value.data(), value.size()});
    return arguments;
  }

 private:
  std::vector<std::vector<std::byte>> values_;
};

}  // namespace

PacedSession::PacedSession(std::shared_ptr<gpu::Device> device, void* stream, const ContextOptions& options,
                           Progress& progress)
    : device_(std::move(device)),
      queue_(open_queue(*device_, stream)),
      progress_(progress),
      pacer_(*queue_, budget_seconds(options, device_->info()), device_->info().compute_units,
             device_->busy_calls(), progress),
      has_default_limit_(!options.memory_limit),
      memory_limit_(options.memory_limit ? *options.memory_limit : recent_default_limit()),
      threads_(usable_threads(options.threads)) {}

void PacedSession::wait() {
  backlog_.run();
  pacer_.drain();
  staged_.used = 0;
}

void PacedSession::finish() {
  wait();
  backlog_.await_all();
}

void PacedSession::close() noexcept {
  try {
    if (std::uncaught_exceptions() == exceptions_) backlog_.run();
  } catch (...) {  // NOLINT(bugprone-empty-catch): only finish() reports failures
  }
  pacer_.abandon();
}

RunRecord PacedSession::record() const {
  return {.launches = pacer_.launches(),
          .longest_launch = std::chrono::duration<double>(pacer_.longest_seconds()),
          .peak_device_bytes = peak_bytes_};
}

void* GpuSession::unused_array(const View& view) {
  if (view.size() > 0) throw std::logic_error("a host array was passed to a kernel");
  return nullptr;
}

void PacedSession::try_out(FunctionRef<bool()> work) {
  trial_ = &trials_.emplace_back();
  const ScopeExit end([&] { trial_ = nullptr; });
  const bool has_worked = work();
  wait();
  if (has_worked) {
    for (const auto& [shared, copy] : trials_.back()) shared->copy_from(copy);
  }
  trials_.pop_back();
}

gpu::Rate& PacedSession::rate_to_use(gpu::Rate& shared) {
  if (trial_ == nullptr) return shared;
  const auto [entry, is_new] = trial_->try_emplace(&shared);
  if (is_new) entry->second.copy_from(shared);
  return entry->second;
}

void PacedSession::prepare(const gpu::Kernel& kernel) {
  backlog_.compile(*device_, kernel, device_->function(kernel));
}

void PacedSession::defer(std::function<void()> command) {
  backlog_.add(std::move(command));
  // What overwrites an input must not be left for a time when a cancel counts again.
  if (progress_.is_committed()) backlog_.run();
}

void PacedSession::run(const gpu::Kernel& kernel, const gpu::Pass& pass, std::span<gpu::Argument> arguments) {
  if (pass.tiles == 0) return;
  gpu::Device::Function& function = device_->function(kernel);
  const auto launch = [this, &function, pass, group_size = kernel.group_size()](std::span<gpu::Argument> list,
                                                                                i64 first_tile, i64 count) {
    const gpu::Shuffle shuffle = pacer_.shuffle(pass, first_tile, count);
    list[0] = pass.order != gpu::Order::in_turn ? gpu::Argument{&shuffle, sizeof(shuffle)}
                                                : gpu::Argument{&first_tile, sizeof(first_tile)};
    queue_->launch(function.handle, count, group_size, list);
  };
  gpu::Rate& rate = rate_to_use(function.rate);
  if (function.handle != nullptr && backlog_.is_empty()) {
    pacer_.run_begun(rate, pass, progress_.begin_work(pass.share),
                     [&](i64 first_tile, i64 count) { launch(arguments, first_tile, count); });
    return;
  }
  backlog_.compile(*device_, kernel, function);
  backlog_.add([this, &function] { backlog_.await(function); });
  submit(rate, pass, [launch, kept = KeptArguments(arguments)](i64 first_tile, i64 count) {
    std::vector<gpu::Argument> list = kept.list();
    launch(list, first_tile, count);
  });
}

void PacedSession::fill(const View& target, u8 byte, double share) {
  submit_bytes(device_->fill_rate(), fill_tile_bytes, target.nbytes(), share,
               [this, buffer = target.base(), offset = target.offset(), byte](i64 start, i64 bytes) {
                 queue_->fill(buffer, offset + start, bytes, byte);
               });
}

}  // namespace voxpace

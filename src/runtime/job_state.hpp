#pragma once

#include <array>
#include <list>
#include <memory>
#include <optional>

#include "core/system/recycled.hpp"
#include "runtime/job.hpp"
#include "runtime/paced_session.hpp"

namespace voxpace {

struct Job::State {
  State(Job& owner, std::shared_ptr<Context::State> opened_by);

  /// Notes where an array is. If the job follows the data and has no device yet, that becomes `device`.
  void locate(const View& view, std::shared_ptr<gpu::Device>& device);
  void open(std::shared_ptr<gpu::Device> device);
  /// The job that this one is a part of, if it is one.
  State* whole() const;

  /// Asking the driver whose a buffer is takes a good part of a small call, so recent answers are kept.
  void remember(const View& view, std::shared_ptr<gpu::Device> holder);
  std::shared_ptr<gpu::Device> holder_of(const View& view) const;
  /// The session of the device that holds a view; null for host memory.
  PacedSession* session_holding(const View& view);
  Array allocate_in(PacedSession* place, DType dtype, const Dims& shape);
  /// A dense copy of a view in the place that holds it, unless it is dense already.
  Array dense_in(PacedSession* place, const View& view);
  /// Copies between the host and a device.
  void transfer(PacedSession* from, PacedSession* to, const View& source, const View& target, double share);
  void copy_within(PacedSession* place, const View& source, const View& target, double share);

  Job& job;
  std::shared_ptr<Context::State> context;
  Progress own_progress;
  Progress& progress;  // that of the whole, if this is a part
  bool was_committed;
  std::optional<Progress::Stage> stage;
  std::list<PacedSession> sessions;  // more than one only if arrays are on other devices
  PacedSession* main = nullptr;      // one of those, or that of the whole
  std::array<std::pair<void*, std::shared_ptr<gpu::Device>>, 16> holders{};
  std::size_t remembered = 0;
  std::shared_ptr<HostPool> host_pool;  // once the job has parts, which share it
  RunRecord parts;                      // guarded by the context's mutex
};

}  // namespace voxpace

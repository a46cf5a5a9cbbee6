#include "voxpace/history.hpp"

#include <functional>
#include <mutex>
#include <utility>

#include "core/atomic_file.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "diff/crc32.hpp"
#include "diff/engine.hpp"
#include "diff/timeline.hpp"

namespace voxpace {
namespace {

using namespace diff_detail;

/// A dense copy on the job's device whose axes lie in memory as the volume's do.
Array shadow_of(Job& job, const View& volume) {
  const Dims order = memory_order(volume, volume);
  Dims inverse = order;
  for (int place = 0; place < order.size(); ++place) inverse[static_cast<int>(order[place])] = place;
  const View source = volume.transposed(order);
  const Array copy = job.allocate(volume.dtype(), source.shape());
  job.copy(source, copy, 0.5);
  return copy.sharing(copy.transposed(inverse));
}

/// The CRC-32 of an array's bytes in C order, which come to the host a slab at a time.
u32 checksum_of(Job& job, const View& array, u32 earlier = 0) {
  constexpr i64 slab_bytes = 16 * MiB;
  if (array.nbytes() <= slab_bytes) {
    const Array dense = job.fetch(array);
    return crc32({dense.data(), static_cast<std::size_t>(dense.nbytes())}, earlier);
  }
  const i64 extent = array.shape()[0];
  if (extent == 1) return checksum_of(job, array.indexed(0, 0), earlier);
  earlier = checksum_of(job, array.sliced(0, 0, extent / 2), earlier);
  return checksum_of(job, array.sliced(0, extent / 2, extent), earlier);
}

}  // namespace

/// The shadow is the volume as of the last commit, undo or redo. Each write to it goes with a change to the
/// timeline, and nothing between the two can be cancelled.
class History::State {
 public:
  State(Context context, Array volume, Timeline timeline)
      : context_(std::move(context)), volume_(std::move(volume)), timeline_(std::move(timeline)) {
    check_output("volume", volume_, volume_.dtype(), volume_.shape());
    run([&](Job& job) {
      shadow_ = shadow_of(job, volume_);
      warm_up(job, volume_.dtype());
    });
  }

  /// Calls `look(timeline)` between other threads' calls.
  template <class Look>
  auto read(const Look& look) const {
    const std::scoped_lock lock(mutex_);
    return look(timeline_);
  }

  i64 commit(const std::string& name, const std::optional<Box>& box) {
    i64 count = 0;
    run([&](Job& job) { count = commit(job, name, box); });
    return count;
  }

  bool travel(Side towards, const UndoOptions& options) {
    if (options.box && !options.scan) fail("a box says where to scan, so it cannot go with scan=false");
    bool has_moved = false;
    run([&](Job& job) {
      if (options.scan) commit(job, "", options.box);
      while (const PatchData* patch = timeline_.next(towards)) {
        has_moved = take_step(job, *patch, towards);
        if (has_moved) return;
        // An edit that was not declared is in the way.
        if (commit(job, "", {}) == 0) fail("the history's steps do not fit its volume");
      }
    });
    return has_moved;
  }

  void save(const std::filesystem::path& path) {
    run([&](Job& job) {
      commit(job, "", {});
      FileWriter file(FileKind::history);
      write_kind(file, {volume_.dtype(), volume_.shape()});
      file.number(checksum_of(job, volume_));
      timeline_.write(file);
      write_atomically(path, {std::move(file).finish()});
    });
  }

 private:
  void run(FunctionRef<void(Job&)> work) {
    const std::scoped_lock lock(mutex_);
    // Only the progress callback can get here a second time, as a window does that handles events in it.
    if (is_running_) fail("a history cannot be changed from the progress callback of one of its own calls");
    is_running_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> reset(&is_running_, [](bool* flag) { *flag = false; });
    Job job(context_, {volume_});
    work(job);
    job.finish();
  }

  i64 commit(Job& job, const std::string& name, const std::optional<Box>& box) {
    Timeline::Entry entry{name,
                          make_patch(job, shadow_, volume_, checked_region(shadow_, volume_, box), 0.6)};
    const i64 count = entry.patch.totals.changes;
    if (count == 0) return 0;
    write_values(job, entry.patch.region.of(shadow_), entry.patch, Side::new_values);
    job.wait();  // as the steps that go may be in use until then
    timeline_.add(std::move(entry));
    return count;
  }

  /// Returns false, with nothing touched, if the volume does not hold the values to be replaced.
  bool take_step(Job& job, PatchData patch, Side towards) {
    // Steps from a file are on the host. Anything that can run out of memory comes before the first write.
    patch.storage = job.bring(patch.storage);
    const View part = patch.region.of(volume_);
    // A volume on the host is written there, so that only the step crosses the bus.
    const Array working = part.memory() == Memory::host ? Array(part, nullptr) : job.bring(part);
    if (replace_values(job, part, working, patch, towards, 0.2) > 0) return false;
    write_values(job, patch.region.of(shadow_), patch, towards);
    timeline_.advance(towards);
    return true;
  }

  Context context_;
  Array volume_;
  Array shadow_;
  Timeline timeline_;
  mutable std::recursive_mutex mutex_;
  bool is_running_ = false;
};

History::History(Context context, const Array& volume, const HistoryOptions& options)
    : History(std::make_unique<State>(std::move(context), volume, Timeline(options))) {}

History::History(Context context, const View& volume, const HistoryOptions& options)
    : History(std::move(context), Array(volume, nullptr), options) {}

History::History(std::unique_ptr<State> state) : state_(std::move(state)) {}
History::History(History&& other) noexcept = default;
History& History::operator=(History&& other) noexcept = default;
History::~History() = default;

i64 History::commit(const std::string& name, const DiffOptions& options) {
  return state_->commit(name, options.box);
}

bool History::undo(const UndoOptions& options) { return state_->travel(Side::old_values, options); }

bool History::redo(const UndoOptions& options) { return state_->travel(Side::new_values, options); }

std::vector<Step> History::steps() const {
  return state_->read([](const Timeline& timeline) {
    std::vector<Step> steps;
    for (const auto& [name, patch] : timeline.entries()) {
      steps.push_back({name, patch.totals.changes, patch.nbytes()});
    }
    return steps;
  });
}

i64 History::position() const { return state_->read(std::mem_fn(&Timeline::position)); }

i64 History::nbytes() const { return state_->read(std::mem_fn(&Timeline::nbytes)); }

void History::save(const std::filesystem::path& path) { state_->save(path); }

History History::load(Context context, const std::filesystem::path& path, const Array& volume) {
  Timeline timeline;
  FileReader::read(FileKind::history, path, [&](FileReader& file) {
    const ArrayKind kind = read_kind(file);
    check_output("volume", volume, kind.dtype, kind.shape);
    Job job(context, {volume});
    if (file.number<u32>() != checksum_of(job, volume)) {
      fail("volume does not hold the voxels that it held when {} was saved", path.string());
    }
    timeline = Timeline::read(file, kind);
  });
  return History(std::make_unique<State>(std::move(context), volume, std::move(timeline)));
}

History History::load(Context context, const std::filesystem::path& path, const View& volume) {
  return load(std::move(context), path, Array(volume, nullptr));
}

}  // namespace voxpace

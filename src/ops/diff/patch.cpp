#include "voxpace/patch.hpp"

#include <array>
#include <utility>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "exec/slabs.hpp"
#include "ops/diff/dispatch.hpp"
#include "ops/diff/patch_codec.hpp"
#include "ops/diff/streaming.hpp"
#include "storage/atomic_file.hpp"

namespace voxpace {
namespace {

using namespace diff_detail;

/// Turns the other side's values into this side's, all or none, and waits for that. `working` is the array or
/// a copy of it, and the patch is in the same memory.
void replace_values(Job& job, const View& working, const View& array, const PatchData& patch, Side side) {
  const auto write = [&](Side which) {
    (working.memory() == Memory::host ? cpu::write_values : device::write_values)(job, working, patch, which);
    job.copy(working, array);
    job.wait();
  };
  job.commit_to_finish();
  try {
    write(side);
  } catch (...) {
    write(opposite(side));
    throw;
  }
}

void put_side(const Context& context, const View& array, const PatchData& patch, Side side) {
  check_output("the array to patch", array, patch.dtype, patch.region.shape);
  Job job(context, {array});
  if (patch.totals.changes > 0) {
    const View part = patch.region.of(array);
    const Array working = to_patchable(job, part);
    const PatchData placed = colocated(job, working, patch);
    auto count = cpu::count_mismatches;
    if (job.on_gpu()) count = job.holds(working) ? device::count_mismatches : stream_mismatches;
    if (const i64 mismatches = count(job, working, placed, opposite(side), 0.5); mismatches > 0) {
      fail("the patch does not fit the array: {} of the {} elements to be replaced do not hold its {} value",
           mismatches, patch.totals.changes, side == Side::new_values ? "old" : "new");
    }
    replace_values(job, working, part, placed, side);
  }
  job.finish();
}

template <class Source>
PatchData read_patch(const Source& source) {
  PatchData patch{};
  FileReader::read(FileKind::patch, source,
                   [&](FileReader& file) { patch = read_edit(file, read_kind(file)); });
  return patch;
}

}  // namespace

Patch diff(const Context& context, const View& before, const View& after, const DiffOptions& options) {
  const Region region = checked_region(before, after, options.box);
  Job job(context, {after, before});
  PatchData patch{};
  whole_or_in_slabs(
      job, std::array{region.of(after), region.of(before)},
      [&] { patch = make_patch(job, before, after, region, 1); },
      [&] { patch = stream_patch(job, before, after, region, 1); });
  if (patch.totals.changes > 0) patch.storage = job.copy_back(patch.storage, after);
  job.finish();
  return Patch(std::move(patch));
}

Patch::Patch(PatchData data) : data_(std::make_shared<PatchData>(std::move(data))) {}

DType Patch::dtype() const { return data_->dtype; }

const Dims& Patch::shape() const { return data_->region.shape; }

i64 Patch::count() const { return data_->totals.changes; }

i64 Patch::nbytes() const { return data_->nbytes(); }

void Patch::apply(const Context& context, const View& array) const {
  put_side(context, array, *data_, Side::new_values);
}

void Patch::revert(const Context& context, const View& array) const {
  put_side(context, array, *data_, Side::old_values);
}

std::vector<std::byte> Patch::to_bytes() const {
  FileWriter file(FileKind::patch);
  write_kind(file, {dtype(), shape()});
  write_edit(file, *data_);
  return std::move(file).finish();
}

Patch Patch::from_bytes(std::span<const std::byte> bytes) { return Patch(read_patch(bytes)); }

void Patch::save(const std::filesystem::path& path) const { write_atomically(path, {to_bytes()}); }

Patch Patch::load(const std::filesystem::path& path) { return Patch(read_patch(path)); }

}  // namespace voxpace

// The CPU's half of PreparedLabels.

#include "ops/measure/labels/cpu/runs.hpp"
#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/ids/prepared_labels.hpp"

namespace voxpace {

using namespace labels_detail;

namespace {

constexpr i64 block_pixels = 1 << 17;

/// Calls `visit(scanline, runs, worker)` all over a loop nest whose first operand is `keys`.
template <class Visitor>
void for_each_scanline(Job& job, const View& keys, const Axes& axes, double share, Visitor visit) {
  const Scanlines scanlines(axes.collapsed(), block_pixels);
  job.parallel_for(scanlines.blocks(), share, [&](i64 block, int worker) {
    Runs runs;
    scanlines.for_each_in(block, [&](const Scanline& scanline) {
      find_runs(keys.bytes() + scanline.at[0], size_of(keys.dtype()), scanlines.step()[0], scanline.length,
                runs);
      visit(scanline, runs, worker);
    });
  });
}

}  // namespace

void PreparedLabels::find_ids_on_cpu(Job& job, double share) {
  std::vector<KeyMap> seen(static_cast<std::size_t>(job.threads()));
  for_each_scanline(job, keys_, Axes(keys_.shape(), {keys_.strides()}).in_memory_order(), share,
                    [&](const Scanline&, const Runs& runs, int worker) {
                      KeyMap& mine = seen[worker];
                      const std::size_t known = mine.keys().size();
                      for (i32 run = 0; run < runs.count; ++run) mine.insert(runs.keys[run]);
                      check_whole_numbers(keys_.dtype(), mine.keys().subspan(known));
                      check_label_count(std::ssize(mine.keys()));
                    });

  CancelCheck cancel_check(job.progress());
  KeyMap& all = seen.front();
  for (const KeyMap& other : std::span(seen).subspan(1)) {
    for (const u64 key : other.keys()) {
      all.insert(key);
      cancel_check.step();
    }
    check_label_count(std::ssize(all.keys()));
  }
  const Numbering numbering = number_keys(keys_.dtype(), all.keys(), cancel_check);
  ids_ = numbering.ids;
  has_ids_ = true;
  for (std::size_t i = 0; i < all.keys().size(); ++i) {
    host_table_.insert(all.keys()[i], numbering.rows[i]);
    cancel_check.step();
  }
}

void PreparedLabels::write_rows_on_cpu(Job& job, const View& rows, double share) const {
  for_each_scanline(job, keys_, Axes(keys_.shape(), {keys_.strides(), rows.strides()}), share,
                    [&](const Scanline& scanline, const Runs& runs, int) {
                      i32* const line = reinterpret_cast<i32*>(rows.data() + scanline.at[1]);
                      for (i32 run = 0; run < runs.count; ++run)
                        std::fill(line + runs.starts[run], line + runs.starts[run + 1],
                                  row_of(runs.keys[run]));
                    });
}

}  // namespace voxpace

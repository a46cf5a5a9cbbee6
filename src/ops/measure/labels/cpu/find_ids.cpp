// The CPU's half of PreparedLabels.

#include <algorithm>
#include <bit>
#include <functional>

#include "core/shape.hpp"
#include "ops/measure/labels/cpu/runs.hpp"
#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/ids/image_rows.hpp"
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

/// Strides for an operand whose offset is the number of a pixel's image. They also keep a scanline within one
/// image of several pixels.
Dims image_strides(const View& keys, i64 images) {
  Dims strides = dense_strides(keys.shape());
  for (i64& stride : strides) stride = images == 1 ? 0 : stride / (keys.size() / images);
  return strides;
}

void widen(RowRange& range, const RowRange& other) {
  range = {std::max(range.complement_of_least, other.complement_of_least),
           std::max(range.greatest, other.greatest)};
}

/// The keys that one thread has met. Small ones are marked with no look at whether they are new, as that
/// cannot be predicted, and come out sorted.
class SeenKeys {
 public:
  SeenKeys(DType dtype, u64 small_keys)
      : dtype_(dtype), small_keys_(is_float(dtype) ? 1 : small_keys), large_(0) {}

  void add(std::span<const u64> keys) {
    const std::size_t known = large_.keys().size();
    std::span marks = marks_;
    for (const u64 key : keys) {
      if (key < marks.size()) {
        marks[key] = 1;
      } else if (key < small_keys_) {
        marks_.resize(std::min(std::bit_ceil(key + 1), small_keys_));
        marks = marks_;
        marks[key] = 1;
      } else {
        large_.insert(key);
      }
    }
    check_whole_numbers(dtype_, large_.keys().subspan(known));
    check_label_count(std::ssize(large_.keys()));
  }

  void merge(const SeenKeys& other, CancelCheck& cancel_check) {
    marks_.resize(std::max(marks_.size(), other.marks_.size()));
    std::ranges::transform(other.marks_, marks_, marks_.begin(), std::bit_or());
    for (const u64 key : other.large_.keys()) {
      large_.insert(key);
      cancel_check.step();
    }
    check_label_count(std::ssize(large_.keys()));
  }

  std::vector<u64> list() const {
    std::vector<u64> keys;
    keys.reserve(static_cast<std::size_t>(std::ranges::count(marks_, 1)) + large_.keys().size());
    for (u64 key = 0; key < marks_.size(); ++key) {
      if (marks_[key] != 0) keys.push_back(key);
    }
    keys.insert(keys.end(), large_.keys().begin(), large_.keys().end());
    check_label_count(std::ssize(keys));
    return keys;
  }

 private:
  DType dtype_;
  u64 small_keys_;
  std::vector<u8> marks_;
  KeyMap large_;
};

}  // namespace

void PreparedLabels::find_ids_on_cpu(Job& job, double share) {
  const u64 small_keys = KeyMap::small_keys_for(keys_.size());
  std::vector seen(static_cast<std::size_t>(job.threads()), SeenKeys(keys_.dtype(), small_keys));
  for_each_scanline(
      job, keys_, Axes(keys_.shape(), {keys_.strides()}).in_memory_order(), share,
      [&](const Scanline&, const Runs& runs, int worker) { seen[worker].add(runs.all_keys()); });

  CancelCheck cancel_check(job.progress());
  for (const SeenKeys& other : std::span(seen).subspan(1)) seen.front().merge(other, cancel_check);
  const std::vector<u64> keys = seen.front().list();
  const Numbering numbering = number_keys(keys_.dtype(), keys, cancel_check);
  ids_ = numbering.ids;
  has_ids_ = true;
  const bool has_gaps =
      std::ranges::adjacent_find(keys, [](u64 key, u64 next) { return next != key + 1; }) != keys.end();
  if (!keys.empty() && !has_gaps && count() == std::ssize(keys) && std::ranges::is_sorted(numbering.rows)) {
    first_key_ = keys.front();
    return;
  }
  host_table_ = KeyMap(small_keys);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    host_table_.insert(keys[i], numbering.rows[i]);
    cancel_check.step();
  }
}

void PreparedLabels::rows_of(std::span<const u64> keys, i32* rows) const {
  if (first_key_) {
    std::ranges::transform(keys, rows, [&](u64 key) { return row_above_first(key); });
  } else {
    std::ranges::transform(keys, rows, [&](u64 key) { return host_table_.at(key); });
  }
}

void PreparedLabels::find_ranges_on_cpu(Job& job, std::span<RowRange> ranges, double share) const {
  std::vector found(static_cast<std::size_t>(job.threads()), std::vector<RowRange>(ranges.size()));
  const Axes axes(keys_.shape(), {keys_.strides(), image_strides(keys_, std::ssize(ranges))});
  for_each_scanline(job, keys_, axes, share, [&](const Scanline& scanline, const Runs& runs, int worker) {
    RowRange range{};
    for (const u64 key : runs.all_keys()) {
      const auto row = static_cast<u32>(row_of(key));
      widen(range, {row == 0 ? 0 : ~row, row});
    }
    widen(found[worker][scanline.at[1]], range);
  });
  for (const std::vector<RowRange>& of_worker : found) {
    for (std::size_t image = 0; image < ranges.size(); ++image) widen(ranges[image], of_worker[image]);
  }
}

void PreparedLabels::write_rows_on_cpu(Job& job, const View& rows, std::span<const ImageNumbering> images,
                                       double share) const {
  const Axes axes(keys_.shape(), {keys_.strides(), rows.strides(), image_strides(keys_, std::ssize(images))});
  for_each_scanline(job, keys_, axes, share, [&](const Scanline& scanline, const Runs& runs, int) {
    i32* const line = reinterpret_cast<i32*>(rows.data() + scanline.at[1]);
    const ImageNumbering image = images[scanline.at[2]];
    for (i32 run = 0; run < runs.count; ++run)
      std::fill(line + runs.starts[run], line + runs.starts[run + 1],
                number_in_image(image, row_of(runs.keys[run])));
  });
}

}  // namespace voxpace

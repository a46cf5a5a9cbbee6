// A task takes strips of cells that lie side by side. It finds the best sample of each column in vectors, and
// then checks each cell's candidate at once. Cells that would make a task long are searched with a shorter
// radius, and the few samples that win then are confirmed in parallel.

#include <atomic>
#include <limits>

#include "ops/segment/peaks/cpu/grid.hpp"
#include "ops/segment/peaks/cpu/rows.hpp"
#include "ops/segment/peaks/mark.hpp"

namespace voxpace::peaks_detail {
namespace {

constexpr i64 task_samples = 256 * KiB;
constexpr i64 most_cell_samples = 16 * KiB;
constexpr i64 usual_row = 2 * KiB;

struct Sample {
  u64 key;
  i64 place;
};

/// Each sample comes after the number of its cell.
void keep_best_of_cells(std::vector<std::pair<i64, Sample>>& samples) {
  std::ranges::sort(samples, {}, [](const std::pair<i64, Sample>& each) {
    return std::tuple(each.first, ~each.second.key, each.second.place);
  });
  samples.erase(std::ranges::unique(samples, {}, &std::pair<i64, Sample>::first).begin(), samples.end());
}

template <class Bits>
class Searcher {
  using Key = KeyFor<Bits>;
  using Rules = Contest<u64>;

  /// One thread's memory.
  struct Worker {
    /// A row, if it has to be gathered. Without a mask, `mask` stays all true.
    std::vector<Bits> values;
    std::vector<u8> mask;
    /// For each column of a strip, its best key and the index in `rows` that has it.
    std::vector<Key> best;
    std::vector<Key> best_row;
    std::vector<Point> rows;
    std::vector<i64> row_places;
    std::vector<i64> found;
  };
  static constexpr Key no_row = std::numeric_limits<Key>::max();

 public:
  Searcher(Job& job, const SearchedArray& array)
      : job_(job),
        grid_(array),
        rule_(array.search.keys),
        values_(array.values.data<const Bits>()),
        mask_(array.mask.size() > 0 ? array.mask.data<const u8>() : nullptr),
        floors_(array.floor_count, std::numeric_limits<Key>::max()),
        workers_(job.threads()) {}

  std::vector<i64> find(double share) {
    if (!find_floors(share * 0.2)) return {};
    const Point radius = grid_.radius();
    Point reach = radius;
    for (i64& each : reach) ++each;
    reach = halved_to_fit(reach, grid_.rank(), most_cell_samples);
    for (i64& each : reach) --each;
    if (reach == radius) return search(radius, share * 0.8);
    return unhidden(search(reach, share * 0.5), share * 0.3);
  }

  std::vector<i64> confirm(const LocalPeaks& peaks, double share) {
    if (!find_floors(share / 2)) return {};
    std::vector<i64> places = unhidden(peaks.cut_windows, share / 2);
    places.insert(places.end(), peaks.whole_windows.begin(), peaks.whole_windows.end());
    if (floors_.empty()) return places;
    std::erase_if(places, [&](i64 place) {
      const Point at = grid_.point_of(place);
      return key_at(grid_.cursor_of(at)) <= floors_[grid_.image_of(at)];
    });
    return places;
  }

 private:
  u64 key_at(const Cursor& at) const { return Rules::key_of(&rule_, values_[at.value]); }
  bool takes_part(const Cursor& at, u64 key) const {
    return Rules::takes_part(&rule_, key) && (mask_ == nullptr || mask_[at.mask] != 0);
  }

  void for_each_tile(const Point& size, double share, FunctionRef<void(const Box&, Worker&)> visit) {
    const Tiles tiles(grid_.whole(), size, grid_.rank());
    const i64 per_task = ceil_div(task_samples, tiles.samples());
    job_.parallel_for(ceil_div(tiles.count(), per_task), share, [&](i64 task, int index) {
      Worker& worker = workers_[index];
      worker.values.resize(size[grid_.last()]);
      worker.mask.resize(size[grid_.last()], 1);
      for (i64 tile = task * per_task; tile < std::min((task + 1) * per_task, tiles.count()); ++tile)
        visit(tiles[tile], worker);
    });
  }

  template <class T>
  static const T* without_gaps(const T* first, i64 stride, i64 count, std::vector<T>& buffer) {
    if (stride == 1) return first;
    for (i64 i = 0; i < count; ++i) buffer[i] = first[i * stride];
    return buffer.data();
  }

  std::pair<const Bits*, const u8*> read_row(const Cursor& at, i64 count, Worker& worker) const {
    const SearchAxis& along = grid_[grid_.last()];
    return {without_gaps(values_ + at.value, along.value_stride, count, worker.values),
            mask_ != nullptr ? without_gaps(mask_ + at.mask, along.mask_stride, count, worker.mask)
                             : worker.mask.data()};
  }

  /// Leaves the samples at or below the lowest floor out, and returns whether any others can exist.
  bool find_floors(double share) {
    if (floors_.empty()) return true;
    const int last = grid_.last();
    const SearchAxis& along = grid_[last];
    Point size = grid_.cell_size({});
    size[last] = std::min(along.extent, usual_row);
    for_each_tile(size, share, [&](const Box& row, Worker& worker) {
      const i64 count = row.end[last] - row.start[last];
      const auto [values, mask] = read_row(grid_.cursor_of(row.start), count, worker);
      // A row lies in one image, or else crosses one with each sample.
      const i64 run = along.image_stride == 0 ? count : 1;
      Key* floor = floors_.data() + grid_.image_of(row.start);
      for (i64 x = 0; x < count; x += run, floor += along.image_stride) {
        const Key least = loops_.least(rule_, values + x, mask + x, run);
        const std::atomic_ref<Key> shared(*floor);
        for (Key seen = shared; least < seen && !shared.compare_exchange_weak(seen, least);) {
        }
      }
    });
    const u64 lowest = std::ranges::min(floors_);
    rule_.lowest = lowest + 1;
    return lowest < rule_.highest;
  }

  bool row_hides(const Cursor& first, i64 count, const Sample& candidate) const {
    constexpr i64 shortest_for_vectors = 32;
    const SearchAxis& along = grid_[grid_.last()];
    const Bits* values = values_ + first.value;
    const auto key = static_cast<Key>(candidate.key);
    if (count >= shortest_for_vectors && along.value_stride == 1 &&
        !loops_.reaches(rule_, values, count, key))
      return false;
    for (i64 x = 0; x < count; ++x, values += along.value_stride) {
      const Key own = Contest<Key>::key_of(&rule_, *values);
      if (own < key) continue;
      const Cursor at = Rules::moved(first, &along, x);
      if (Rules::beats(own, at.place, key, candidate.place) && takes_part(at, own)) return true;
    }
    return false;
  }

  bool box_hides(const Box& box, const Sample& candidate) const {
    const int last = grid_.last();
    Point at = box.start;
    do {
      if (row_hides(grid_.cursor_of(at), box.end[last] - box.start[last], candidate)) return true;
    } while (grid_.next_row(box, at));
    return false;
  }

  void find_best_of_columns(const Box& strip, Worker& worker) const {
    const i64 count = strip.end[grid_.last()] - strip.start[grid_.last()];
    worker.rows.assign(1, strip.start);
    for (Point at = strip.start; grid_.next_row(strip, at);) worker.rows.push_back(at);
    worker.row_places.resize(worker.rows.size());
    worker.best.assign(count, 0);
    worker.best_row.assign(count, no_row);
    // Backwards, so that the first of equal samples stays.
    for (Key row = worker.rows.size(); row-- > 0;) {
      const Cursor at = grid_.cursor_of(worker.rows[row]);
      worker.row_places[row] = at.place;
      const auto [values, mask] = read_row(at, count, worker);
      loops_.raise(rule_, values, mask, count, row, worker.best.data(), worker.best_row.data());
    }
  }

  /// The first in C order of the best samples of some columns that has this key, and its column; or else -1.
  std::pair<Sample, i64> first_with_key(const Worker& worker, i64 first, i64 end, Key key) const {
    Sample sample{key, std::numeric_limits<i64>::max()};
    i64 column = -1;
    for (i64 x = first; x < end; ++x) {
      if (worker.best[x] != key || worker.best_row[x] == no_row) continue;
      const i64 place = worker.row_places[worker.best_row[x]] + x * grid_[grid_.last()].place_stride;
      if (place > sample.place) continue;
      sample.place = place;
      column = x;
    }
    return {sample, column};
  }

  /// The places of the samples that win their windows of this radius.
  std::vector<i64> search(const Point& radius, double share) {
    const int last = grid_.last();
    Point size = grid_.cell_size(radius);
    const i64 cell_width = size[last];
    const i64 cell_samples = Tiles(grid_.whole(), size, grid_.rank()).samples();
    const i64 cells_per_strip =
        std::max<i64>(std::min(usual_row / cell_width, task_samples / cell_samples), 1);
    size[last] = std::min(cell_width * cells_per_strip, grid_[last].extent);
    // On smooth data, the samples that touch a candidate rule out all but the peaks.
    Point touching = radius;
    for (i64& each : touching) each = std::min<i64>(each, 1);

    for_each_tile(size, share, [&](const Box& strip, Worker& worker) {
      find_best_of_columns(strip, worker);
      const std::span<const Key> keys = worker.best;
      const auto count = std::ssize(keys);
      for (i64 first = 0; first < count; first += cell_width) {
        const i64 end = std::min<i64>(first + cell_width, count);
        const Key highest = std::ranges::max(keys.subspan(first, end - first));
        if (highest < rule_.lowest) continue;
        const auto [best, column] = first_with_key(worker, first, end, highest);
        if (column < 0) continue;
        // The strip's columns on either side are in the window too, and are at hand.
        const i64 left = std::max<i64>(column - radius[last], 0);
        const i64 right = std::min<i64>(column + radius[last] + 1, count);
        if (std::ranges::max(keys.subspan(left, right - left)) > highest) continue;
        Point at = worker.rows[worker.best_row[column]];
        at[last] += column;
        if (floors_.size() > 1 && best.key <= floors_[grid_.image_of(at)]) continue;
        if (touching != radius && box_hides(grid_.window_of(at, touching), best)) continue;
        if (!box_hides(grid_.window_of(at, radius), best)) worker.found.push_back(best.place);
      }
    });
    std::vector<i64> places = std::move(workers_.front().found);
    for (const Worker& worker : std::span(workers_).subspan(1))
      places.insert(places.end(), worker.found.begin(), worker.found.end());
    return places;
  }

  /// Those of some samples that nothing in their windows hides.
  std::vector<i64> unhidden(const std::vector<i64>& places, double share) {
    // Only the best of those in one cell is checked, which keeps the work linear.
    const Point radius = grid_.radius();
    const Tiles cells(grid_.whole(), grid_.cell_size(radius), grid_.rank());
    std::vector<std::pair<i64, Sample>> candidates;
    for (const i64 place : places) {
      const Point at = grid_.point_of(place);
      candidates.push_back({cells.index_of(at), {key_at(grid_.cursor_of(at)), place}});
    }
    keep_best_of_cells(candidates);

    // Each window is cut into the same number of parts. At a border, the last are missing.
    Point size{};
    for (int axis = 0; axis < grid_.rank(); ++axis)
      size[axis] = std::min(2 * radius[axis] + 1, grid_[axis].extent);
    const Point part_size = halved_to_fit(size, grid_.rank(), task_samples);
    const Tiles largest({.end = size}, part_size, grid_.rank());
    const i64 parts = std::ssize(candidates) * largest.count();
    const i64 per_task = task_samples / largest.samples();
    std::vector<std::atomic<bool>> is_hidden(candidates.size());
    job_.parallel_for(ceil_div(parts, per_task), share, [&](i64 task, int /*worker*/) {
      for (i64 part = task * per_task; part < std::min((task + 1) * per_task, parts); ++part) {
        const i64 index = part / largest.count();
        const Sample& candidate = candidates[index].second;
        const Tiles window(grid_.window_of(grid_.point_of(candidate.place), radius), part_size, grid_.rank());
        const i64 within = part % largest.count();
        if (within < window.count() && !is_hidden[index] && box_hides(window[within], candidate))
          is_hidden[index] = true;
      }
    });

    std::vector<i64> winners;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (!is_hidden[i]) winners.push_back(candidates[i].second.place);
    }
    return winners;
  }

  Job& job_;
  Grid grid_;
  PeakKeys rule_;
  const Bits* values_;
  const u8* mask_;
  /// The least key of each image, if peaks must be above that.
  std::vector<Key> floors_;
  std::vector<Worker> workers_;
  RowLoops<Bits> loops_ = std::get<RowLoops<Bits>>(fastest_row_loops());
};

}  // namespace

std::vector<i64> find_on_cpu(Job& job, const SearchedArray& array, double share) {
  return visit_size(size_of(array.values.dtype()),
                    [&]<class Bits>(Bits) { return Searcher<Bits>(job, array).find(share); });
}

std::vector<i64> confirm_on_cpu(Job& job, const SearchedArray& array, const LocalPeaks& peaks, double share) {
  return visit_size(size_of(array.values.dtype()),
                    [&]<class Bits>(Bits) { return Searcher<Bits>(job, array).confirm(peaks, share); });
}

}  // namespace voxpace::peaks_detail

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "bench/bench.hpp"
#include "bench/data.hpp"
#include "voxpace/history.hpp"

namespace voxpace::bench {
namespace {

/// Changes some voxels of a dense uint8 volume.
using Edit = void (*)(const View&);

/// A wavy tube through every slice: 317 voxels in each.
void stroke(const View& volume) {
  constexpr i64 radius = 10;
  const Dims& shape = volume.shape();
  for (i64 z = 0; z < shape[0]; ++z) {
    const double turn = static_cast<double>(z) / 100;
    const i64 y = shape[1] / 2 + std::lround(200 * std::sin(turn));
    const i64 x = shape[2] / 2 + std::lround(200 * std::cos(0.7 * turn));
    for (i64 dy = -radius; dy <= radius; ++dy) {
      u8* centre = volume.data<u8>() + (z * shape[1] + y + dy) * shape[2] + x;
      for (i64 dx = -radius; dx <= radius; ++dx) centre[dx] ^= dy * dy + dx * dx <= radius * radius ? 1 : 0;
    }
  }
}

template <int OneIn>
void scatter(const View& volume) {
  for_ranges(volume.size(), [voxels = volume.data<u8>()](i64 begin, i64 end) {
    u8* const data = voxels;
    for (i64 i = begin; i < end; ++i) data[i] ^= random_bits(static_cast<u64>(i), 1) % OneIn == 0 ? 1 : 0;
  });
}

void redraw(const View& volume) {
  for_ranges(volume.size(), [voxels = volume.data<u8>()](i64 begin, i64 end) {
    for (i64 i = begin; i < end; ++i) voxels[i] = static_cast<u8>(random_bits(static_cast<u64>(i), 2));
  });
}

/// Changes each cube of 24³ voxels in a way of its own.
void relabel(const View& volume) {
  for_ranges(volume.size(), [voxels = volume.data<u8>(), shape = volume.shape()](i64 begin, i64 end) {
    constexpr i64 side = 24;
    for (i64 i = begin; i < end; ++i) {
      const i64 row = i / shape[2];
      const i64 cube =
          (row / shape[1] / side * shape[1] + row % shape[1] / side) * shape[2] + i % shape[2] / side;
      voxels[i] ^= static_cast<u8>(random_bits(static_cast<u64>(cube), 3));
    }
  });
}

/// A host volume before and after an edit.
struct Pair {
  Pair(const Dims& shape, Edit edit)
      : before(random_array(DType::uint8, shape)), after(Context().to_host(before)) {
    edit(after);
    const i64 pieces = ceil_div(before.size(), piece_voxels);
    starts.resize(static_cast<std::size_t>(pieces) + 1);
    for_ranges(before.size(), [&](i64 begin, i64 end) {
      for (i64 piece = ceil_div(begin, piece_voxels); piece * piece_voxels < end; ++piece) {
        u8* const first = before.data<u8>() + piece * piece_voxels;
        starts[piece + 1] = std::inner_product(first, before.data<u8>() + end_of(piece),
                                               after.data<u8>() + piece * piece_voxels, i64{0}, std::plus(),
                                               std::not_equal_to());
      }
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
  }

  i64 count() const { return starts.back(); }
  i64 end_of(i64 piece) const { return std::min((piece + 1) * piece_voxels, before.size()); }

  /// Compares the count, and pieces spread over the volume, with a plain loop.
  bool agrees(const Changes& found) const {
    constexpr i64 pieces_checked = 17;
    if (found.indices.size() != count()) return false;
    const i64 pieces = std::ssize(starts) - 1;
    for (i64 piece = pieces - 1; piece >= 0; piece -= ceil_div(pieces, pieces_checked)) {
      const auto part = [&](const View& all) {
        return Context().to_host(all.sliced(0, starts[piece], starts[piece + 1]));
      };
      const Changes listed{part(found.indices), part(found.old_values), part(found.new_values)};
      for (i64 index = piece * piece_voxels, next = 0; index < end_of(piece); ++index) {
        const u8 was = before.data<u8>()[index];
        const u8 is = after.data<u8>()[index];
        if (was == is) continue;
        if (listed.indices.data<i64>()[next] != index || listed.old_values.data<u8>()[next] != was ||
            listed.new_values.data<u8>()[next] != is) {
          return false;
        }
        ++next;
      }
    }
    return true;
  }

  static constexpr i64 piece_voxels = 1 * MiB;
  Array before;
  Array after;
  /// The number of changes before each piece.
  std::vector<i64> starts;
};

Trial listing(const Context& context, const Pair& pair, const Array& before, const Array& after) {
  const auto found = std::make_shared<Changes>();
  return {.bytes = 2 * before.nbytes() + pair.count() * i64{sizeof(i64) + 2},
          .run = [=] { *found = changes(context, before, after); },
          .is_right = [=] { return pair.agrees(*found); },
          .set_up = [=] { *found = {}; }};
}

auto list_changes(const Dims& shape, Edit edit) {
  return [=](const Context& context) {
    const Pair pair(shape, edit);
    return listing(context, pair, context.to_device(pair.before), context.to_device(pair.after));
  };
}

/// The same for views that leave out a column, the first in one and the last in the other.
Trial list_cropped_changes(const Context& context) {
  const Dims shape{1001, 999, 1002};
  const Pair pair(shape, stroke);
  const auto cropped = [&](const View& host, i64 first) {
    const Array whole = context.empty(DType::uint8, {shape[0], shape[1], shape[2] + 1});
    Array part = whole.sharing(whole.sliced(2, first, first + shape[2]));
    context.copy(host, part);
    return part;
  };
  return listing(context, pair, cropped(pair.before, 1), cropped(pair.after, 0));
}

auto commit_and_undo(Edit edit) {
  return [=](const Context& context) {
    const Pair pair({64, 512, 512}, edit);
    const Array edited = context.to_device(pair.after);
    const Array volume = context.to_device(pair.before);
    const auto history = std::make_shared<History>(context, volume);
    const auto is_undone = [=] {
      const Array now = context.to_host(volume);
      return history->steps().at(0).count == pair.count() &&
             std::equal(now.data(), now.data() + now.nbytes(), pair.before.data());
    };
    // Both calls read the volume and its snapshot, and each value of the step is written and read again.
    return Trial{.bytes = 4 * volume.nbytes() + 4 * pair.count(),
                 .run =
                     [=] {
                       history->commit();
                       history->undo();
                     },
                 .is_right = is_undone,
                 .set_up = [=] { context.copy(edited, volume); }};
  };
}

const Registration cases{
    {"changes/stroke", Hardware::gpu, 1.1, 0, list_changes({1024, 1024, 1024}, stroke)},
    {"changes/scattered", Hardware::gpu, 2, 0, list_changes({1024, 1024, 1024}, scatter<100>)},
    {"changes/every-voxel", Hardware::gpu, 1.5, 0, list_changes({1024, 1024, 1024}, scatter<1>)},
    {"changes/cropped", Hardware::gpu, 0, 0.7, list_cropped_changes},
    {"history/stroke", Hardware::gpu, 0, 0.3, commit_and_undo(stroke)},
    {"history/every-voxel", Hardware::gpu, 0, 5, commit_and_undo(scatter<1>)},
    {"history/noise", Hardware::gpu, 0, 5, commit_and_undo(redraw)},
    {"history/relabel", Hardware::gpu, 0, 0, commit_and_undo(relabel)},
    {"changes/stroke", Hardware::cpu, 1.2, 0, list_changes({256, 1024, 1024}, stroke)},
    {"changes/scattered", Hardware::cpu, 0, 0, list_changes({256, 1024, 1024}, scatter<100>)},
    {"history/stroke", Hardware::cpu, 0, 5, commit_and_undo(stroke)},
    {"history/every-voxel", Hardware::cpu, 0, 0, commit_and_undo(scatter<1>)},
    {"history/noise", Hardware::cpu, 0, 0, commit_and_undo(redraw)},
    {"history/relabel", Hardware::cpu, 0, 0, commit_and_undo(relabel)},
};

}  // namespace
}  // namespace voxpace::bench

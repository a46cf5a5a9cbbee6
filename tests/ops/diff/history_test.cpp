#include "voxpace/history.hpp"

#include <algorithm>
#include <deque>
#include <thread>

#include "ops/diff/reference.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(DiffHistory);

/// A history made of whole snapshots.
class Model {
 public:
  Model(const Array& start, const HistoryOptions& limits)
      : volume(start), limits_(limits), snapshots_{start} {}

  i64 commit(const std::string& name, const std::optional<Box>& box) {
    const Changes found = reference_changes(snapshots_[position], volume, box);
    if (found.indices.size() == 0) return 0;
    snapshots_.resize(position + 1);
    steps.resize(position++);
    snapshots_.push_back(with_changes(snapshots_.back(), found));
    steps.push_back({name, found.indices.size(), 0, box_around(found.indices, volume.shape())});
    return found.indices.size();
  }

  bool step(int direction, const UndoOptions& options) {
    if (options.scan) commit("", options.box);
    const i64 target = position + direction;
    if (target < 0 || target > std::ssize(steps)) return false;
    const Changes taken = reference_changes(snapshots_[position], snapshots_[target]);
    const auto in_step = values_of<i64>(taken.indices);
    for (const i64 index : values_of<i64>(reference_changes(snapshots_[position], volume).indices)) {
      if (std::binary_search(in_step.begin(), in_step.end(), index)) return step(direction, {});
    }
    volume = with_changes(volume, taken);
    position = target;
    return true;
  }

  /// Only the real history knows what its newest step weighs.
  void evict(i64 newest_bytes) {
    if (steps.empty() || steps.back().nbytes > 0) return;
    steps.back().nbytes = newest_bytes;
    while (steps.size() > 1 && (nbytes() > limits_.max_bytes.value_or(nbytes()) ||
                                std::ssize(steps) > limits_.max_steps.value_or(std::ssize(steps)))) {
      steps.pop_front();
      snapshots_.pop_front();
      --position;
    }
  }

  i64 nbytes() const {
    i64 sum = 0;
    for (const Step& step : steps) sum += step.nbytes;
    return sum;
  }

  Array volume;
  std::deque<Step> steps;
  i64 position = 0;

 private:
  HistoryOptions limits_;
  std::deque<Array> snapshots_;
};

void expect_alike(const History& history, const View& volume, Model& model) {
  const std::vector<Step> steps = history.steps();
  model.evict(steps.empty() ? 0 : steps.back().nbytes);
  EXPECT_TRUE(same_bits(volume, model.volume));
  EXPECT_EQ(history.position(), model.position);
  EXPECT_EQ(history.nbytes(), model.nbytes());
  EXPECT_TRUE(std::equal(steps.begin(), steps.end(), model.steps.begin(), model.steps.end(),
                         [](const Step& a, const Step& b) {
                           return a.name == b.name && a.count == b.count && a.box.start == b.box.start &&
                                  a.box.stop == b.box.stop;
                         }));
}

TEST_P(DiffHistory, FollowsAModelOfSnapshots) {
  const TemporaryFolder folder;
  for_seeds(25, [&](Random& random) {
    const Context context = random.chance(0.2) ? make_choppy_context() : make_context();
    HistoryOptions limits;
    if (random.chance(0.4)) limits.max_bytes = random.pick({1, 2000, 40000});
    if (random.chance(0.4)) limits.max_steps = random.between(1, 4);
    Model model(random.array(random_dtype(random), random.shape(random.between(0, 4), 20000)), limits);
    const Array volume = placed(context, model.volume, random);
    History history(context, volume, limits);

    for (int turn = 0; turn < 60 && !HasFailure(); ++turn) {
      SCOPED_TRACE(turn);
      const auto box = random.chance(0.3) ? std::optional(random_box(volume.shape(), random)) : std::nullopt;
      const UndoOptions where{box, box || random.chance(0.7)};
      const double choice = random.real();
      if (choice < 0.3) {
        model.volume = edited(model.volume, random);
        context.copy(model.volume, volume);
      } else if (choice < 0.55) {
        EXPECT_EQ(history.commit(std::to_string(turn), {box}), model.commit(std::to_string(turn), box));
      } else if (choice < 0.8) {
        EXPECT_EQ(history.undo(where), model.step(-1, where));
      } else if (choice < 0.96) {
        EXPECT_EQ(history.redo(where), model.step(1, where));
      } else {
        history.save(folder / "saved.vxh");
        model.commit("", {});
        expect_alike(history, volume, model);
        history = History::load(context, folder / "saved.vxh", volume);
      }
      expect_alike(history, volume, model);
    }
  });
}

/// A row of bytes on the test's device, with its history.
struct Editor {
  Editor(Context device, i64 size, const HistoryOptions& limits = {})
      : context(std::move(device)),
        volume(context.to_device(Array::zeros(DType::uint8, {size}))),
        history(context, volume, limits) {}

  void paint(i64 first, const std::vector<u8>& values) const {
    context.copy(array_of(values), volume.sliced(0, first, first + std::ssize(values)));
  }
  std::vector<int> values() const { return values_of<int>(volume); }

  Context context;
  Array volume;
  History history;
};

using Values = std::vector<int>;

TEST_P(DiffHistory, ListsNamedStepsAndIgnoresAnEmptyCommit) {
  Editor editor(make_context(), 4);
  editor.paint(0, {1, 2});
  EXPECT_EQ(editor.history.commit("brush"), 2);
  editor.paint(3, {7});
  EXPECT_EQ(editor.history.commit("dot"), 1);
  EXPECT_EQ(editor.history.commit("nothing"), 0);
  const std::vector<Step> steps = editor.history.steps();
  ASSERT_EQ(steps.size(), 2U);
  EXPECT_EQ(std::tuple(steps[0].name, steps[0].count, steps[1].name, steps[1].count),
            std::tuple("brush", 2, "dot", 1));
  EXPECT_TRUE(editor.history.undo());
  EXPECT_EQ(editor.values(), (Values{1, 2, 0, 0}));
}

TEST_P(DiffHistory, UndoAndRedoReturnTheirStep) {
  Editor editor(make_context(), 9);
  editor.paint(2, {1, 0, 2});
  editor.history.commit("brush");
  for (const TakenStep& step : {editor.history.undo(), editor.history.redo()}) {
    EXPECT_TRUE(step);
    EXPECT_EQ(std::tuple(step.name, step.count, step.box.start, step.box.stop),
              std::tuple("brush", 2, Dims{2}, Dims{5}));
  }
  const bool has_moved = editor.history.redo();
  EXPECT_FALSE(has_moved);
}

TEST_P(DiffHistory, TinyStepsOfEveryFormRunEveryKernel) {
  const Context context = make_context();
  Random random(6);
  for (const auto& [dtype, step] : {std::pair{DType::uint8, 1}, {DType::float32, 2}}) {
    // A tile of short runs, one of scattered changes, and one of noise that is cut short.
    const Dims shape{167, 100};
    const i64 size = 16700;
    const Array before = Array::zeros(dtype, {size});
    const Array after = Array::zeros(dtype, {size});
    const Array noise = random.array(dtype, {size});
    for (i64 start = 40; start < 4000; start += 12) {
      Context().copy(noise.sliced(0, start, size).with_layout(dtype, {9}, {0}),
                     after.sliced(0, start, start + 9));
    }
    Context().copy(noise.sliced(0, 8200, 16000, 600), after.sliced(0, 8200, 16000, 600));
    Context().copy(noise.sliced(0, 16384, size), after.sliced(0, 16384, size));

    const Array wide = context.to_device(Array::zeros(dtype, {size * step}));
    const View flat = wide.sliced(0, 0, size * step, step);
    History history(context,
                    flat.with_layout(dtype, shape, {shape[1] * flat.strides()[0], flat.strides()[0]}));
    context.copy(after, flat);
    EXPECT_EQ(history.commit(), reference_changes(before, after).indices.size());
    EXPECT_TRUE(history.undo({.scan = false}));
    EXPECT_TRUE(same_bits(flat, before));
  }
}

TEST_P(DiffHistory, NeverLosesAnUndeclaredEdit) {
  Editor editor(make_context(), 4);
  editor.paint(0, {1, 1, 0, 9});
  EXPECT_EQ(editor.history.commit("declared", {Box{{0}, {2}}}), 2);
  EXPECT_TRUE(editor.history.undo({.scan = false}));
  EXPECT_EQ(editor.values(), (Values{0, 0, 0, 9}));
  EXPECT_TRUE(editor.history.redo({.scan = false}));

  editor.paint(1, {5});  // in the step's way
  EXPECT_TRUE(editor.history.undo({.scan = false}));
  EXPECT_EQ(editor.values(), (Values{1, 1, 0, 0}));
  EXPECT_TRUE(editor.history.redo());
  EXPECT_EQ(editor.values(), (Values{1, 5, 0, 9}));
}

TEST_P(DiffHistory, KeepsAnOversizedStepWhileItIsTheNewest) {
  Editor editor(make_context(), 1000, {.max_bytes = 200});
  editor.paint(0, values_of<u8>(Random(1).array(DType::uint8, {1000})));
  editor.history.commit("fill");
  EXPECT_GT(editor.history.nbytes(), 200);
  EXPECT_TRUE(editor.history.undo());
  EXPECT_TRUE(editor.history.redo());
  editor.paint(0, {2});
  editor.history.commit("dot");
  EXPECT_EQ(editor.history.steps().at(0).name, "dot");
}

TEST_P(DiffHistory, SurvivesACancelAtAnyPoint) {
  int allowed = -1;  // without end
  Editor editor(
      make_context({.budget = Milliseconds(1e-6), .progress = [&](double) { return allowed-- != 0; }}),
      40000);
  const auto is_all = [&](int value) { return editor.values() == Values(40000, value); };
  editor.paint(0, std::vector<u8>(40000, 1));
  for (const bool is_undo : {true, false}) {
    for (int attempt = 0;; ++attempt) {
      allowed = attempt;
      try {
        EXPECT_TRUE(is_undo ? editor.history.undo() : editor.history.redo());
        EXPECT_GT(attempt, 0);
        break;
      } catch (const Cancelled&) {
        ASSERT_TRUE(is_all(is_undo ? 1 : 0));
      }
    }
    allowed = -1;
    EXPECT_TRUE(is_all(is_undo ? 0 : 1));
    EXPECT_EQ(editor.history.commit(), 0);
  }
}

TEST_P(DiffHistory, LargeVolumeCostsWhatItsEditsCost) {
  const Context context = make_context();
  const Array zeros = Array::zeros(DType::uint8, {512, 512, 512});
  const Array volume = context.to_device(zeros);
  History history(context, volume);
  const View flat = volume.reshaped({volume.size()});
  const Array ones = array_of(std::vector<u8>(10, 1));
  for (i64 edit = 0; edit < 100; ++edit) {
    context.copy(ones, flat.sliced(0, edit, edit + 10 * 13'000'000, 13'000'000));
    ASSERT_EQ(history.commit(), 10);
  }
  EXPECT_LT(history.nbytes(), 1'000'000);
  for (int edit = 0; edit < 100; ++edit) ASSERT_TRUE(history.undo({.scan = edit == 0}));
  EXPECT_FALSE(history.undo());
  EXPECT_TRUE(same_bits(volume, zeros));

  const View corners = volume.sliced(0, 500, 504, 3).sliced(1, 8, 12, 3).sliced(2, 20, 24, 3);
  context.copy(ones.sliced(0, 0, 8).reshaped({2, 2, 2}), corners);
  EXPECT_EQ(history.commit("cube", {Box{{500, 8, 20}, {504, 12, 24}}}), 8);
  EXPECT_LT(context.last_run().peak_device_bytes, 10 * KiB);
}

TEST(DiffHistoryRules, KeepASliceOfAnArrayAlive) {
  Array whole = Array::zeros(DType::uint8, {2, 4});
  const std::weak_ptr<void> memory = whole.owner();
  const History history(Context(), whole.indexed(0, 1));
  whole = {};
  EXPECT_FALSE(memory.expired());
}

TEST(DiffHistoryRules, RefuseBadArguments) {
  const Array volume = Array::zeros(DType::uint8, {4});
  const auto open = [&](const View& view, const HistoryOptions& limits) {
    return [=] { const History history(Context(), view, limits); };
  };
  EXPECT_TRUE(throws<ValueError>(open(volume, {.max_bytes = -1}), {"max_bytes", "-1"}));
  EXPECT_TRUE(throws<ValueError>(open(volume, {.max_steps = 0}), {"max_steps", "0"}));
  EXPECT_TRUE(throws<ValueError>(open(volume.read_only(), {}), {"volume", "read-only"}));
  History history(Context(), volume);
  EXPECT_TRUE(throws<ValueError>([&] { history.undo({Box{{0}, {1}}, false}); }, {"box", "scan"}));
}

TEST(DiffHistoryRules, RefuseAChangeFromTheProgressCallback) {
  std::function<void()> intrude = [] {};
  Editor editor(Context({.progress = [&](double) { return intrude(), true; }}), 4);
  editor.paint(0, {1});
  intrude = [&] { editor.history.undo(); };
  EXPECT_TRUE(throws<ValueError>([&] { editor.history.commit(); }, {"progress callback"}));
  intrude = [&] { EXPECT_LE(editor.history.position(), 1); };
  EXPECT_EQ(editor.history.commit(), 1);
}

TEST(DiffHistoryRules, LetThreadsTakeTurns) {
  Editor editor(Context(), 100000);
  for (u8 value = 1; value <= 20; ++value) {
    editor.paint(0, std::vector<u8>(100000, value));
    editor.history.commit();
  }
  const auto undo_eight = [&] {
    for (int i = 0; i < 8; ++i) editor.history.undo();
  };
  std::thread other(undo_eight);
  undo_eight();
  other.join();
  EXPECT_EQ(editor.values(), Values(100000, 4));
}

}  // namespace
}  // namespace voxpace::test

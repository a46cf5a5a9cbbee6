#include <cstring>
#include <fstream>

#include "ops/diff/reference.hpp"
#include "storage/container.hpp"
#include "support/devices.hpp"
#include "voxpace/history.hpp"
#include "voxpace/patch.hpp"

namespace voxpace::test {
namespace {

const std::filesystem::path kept_files = VOXPACE_SOURCE_DIR "/tests/ops/diff/version1";

/// The states of the volume behind the kept files. Neither they nor this may ever change.
Array kept_state(int step) {
  const Array volume(DType::int16, {3, 70, 100});
  for (i64 i = 0; i < volume.size(); ++i) {
    i64 value = i % 251 - 100;
    if (step >= 1 && i >= 8100 && i < 8500) value = 1000 + i % 7;
    if (step >= 2 && i % 997 == 5) value = -30000;
    if (step >= 3 && i == volume.size() - 1) value = 7777;
    volume.data<i16>()[i] = static_cast<i16>(value);
  }
  return volume;
}

TEST(DiffFiles, Version1PatchStillOpens) {
  const Patch patch = Patch::load(kept_files / "edit.vxp");
  const Array volume = kept_state(0);
  patch.apply(Context(), volume);
  EXPECT_TRUE(same_bits(volume, kept_state(2)));
  patch.revert(Context(), volume);
  EXPECT_TRUE(same_bits(volume, kept_state(0)));
}

TEST(DiffFiles, Version1HistoryStillOpens) {
  const Array volume = kept_state(2);
  History history = History::load(Context(), kept_files / "history.vxh", volume);
  std::vector<std::string> names;
  for (const Step& step : history.steps()) names.push_back(step.name);
  EXPECT_EQ(names, (std::vector<std::string>{"brush", "spray \xc2\xb5m", ""}));
  EXPECT_TRUE(history.redo());
  for (int step = 3; step >= 0; --step) {
    EXPECT_TRUE(same_bits(volume, kept_state(step)));
    EXPECT_EQ(history.undo(), step > 0);
  }
  for (i16 value = 1; value <= 6; ++value) {
    *volume.data<i16>() = value;
    history.commit();
  }
  EXPECT_EQ(history.steps().size(), 5U);  // its max_steps
}

TEST(DiffFiles, ChecksumIsTheStandardOne) {
  const std::string_view text = "The quick brown fox jumps over the lazy dog";
  const auto bytes = std::as_bytes(std::span(text));
  EXPECT_EQ(crc32(bytes), 0x414fa339U);
  EXPECT_EQ(crc32(bytes.subspan(5), crc32(bytes.first(5))), 0x414fa339U);
}

TEST(DiffFiles, HoldRunsThatCrossBlocks) {
  Random random(1);
  const Array before = random.array(DType::float32, {600'000});
  const Array after = random.array(DType::float32, {600'000});
  const TemporaryFolder folder;
  diff(Context(), before, after).save(folder / "all.vxp");
  Patch::load(folder / "all.vxp").apply(Context(), before);
  EXPECT_TRUE(same_bits(before, after));
}

Bytes good_patch() { return diff(Context(), kept_state(0), kept_state(2)).to_bytes(); }

testing::AssertionResult is_refused(const Bytes& file, std::initializer_list<std::string_view> words) {
  return throws<FileError>([&] { Patch::from_bytes(file); }, words);
}

/// Mends both checksums, so that the checks behind them are reached.
Bytes resealed(Bytes file) {
  const auto store_checksum = [&](std::size_t start, std::size_t end) {
    const u32 checksum = crc32(std::span(file).subspan(start, end - start));
    std::memcpy(&file.at(end), &checksum, sizeof(checksum));
  };
  store_checksum(0, 20);
  store_checksum(24, file.size() - 4);
  return file;
}

TEST(DiffFiles, CutAnywhereAreTruncated) {
  for (Bytes file = good_patch(); !file.empty();) {
    file.pop_back();
    ASSERT_TRUE(is_refused(file, {"truncated"})) << file.size();
  }
}

TEST(DiffFiles, WithAnyByteChangedOrAddedAreDamaged) {
  Bytes file = good_patch();
  for (std::byte& byte : file) {
    byte ^= std::byte{0x10};
    ASSERT_TRUE(is_refused(file, {"damaged"})) << &byte - file.data();
    byte ^= std::byte{0x10};
  }
  file.emplace_back();
  EXPECT_TRUE(is_refused(file, {"damaged"}));
}

TEST(DiffFiles, OfALaterVersionAreNewer) {
  Bytes file = good_patch();
  file.at(16) = std::byte{2};
  EXPECT_TRUE(is_refused(resealed(file), {"newer than this release of voxpace:", "version 2"}));
}

TEST(DiffFiles, WithAVersionThatFailsItsChecksumAreNotNewer) {
  Bytes file = good_patch();
  file.at(16) = std::byte{2};
  EXPECT_TRUE(is_refused(file, {"damaged: its first 24 bytes"}));
  file.at(16) = std::byte{0};
  EXPECT_TRUE(is_refused(resealed(file), {"damaged: its first 24 bytes"}));
}

TEST(DiffFiles, HoldExactlyOneStandardFrameInEachField) {
  const auto with_runs_followed_by = [](const std::vector<u8>& extra) {
    FileWriter file(FileKind::patch);
    for (const u8 type_and_rank : {5, 0}) file.number(type_and_rank);
    file.number(u64{1});
    // The magic number, a content size of 2, and one raw block with a gap of 0 and a run of 1.
    std::vector<u8> runs{0x28, 0xb5, 0x2f, 0xfd, 0x20, 2, 0x11, 0, 0, 0, 1};
    for (const u8 byte : extra) runs.push_back(byte);
    file.number(static_cast<u32>(runs.size()));
    file.raw(std::as_bytes(std::span(runs)));
    for (const std::byte value : {std::byte{3}, std::byte{4}}) file.compressed({&value, 1});
    return std::move(file).finish();
  };
  EXPECT_EQ(Patch::from_bytes(with_runs_followed_by({})).count(), 1);
  const std::vector<u8> skippable_frame{0x50, 0x2a, 0x4d, 0x18, 0, 0, 0, 0};
  EXPECT_TRUE(is_refused(with_runs_followed_by(skippable_frame), {"damaged", "frame"}));
}

TEST(DiffFiles, HistoriesThatAreCutChangedOrNewerSayWhich) {
  Bytes good(std::filesystem::file_size(kept_files / "history.vxh"));
  std::ifstream(kept_files / "history.vxh", std::ios::binary)
      .read(reinterpret_cast<char*>(good.data()), std::ssize(good));
  const TemporaryFolder folder;
  const Array volume = kept_state(2);
  const auto load = [&](const Bytes& file) {
    std::ofstream(folder / "bad.vxh", std::ios::binary)
        .write(reinterpret_cast<const char*>(file.data()), std::ssize(file));
    return History::load(Context(), folder / "bad.vxh", volume);
  };
  Bytes newer = good;
  newer.at(16) = std::byte{2};
  EXPECT_TRUE(throws<FileError>([&] { load(resealed(newer)); }, {"bad.vxh: newer"}));
  for (i64 at = 0; at < std::ssize(good); at += at < 200 ? 1 : 7) {
    SCOPED_TRACE(at);
    ASSERT_TRUE(throws<FileError>([&] { load({good.begin(), good.begin() + at}); }, {"truncated"}));
    Bytes changed = good;
    changed.at(at) ^= std::byte{0x81};
    ASSERT_TRUE(throws<FileError>([&] { load(changed); }, {"damaged"}));
    if (at < 56) continue;  // up to there, the fields describe the volume
    try {
      EXPECT_EQ(load(resealed(changed)).steps().size(), 3U);
    } catch (const FileError& error) {
      EXPECT_TRUE(std::string_view(error.what()).find("bad.vxh: damaged") != std::string_view::npos)
          << error.what();
    }
  }
}

TEST(DiffFiles, WithWrongFieldsUnderRightChecksumsAreRefusedOrHarmless) {
  const Bytes good = good_patch();
  int refusals = 0;
  for_seeds(2000, [&](Random& random) {
    Bytes file = good;
    file.at(random.between(24, random.pick<i64>({200, std::ssize(file) - 5}))) =
        static_cast<std::byte>(random.bits());
    try {
      const Patch patch = Patch::from_bytes(resealed(file));
      ASSERT_LE(patch.nbytes(), 100 * KiB);
      if (patch.shape() == Dims{3, 70, 100})
        patch.apply(Context(), Array::zeros(patch.dtype(), patch.shape()));
    } catch (const FileError& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("damaged")) << error.what();
      ++refusals;
    } catch (const ValueError& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("the patch does not fit")) << error.what();
    }
  });
  EXPECT_GT(refusals, 500);
}

TEST(DiffFiles, ThatClaimPetabytesAllocateNone) {
  FileWriter file(FileKind::patch);
  const u64 voxels = u64{1} << 55;
  for (const u8 type_and_rank : {5, 1}) file.number(type_and_rank);
  for (const u64 extent_and_box : {voxels, u64{0}, voxels}) file.number(extent_and_box);
  file.number(u8{0});
  file.number(voxels);
  EXPECT_TRUE(is_refused(std::move(file).finish(), {"damaged"}));
}

TEST(DiffFiles, ErrorsNameTheFileAndItsKind) {
  const TemporaryFolder folder;
  std::ofstream(folder / "text.vxp") << "These are more than twenty-four bytes of text.";
  const auto load = [](const std::filesystem::path& path) { return [=] { Patch::load(path); }; };
  EXPECT_TRUE(throws<FileError>(load(folder / "text.vxp"), {"text.vxp", "not a voxpace patch"}));
  EXPECT_TRUE(throws<FileError>(load(folder / "missing.vxp"), {"missing.vxp", "No such file"}));
  EXPECT_TRUE(throws<FileError>(load(folder.path()), {"directory"}));
  EXPECT_TRUE(throws<FileError>(load(kept_files / "history.vxh"), {"not a patch, but a history"}));
  EXPECT_TRUE(throws<FileError>([&] { Patch::from_bytes(good_patch()).save(folder / "no" / "edit.vxp"); },
                                {"edit.vxp", "cannot write"}));
}

TEST(DiffFiles, HistoryNeedsTheVolumeThatItWasSavedWith) {
  const auto load = [](const View& volume) {
    return [=] { History::load(Context(), kept_files / "history.vxh", volume); };
  };
  const Array volume = kept_state(2);
  EXPECT_TRUE(throws<ValueError>(load(volume.reshaped({70, 3, 100})), {"volume", "(3, 70, 100)"}));
  EXPECT_TRUE(throws<TypeError>(load(volume.with_layout(DType::uint16, volume.shape(), volume.strides())),
                                {"int16"}));
  volume.data<i16>()[12345] ^= 1;
  EXPECT_TRUE(throws<ValueError>(load(volume), {"does not hold the voxels", "history.vxh"}));
}

TEST(DiffFiles, TheChecksumOfAVolumeCanBeCancelled) {
  const Context refusing({.progress = [](double) { return false; }});
  const Array wrong = kept_state(1);  // which only the finished checksum would show
  EXPECT_TRUE(throws<Cancelled>([&] { History::load(refusing, kept_files / "history.vxh", wrong); }));
}

TEST(DiffFiles, HistoryOfAVolumeOfManySlabsLoadsIntoAnotherLayout) {
  const TemporaryFolder folder;
  const Array volume = Random(2).array(DType::uint64, {1, 3, 1'000'000});
  History(Context(), volume).save(folder / "none.vxh");
  const Array reversed = Context().to_host(volume.flipped(2));
  EXPECT_TRUE(History::load(Context(), folder / "none.vxh", reversed.flipped(2)).steps().empty());
  reversed.data<u64>()[reversed.size() - 1] ^= 1;
  EXPECT_TRUE(
      throws<ValueError>([&] { History::load(Context(), folder / "none.vxh", reversed.flipped(2)); }));
}

}  // namespace
}  // namespace voxpace::test

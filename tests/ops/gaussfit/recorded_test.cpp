// The outputs of SETI@home's own client on its reference work unit, and the project's official result.

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "ops/gaussfit/reference.hpp"
#include "support/devices.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(GaussFitRecorded);

using Json = nlohmann::json;
using Place = std::pair<i64, i64>;

// The client works in float32, and rounds the model in a way that its chi-squares magnify.
constexpr double level_tolerance = 1e-5;
constexpr double relative_chisq_tolerance = 1e-3;
constexpr double score_tolerance = 1e-2;

/// A row of the client's log.
struct Logged {
  f32 bin, offset, mean, peak, chisq, null_chisq, score, max_power, is_reportable;
};

/// Some columns of a recorded spectrogram.
struct Spectrogram {
  Spectrogram(const std::filesystem::path& index_file, const Json& index, const std::string& name)
      : power(io::read_image(index_file.parent_path() / name).data),
        first_bin(index["spectrograms"][name]["first_bin"]),
        rebin(index["spectrograms"][name]["rebin"]) {}

  /// The client never searches bin 0.
  void keep_columns(i64 begin, i64 end) {
    if (first_bin + begin == 0) begin = 1;
    power = power.sharing(power.sliced(1, begin, end));
    first_bin += begin;
  }

  std::map<Place, PulseFit> by_place(const Table& table) const {
    std::map<Place, PulseFit> fits;
    for (const PulseFit& fit : rows_of(table)) fits[{first_bin + fit.bin, fit.offset}] = fit;
    return fits;
  }

  Array power;
  i64 first_bin;
  i64 rebin;
};

void expect_values(const PulseFit& fit, const Logged& want) {
  EXPECT_NEAR(fit.mean, want.mean, level_tolerance);
  EXPECT_NEAR(fit.peak, want.peak, level_tolerance);
  EXPECT_NEAR(fit.chisq, want.chisq, relative_chisq_tolerance * want.chisq);
  EXPECT_NEAR(fit.null_chisq, want.null_chisq, relative_chisq_tolerance * want.null_chisq);
}

void check_case(const Context& context, const std::filesystem::path& index_file, const Json& index,
                const Json& recorded) {
  Spectrogram input(index_file, index, recorded["spectrogram"]);
  input.keep_columns(recorded["columns"][0], recorded["columns"][1]);
  const Json& given = recorded["params"];
  const bool is_gated = recorded["gated"];
  GaussFitOptions options{.sigma = given["sigma"],
                          .rebin = input.rebin,
                          .peak_thresh = given["peak_thresh"].get<double>(),
                          .chisq_thresh = given["chisq_thresh"].get<double>(),
                          .null_thresh = given["null_thresh"].get<double>(),
                          .prefilter = is_gated,
                          .power_thresh = given["power_thresh"].get<double>(),
                          .keep = is_gated ? KeepFits::evaluated : KeepFits::all};
  const auto fits = input.by_place(gaussfit(context, input.power, options).hits);
  options.keep = KeepFits::hits;
  const GaussFitResult found = gaussfit(context, input.power, options);
  const auto hits = input.by_place(found.hits);

  const Array log = io::read_image(index_file.parent_path() / recorded["fits"].get<std::string>()).data;
  ASSERT_EQ(std::ssize(fits), log.shape()[0]);
  for (const Logged& want : std::span(log.data<const Logged>(), fits.size())) {
    const Place place(want.bin, want.offset);
    ASSERT_TRUE(fits.contains(place)) << want.bin << ", " << want.offset;
    expect_values(fits.at(place), want);
    EXPECT_NEAR(fits.at(place).score, want.score, score_tolerance);
    EXPECT_TRUE(!is_gated || hits.contains(place) == (want.is_reportable == 1));
    ASSERT_FALSE(testing::Test::HasFailure()) << want.bin << ", " << want.offset;
  }
  if (!is_gated) return;
  const PulseFit best = found.best.value_or(PulseFit{});
  EXPECT_EQ(std::ssize(hits), recorded["reportable_count"].get<i64>());
  EXPECT_EQ(input.first_bin + best.bin, recorded["best"]["bin"].get<i64>());
  EXPECT_EQ(best.offset, recorded["best"]["offset"].get<i64>());
  EXPECT_NEAR(best.score, recorded["best"]["score"].get<double>(), score_tolerance);
}

TEST_P(GaussFitRecorded, MatchesTheClientInAllTwelveCases) {
  VOXPACE_DATA_FILE(index_file, "radio/gaussfit_cases.json");
  const Json index = Json::parse(std::ifstream(index_file));
  ASSERT_EQ(index["cases"].size(), 12);
  for (const Json& recorded : index["cases"]) {
    SCOPED_TRACE(recorded["name"].get<std::string>());
    check_case(make_context(), index_file, index, recorded);
  }
}

void check_official(const Context& context, const std::filesystem::path& index_file, GaussFitTest test) {
  const Json index = Json::parse(std::ifstream(index_file));
  ASSERT_EQ(index["official_v8"].size(), 7);
  for (const Json& official : index["official_v8"]) {
    Spectrogram input(index_file, index, official["spectrogram"]);
    input.keep_columns(0, input.power.shape()[1]);
    const GaussFitResult found = gaussfit(context, input.power, {.sigma = official["sigma"], .test = test});
    const auto hits = input.by_place(found.hits);
    const Place place(official["bin"], official["offset"]);
    EXPECT_EQ(hits.size(), 3);
    ASSERT_TRUE(hits.contains(place));
    expect_values(hits.at(place), {.mean = official["mean_power"],
                                   .peak = official["peak_power"],
                                   .chisq = official["chisqr"],
                                   .null_chisq = official["null_chisqr"]});
    if (official["kind"] != "best_gaussian") continue;
    const PulseFit best = found.best.value_or(PulseFit{});
    EXPECT_EQ(Place(input.first_bin + best.bin, best.offset), place);
  }
}

TEST_P(GaussFitRecorded, BothTestsFindTheSixOfficialGaussiansAndTheBest) {
  VOXPACE_DATA_FILE(index_file, "radio/gaussfit_cases.json");
  check_official(make_context(), index_file, GaussFitTest::seti);
  check_official(make_context(), index_file, GaussFitTest::automatic);
}

}  // namespace
}  // namespace voxpace::test

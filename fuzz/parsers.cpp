// libFuzzer's entry to each of our own parsers, and to our side of each library's; scripts/fuzz builds and
// runs it. A parser may throw a voxpace::Error. Anything else, a sanitizer's report included, is a fault.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "core/shape.hpp"
#include "io/formats.hpp"
#include "io/nrrd/header.hpp"
#include "io/tiff/layout.hpp"
#include "ops/diff/patch_codec.hpp"
#include "voxpace/io/filterbank.hpp"
#include "voxpace/io/flo.hpp"

namespace voxpace {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

/// The name of a file in memory with this content.
std::filesystem::path as_file(std::string_view input) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, input.data(), input.size(), 0) == std::ssize(input));
  return fmt::format("/proc/self/fd/{}", file);
}

template <io::Image (*read)(const io::Input&)>
void image(std::string_view input) {
  const io::Image image = read({as_file(input), /*choice=*/std::ssize(input) % 2});
  require(std::ssize(image.axes) == image.data.rank());
  require(image.spacing.empty() || image.spacing.size() == image.axes.size());
}

/// A header that names a data file would have us open any path.
void nrrd(std::string_view input) {
  if (io::parse_nrrd_header(input)->data_file.empty()) image<io::read_nrrd>(input);
}

void flo(std::string_view input) { require(io::read_flo(as_file(input)).shape().back() == 2); }

void fil(std::string_view input) {
  io::Filterbank file(as_file(input));
  const io::Filterbank::Header& header = file.header();
  file.read(0, header.spectra, 0, header.channels);
  file.read(0, header.spectra, header.channels - 1, 1);
}

/// The input is a patch's body. It gets true checksums, which no mutation would find.
void vxp(std::string_view input) {
  using namespace diff_detail;
  FileWriter writer(FileKind::patch);
  writer.raw(std::as_bytes(std::span(input)));
  const Bytes whole = std::move(writer).finish();
  FileReader::read(FileKind::patch, std::span(whole),
                   [](FileReader& file) { read_edit(file, read_kind(file)); });
}

/// ImageJ's, OME's or tifffile's, of six pages.
void description(std::string_view input) {
  const io::PageFormat format{.rows = 4, .columns = 5, .samples = input.size() % 2 == 0 ? 3 : 1, .bits = 8};
  std::vector<io::Page> pages(6, {.format = format, .width = 1, .height = 1});
  pages[0].description = input;
  const io::Layout layout = io::layout_of(pages, {"a.tif", /*choice=*/0});
  require(std::ssize(layout.image.axes) == layout.shape.size());
  require(layout.image.spacing.size() == layout.image.axes.size());
  require(element_count(layout.shape) / element_count(format.shape()) >= std::ssize(layout.pages));
  const std::set<i64> used(layout.pages.begin(), layout.pages.end());
  require(used.size() == layout.pages.size() && *used.begin() >= 0 && *used.rbegin() < std::ssize(pages));
}

using Parser = void (*)(std::string_view);

Parser chosen_parser() {
  const char* wanted = std::getenv("VOXPACE_FUZZ_PARSER");
  using Entry = std::pair<std::string_view, Parser>;
  for (const auto& [name, parser] :
       {Entry{"npy", image<io::read_npy>}, Entry{"png", image<io::read_png>},
        Entry{"jpeg", image<io::read_jpeg>}, Entry{"tiff", image<io::read_tiff>},
        Entry{"nifti", image<io::read_nifti>}, Entry{"nrrd", nrrd}, Entry{"flo", flo}, Entry{"fil", fil},
        Entry{"vxp", vxp}, Entry{"description", description}}) {
    if (wanted != nullptr && name == wanted) return parser;
  }
  fail("VOXPACE_FUZZ_PARSER must name a folder in fuzz/seeds");
}

}  // namespace
}  // namespace voxpace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const voxpace::Parser parse = voxpace::chosen_parser();
  try {
    parse({reinterpret_cast<const char*>(data), size});
  } catch (const voxpace::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}

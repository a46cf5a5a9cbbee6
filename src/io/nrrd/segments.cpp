#include "io/nrrd/segments.hpp"

#include "core/fail.hpp"
#include "io/metadata/text.hpp"
#include "io/nrrd/header.hpp"

namespace voxpace::io {

std::map<i64, std::string> segment_names(const Image& image) {
  std::map<i64, std::string> names;
  const auto* const header = image.source.as<NrrdHeader>();
  for (i64 segment = 0; header != nullptr; ++segment) {
    const auto value = [&](std::string_view key) {
      return header->value(fmt::format("Segment{}_{}", segment, key));
    };
    if (value("ID").empty()) break;
    // Older files have a layer for each segment, and give no value.
    names.emplace(number_in<i64>(value("LabelValue"), 1), value("Name"));
  }
  return names;
}

}  // namespace voxpace::io

#include "cli/inputs/label_ids.hpp"

#include <charconv>

#include "cli/command.hpp"
#include "core/fail.hpp"

namespace voxpace::cli {
namespace {

template <class Id>
i64 parse_as(const char* flag, const std::string& text) {
  Id id = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, id);
  if (error != std::errc() || rest != end) {
    fail<UsageError>("{}: '{}' is not a whole number that fits {}, the type of these labels' ids", flag, text,
                     name_of(dtype_of<Id>));
  }
  return static_cast<i64>(id);
}

}  // namespace

i64 parse_id(const char* flag, const std::string& text, DType labels) {
  return labels == DType::uint64 ? parse_as<u64>(flag, text) : parse_as<i64>(flag, text);
}

std::optional<std::vector<i64>> parse_ids(const std::vector<std::string>& texts, DType labels) {
  if (texts.empty()) return std::nullopt;
  std::vector<i64> ids;
  ids.reserve(texts.size());
  for (const std::string& text : texts) ids.push_back(parse_id("--ids", text, labels));
  return ids;
}

}  // namespace voxpace::cli

#include <algorithm>

#include "core/fail.hpp"
#include "ops/measure/labels/partial/partial_result.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace {

using namespace labels_detail;

namespace {

constexpr i64 rows_per_frame = 1 << 22;

void require(bool is_right, std::string_view what) {
  if (!is_right) fail<FileError>("damaged: it has impossible {}", what);
}

template <class Range>
void write_list(FileWriter& file, const Range& items) {
  file.number(static_cast<u64>(items.size()));
  file.raw(std::as_bytes(std::span(items.begin(), items.end())));
}

template <class T, class List = std::vector<T>>
List read_list(FileReader& file, std::string_view what, i64 most = i64{1} << 48) {
  const Bytes bytes = file.raw(file.count(what, most) * i64{sizeof(T)});
  List items(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(items.data()));
  return items;
}

template <class Enum>
Enum read_choice(FileReader& file, std::string_view what, Enum last) {
  return static_cast<Enum>(file.count(what, static_cast<i64>(last)));
}

Dims read_shape(FileReader& file) {
  const std::vector extents = read_list<i64>(file, "the rank", max_rank);
  const Dims shape(extents.begin(), extents.end());
  try {
    element_count(shape);
  } catch (const ValueError&) {
    require(false, "extents");
  }
  return shape;
}

void write_ids(FileWriter& file, const View& ids) {
  file.number(static_cast<u64>(ids.dtype()));
  write_list(file, std::span(ids.data<u64>(), static_cast<std::size_t>(ids.size())));
}

Array read_ids(FileReader& file) {
  const DType dtype = read_choice(file, "the type of ids", DType::float64);
  require(dtype == id_type_of(dtype), "ids");
  const std::vector keys = read_list<u64>(file, "the number of ids", most_labels);
  const Array ids = number_keys(dtype, keys).ids;
  require(std::ranges::equal(keys, std::span(ids.data<u64>(), static_cast<std::size_t>(ids.size()))), "ids");
  return ids;
}

void write_query(FileWriter& file, const Query& query) {
  write_list(file, query.columns);
  file.number(u64{query.ids.has_value()});
  if (query.ids) write_list(file, *query.ids);
  file.number(u64{query.background.has_value()});
  if (query.background) file.number(*query.background);
  write_list(file, query.spacing);
  file.number(query.border);
  file.number(static_cast<u64>(query.nan));
  write_list(file, query.shape);
  write_list(file, query.leading_shape);
  file.number(static_cast<u64>(query.dtype));
  file.number(static_cast<u64>(query.sum_dtype));
}

Query read_query(FileReader& file) {
  Query query{.columns = read_list<Statistic>(file, "the number of columns")};
  if (file.count("a flag", 1) == 1) query.ids = read_list<i64>(file, "the number of ids wanted");
  if (file.count("a flag", 1) == 1) query.background = file.number<i64>();
  query.spacing = read_list<double>(file, "the length of spacing", max_rank);
  query.border = file.number<i64>();
  query.nan = read_choice(file, "nan", NanPolicy::omit);
  query.shape = read_shape(file);
  query.leading_shape = read_shape(file);
  query.dtype = read_choice(file, "the type of values", DType::float64);
  query.sum_dtype = read_choice(file, "the type of sums", DType::float64);
  require(!query.is_of_sums() || is_float(query.sum_dtype) || query.sum_dtype == sum_type(query.dtype),
          "sums");
  for (const Statistic column : query.columns) {
    require(column <= Statistic::center_of_mass && can_be_merged(column) &&
                suits_rank(column, query.shape.size()),
            "columns");
  }
  require(query.is_of_sums() || std::ssize(query.spacing) == query.shape.size(), "spacing");
  return query;
}

FileKind kind_of(const Query& query) { return query.is_of_sums() ? FileKind::subtotals : FileKind::tallies; }

}  // namespace

Bytes labels_detail::encode(const PartialResult& result) {
  FileWriter file(kind_of(result.query));
  write_query(file, result.query);
  write_ids(file, result.ids);
  for_each_kind_of_record(result, [&](const auto&, i64, const auto& records) { write_list(file, records); });
  return std::move(file).finish();
}

PartialResult labels_detail::decode(FileKind kind, std::span<const std::byte> bytes) {
  PartialResult result;
  FileReader::read(kind, bytes, [&](FileReader& file) {
    result.query = read_query(file);
    require(kind_of(result.query) == kind, "columns");
    result.ids = read_ids(file);
    result.query.id_type = result.ids.dtype();
    const auto read_records = [&]<class Record>(const Record&, i64 width, HostList<Record>& records) {
      records = read_list<Record, HostList<Record>>(file, "the number of records");
      require(std::ssize(records) == checked_product(result.ids.size(), width), "numbers of records");
    };
    for_each_kind_of_record(result, read_records);
  });
  return result;
}

std::vector<std::byte> Labels::to_bytes() const {
  FileWriter file(FileKind::labels);
  write_ids(file, ids_);
  write_list(file, shape());
  const View rows = rows_.reshaped({rows_.size()});
  for (i64 first = 0; first < rows.size(); first += rows_per_frame) {
    const Array some =
        Context().to_host(rows.sliced(0, first, std::min(first + rows_per_frame, rows.size())));
    file.compressed(std::as_bytes(some.elements<i32>()));
  }
  return std::move(file).finish();
}

Labels Labels::from_bytes(std::span<const std::byte> bytes) {
  Labels labels;
  FileReader::read(FileKind::labels, bytes, [&](FileReader& file) {
    labels.ids_ = read_ids(file);
    labels.rows_ = Array(DType::int32, read_shape(file));
    for (std::span rest = labels.rows_.elements<i32>(); !rest.empty();) {
      const std::span some = rest.first(std::min<std::size_t>(rest.size(), rows_per_frame));
      const auto size = static_cast<i64>(some.size_bytes());
      std::ranges::copy(file.compressed(size, size), std::as_writable_bytes(some).begin());
      const auto [least, greatest] = std::ranges::minmax(some);
      require(least >= 0 && greatest < labels.ids_.size(), "rows");
      rest = rest.subspan(some.size());
    }
  });
  return labels;
}

}  // namespace voxpace

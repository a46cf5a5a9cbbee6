#include "voxpace/table.hpp"

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "core/numbers.hpp"

namespace voxpace {
namespace {

Array dense_column(const View& column) {
  Array dense(column.dtype(), column.shape());
  const i64 size = size_of(column.dtype());
  for (i64 row = 0; row < column.size(); ++row) {
    std::memcpy(dense.data() + row * size, column.bytes() + row * column.strides()[0],
                static_cast<std::size_t>(size));
  }
  return dense;
}

void split(const std::string& name, const View& values, std::vector<Table::Column>& columns) {
  if (values.rank() == 1) {
    columns.push_back({name, dense_column(values)});
    return;
  }
  for (i64 index = 0; index < values.shape()[1]; ++index) {
    split(fmt::format("{}_{}", name, index), values.indexed(1, index), columns);
  }
}

}  // namespace

void Table::add(std::string name, Array values) {
  if (contains(name)) fail("the table already has a column '{}'", name);
  if (values.memory() != Memory::host || values.rank() == 0 || !values.is_dense()) {
    fail("column '{}' must be a dense host array with at least one axis", name);
  }
  if (!columns_.empty() && values.shape()[0] != rows()) {
    fail("column '{}' has {} rows, but the table has {}", name, values.shape()[0], rows());
  }
  columns_.push_back({std::move(name), std::move(values)});
}

bool Table::contains(std::string_view name) const {
  return std::any_of(columns_.begin(), columns_.end(), [&](const Column& c) { return c.name == name; });
}

const Array& Table::operator[](std::string_view name) const& {
  for (const Column& column : columns_) {
    if (column.name == name) return column.values;
  }
  fail("the table has no column '{}'", name);
}

Table flatten(const Table& table) {
  std::vector<Table::Column> columns;
  for (const auto& [name, values] : table.columns()) split(name, values, columns);
  Table flat;
  for (auto& [name, values] : columns) flat.add(std::move(name), std::move(values));
  return flat;
}

}  // namespace voxpace

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "voxpace/array.hpp"

namespace voxpace {

/// Named columns, in order. Each is a dense host array whose first axis counts the rows.
class Table {
 public:
  struct Column {
    std::string name;
    Array values;
  };

  /// Appends a column. Throws ValueError if its name is taken or its length differs from the others'.
  void add(std::string name, Array values);

  bool contains(std::string_view name) const;
  /// Throws ValueError if there is no such column.
  const Array& operator[](std::string_view name) const&;
  const std::vector<Column>& columns() const& { return columns_; }
  // A temporary table gives copies, which share its memory and keep it alive.
  Array operator[](std::string_view name) const&& { return (*this)[name]; }
  std::vector<Column> columns() const&& { return columns_; }
  std::int64_t rows() const { return columns_.empty() ? 0 : columns_.front().values.shape()[0]; }

 private:
  std::vector<Column> columns_;
};

/// Splits each column with more than one value a row into "name_0", "name_1", ... ("name_0_0" for two axes).
Table flatten(const Table& table);

}  // namespace voxpace

#include "cli/region_table.hpp"

#include <algorithm>
#include <map>

#include "core/fail.hpp"

namespace voxpace::cli {

std::vector<Rows> tabulate(const Regions& regions, FunctionRef<Table(const Frame&)> table_of) {
  std::vector<Rows> frames;
  for (const Frame& frame : regions.frames) {
    Rows rows{.numbers = table_of(frame)};
    if (regions.is_film) rows.texts.emplace_back("frame", std::to_string(frames.size()));
    if (regions.names) {
      rows.names.emplace();
      for (const i64 id : std::span(rows.numbers["label"].data<const i64>(), rows.numbers.rows())) {
        const auto named = regions.names->find(id);
        rows.names->push_back(named == regions.names->end() ? "" : named->second);
      }
    }
    frames.push_back(std::move(rows));
  }
  return frames;
}

std::vector<Rows> as_time_series(const Regions& regions, const std::vector<Rows>& frames,
                                 const std::string& column) {
  if (const auto& values = regions.frames.front().values; values && values->extent_along('C') > 1)
    fail("--time-series takes one channel, but the values have {}", values->extent_along('C'));

  // Where regions share a name, their ids tell them apart.
  std::map<std::string, std::string> id_of_name;
  std::map<std::string, bool> is_shared;
  const auto id_at = [](const Rows& rows, i64 row) { return element_text(rows.numbers["label"], row); };
  const auto name_at = [](const Rows& rows, i64 row) { return rows.names ? rows.names->at(row) : ""; };
  for (const Rows& rows : frames) {
    for (i64 row = 0; row < rows.numbers.rows(); ++row) {
      const std::string name = name_at(rows, row);
      is_shared[name] |= id_of_name.emplace(name, id_at(rows, row)).first->second != id_at(rows, row);
    }
  }

  std::vector<Rows> series;
  for (const Rows& rows : frames) {
    const Array& values = rows.numbers[column];
    const Dims planes(values.shape().begin() + 1, values.shape().end());
    if (std::ranges::count_if(planes, [](i64 extent) { return extent > 1; }) > (frames.size() > 1 ? 0 : 1))
      fail("--time-series takes one value for each time, but a region's {} has shape {}", column,
           to_string(planes));
    Table table;
    for (i64 row = 0; row < rows.numbers.rows(); ++row) {
      const std::string name = name_at(rows, row);
      std::string title = name.empty() ? id_at(rows, row) : cell_text(name);
      if (!name.empty() && is_shared[name]) title += fmt::format(" {}", id_at(rows, row));
      const View own = values.indexed(0, row);
      table.add(title, values.sharing(own.reshaped({own.size()})));
    }
    series.push_back({.numbers = std::move(table)});
  }
  return series;
}

}  // namespace voxpace::cli

#pragma once

#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/query.hpp"

namespace voxpace::labels_detail {

#define FUNCTION inline
#define GLOBAL
#define WANTS_SHAPE 1
#include "ops/measure/labels/statistics/columns.h"
#undef WANTS_SHAPE
#undef GLOBAL
#undef FUNCTION

/// Where the columns of a query's table lie in one array of words, which any device can fill.
class TableLayout {
 public:
  /// These come before the columns, and are left to the kernel.
  static constexpr i64 spare_words = 4;

  TableLayout(const Query& query, i64 rows);

  const TableFormat& format() const { return format_; }
  i64 words() const { return words_; }
  /// The columns share `words`, which are in host memory.
  Table table_in(const Array& words, const Array& ids) const;

 private:
  const Query& query_;
  TableFormat format_;
  i64 words_ = spare_words;
};

}  // namespace voxpace::labels_detail

#include "ops/segment/distance/cpu/passes.hpp"

namespace voxpace::distance_detail {

void run_on_cpu(Job& job, const Passes& passes, const View& input, const View& out) {
  // The passes work in place, and squares can wait in `out`.
  const bool needs_no_keys = passes.kind == KeyKind::square || passes.lines.empty();
  const View keys = needs_no_keys ? out : job.allocate(DType::uint8, {out.size() * size_of_key(passes.kind)});
  const double share = 1 / static_cast<double>(passes.lines.size() + (passes.rows ? 1 : 0));
  if (passes.rows) search_rows(job, passes.kind, *passes.rows, input, keys, share);
  const View* source = passes.rows ? &keys : &input;
  for (const Lines& lines : passes.lines) {
    search_lines(job, passes.kind, lines, *source, &lines == &passes.lines.back() ? out : keys, share);
    source = &keys;
  }
}

}  // namespace voxpace::distance_detail

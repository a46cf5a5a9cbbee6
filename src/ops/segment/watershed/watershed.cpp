#include "voxpace/watershed.hpp"

#include <climits>

#include "core/broadcast_mask.hpp"
#include "core/fail.hpp"
#include "core/option_checks.hpp"
#include "core/shape.hpp"
#include "exec/filter.hpp"
#include "ops/segment/watershed/landscape.hpp"
#include "voxpace/compare.hpp"

namespace voxpace {
namespace {

using namespace watershed_detail;

void check_arguments(const View& image, const View& markers, const WatershedOptions& options, int rank) {
  if (markers.shape() != image.shape()) {
    fail("markers must have the image's shape {}, but has {}", to_string(image.shape()),
         to_string(markers.shape()));
  }
  if (is_float(markers.dtype()) || markers.dtype() == DType::boolean)
    fail<TypeError>("markers must be integer ids, as from label, but are {}", name_of(markers.dtype()));
  check_connectivity(options.connectivity, rank);
  if (image.size() > most_samples)
    fail("watershed takes at most {} samples in a call, but the image has {}", most_samples, image.size());
}

Array run(const Context& context, const View& image, const View& markers, const View* out,
          const WatershedOptions& options) {
  const Dims axes = checked_axes(options.axes, image.rank());
  check_arguments(image, markers, options, axes.size());
  const auto flood = [&](Job& job, const exec::FilterBox& box) {
    View mask = options.mask ? box.inputs[2] : View();
    if (size_of(mask.dtype()) > 1) mask = compare(job.part(0), mask, Comparison::not_equal, 0);
    const Landscape landscape{box.inputs[0],
                              box.inputs[1],
                              mask,
                              box.out,
                              box.order,
                              axes,
                              options.connectivity,
                              encoding_of(image.dtype(), options.descending)};
    (job.on_gpu() ? flood_on_gpu : flood_on_cpu)(job, landscape);
  };
  exec::Filter filter{
      .result = markers.dtype(),
      .reach = std::vector<exec::Reach>(image.rank()),
      .cpu = flood,
      .gpu = flood,
      .scratch_bytes = static_cast<double>(size_of(image.dtype()) + 2 * sizeof(u32)) + 1.0 / CHAR_BIT};
  for (const i64 axis : axes) filter.reach[axis].halo = exec::Reach::whole_line;
  std::vector inputs{image, markers};
  if (options.mask) inputs.push_back(broadcast_mask(*options.mask, image.shape()));
  return exec::run_filter(context, filter, inputs, out);
}

}  // namespace

Array watershed(const Context& context, const View& image, const View& markers,
                const WatershedOptions& options) {
  return run(context, image, markers, nullptr, options);
}

void watershed(const Context& context, const View& image, const View& markers, const View& out,
               const WatershedOptions& options) {
  run(context, image, markers, &out, options);
}

}  // namespace voxpace

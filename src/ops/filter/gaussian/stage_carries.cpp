#include <algorithm>

#include "exec/slabs.hpp"
#include "ops/filter/gaussian/gpu.hpp"
#include "ops/filter/gaussian/passes.hpp"
#include "ops/filter/gaussian/stages.hpp"

namespace voxpace::gaussian_detail {
namespace {

/// The three launches of a recursion with carries, each as a stream. Between them the carries wait on the
/// host.
class CarryStream {
 public:
  CarryStream(Job& job, const Stage& stage)
      : job_(job),
        stage_(stage),
        along_(stage.plan.filters[0]),
        pieces_(pieces_of(along_, stage.plan.real)),
        grid_(with_length(stage.from.shape(), ceil_div(pieces_.covered, pieces_.length))),
        carries_(stage.plan.real, {pieces_.carry_fields, element_count(grid_)}),
        tails_(stage.to.dtype(), with_length(grid_, along_.filter.length - pieces_.covered)) {}

  bool run() {
    const auto prepare = [&] {
      stream_pieces(CarryStep::sum, stage_.share / 3);
      chain();
    };
    if (!fits_device(prepare)) return false;
    stream_pieces(CarryStep::finish, stage_.share * 2 / 3);
    job_.copy(tails_, stage_.to.sliced(along_.axis, pieces_.covered, along_.filter.length));
    return true;
  }

 private:
  // The chain needs a line's first sample and its last chunk.
  static constexpr i64 end_samples = 1 + CHUNK;

  Dims with_length(Dims shape, i64 length) const {
    shape[along_.axis] = length;
    return shape;
  }

  /// One view for each field, as an array may have no axis to spare.
  std::vector<View> carries_of(const Section& box) const {
    std::vector<View> fields;
    fields.reserve(pieces_.carry_fields);
    for (i64 field = 0; field < pieces_.carry_fields; ++field) {
      fields.push_back(box.of(carries_.indexed(0, field).reshaped(grid_)));
    }
    return fields;
  }

  /// Runs a step on the carries of a box, and keeps what it makes of them.
  void run_step(Job& job, CarryStep step, const Section& box, const View& from, const View& to) const {
    const std::vector<View> fields = carries_of(box);
    const Array carries = job.allocate(stage_.plan.real, {pieces_.carry_fields, element_count(box.shape)});
    const Array on_host(carries.dtype(), carries.shape());
    const auto field_on_host = [&](std::size_t i) {
      return on_host.indexed(0, static_cast<i64>(i)).reshaped(box.shape);
    };
    if (step != CarryStep::sum) {
      for (std::size_t i = 0; i < fields.size(); ++i) job.copy(fields[i], field_on_host(i));
      job.copy(on_host, carries);
    }

    AxisFilter along = along_;
    if (step != CarryStep::chain) along.filter.length = from.shape()[along.axis];
    const bool watches = stage_.bad_samples == BadSamples::stop && step != CarryStep::sum;
    GpuEngine engine(job, stage_.plan.real);
    engine.run(step, line_pass(along, {from, to, stage_.plan.outside, watches, 1}), carries);
    if (watches && engine.met_bad_samples()) throw MetBadSamples();

    if (step != CarryStep::finish) {
      job.copy(carries, on_host);
      for (std::size_t i = 0; i < fields.size(); ++i) job.copy(field_on_host(i), fields[i]);
    }
  }

  void stream_pieces(CarryStep step, double share) {
    const auto samples_of = [&](Section box) {
      const int axis = along_.axis;
      box.origin[axis] *= pieces_.length;
      box.shape[axis] = std::min(box.shape[axis] * pieces_.length, pieces_.covered - box.origin[axis]);
      return box;
    };
    const SlabPlan slabs{.shape = grid_,
                         .cut_order = memory_order(stage_.from),
                         .working_space = 1.5 * size_of(stage_.to.dtype()) / size_of(stage_.from.dtype())};
    stream_slabs(
        job_.part(share), slabs,
        [&](const Slab& slab) { return std::vector{samples_of(slab.core).of(stage_.from)}; },
        [&](const Context& context, const Slab& slab, std::span<const Array> data) {
          Job job(context, {data[0]});
          const Array result = job.allocate(stage_.to.dtype(), data[0].shape());
          run_step(job, step, slab.core, data[0], result);
          if (step == CarryStep::finish) job.copy(result, samples_of(slab.core).of(stage_.to));
          job.finish();
        });
  }

  void chain() {
    const int axis = along_.axis;
    const i64 length = along_.filter.length;
    const Array ends(stage_.from.dtype(), with_length(grid_, end_samples));
    job_.copy(stage_.from.sliced(axis, 0, 1), ends.sliced(axis, 0, 1));
    job_.copy(stage_.from.sliced(axis, length - CHUNK, length), ends.sliced(axis, 1, end_samples));

    SlabPlan slabs{
        .shape = ends.shape(),
        .cut_order = {},
        .working_space = 1.5 * static_cast<double>(carries_.nbytes()) / static_cast<double>(ends.nbytes())};
    for (int other = 0; other < grid_.size(); ++other) {
      if (other != axis) slabs.cut_order.push_back(other);
    }
    stream_slabs(
        job_.part(0), slabs, [&](const Slab& slab) { return std::vector{slab.core.of(ends)}; },
        [&](const Context& context, const Slab& slab, std::span<const Array> data) {
          Job job(context, {data[0]});
          const auto lines_of = [&](const Dims& shape) {
            return Section{slab.core.origin, with_length(slab.core.shape, shape[axis])};
          };
          const Array result = job.allocate(tails_.dtype(), data[0].shape());
          run_step(job, CarryStep::chain, lines_of(grid_), data[0], result);
          job.copy(job.to_host(result).sliced(axis, end_samples - tails_.shape()[axis], end_samples),
                   lines_of(tails_.shape()).of(tails_));
          job.finish();
        });
  }

  Job& job_;
  const Stage& stage_;
  const AxisFilter& along_;
  Pieces pieces_;
  /// The array's shape, with pieces in place of samples.
  Dims grid_;
  Array carries_;
  /// The results after the last piece of each line.
  Array tails_;
};

}  // namespace

bool stream_with_carries(Job& job, const Stage& stage) { return CarryStream(job, stage).run(); }

}  // namespace voxpace::gaussian_detail

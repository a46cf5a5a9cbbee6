#include <algorithm>

#include "exec/slabs.hpp"
#include "ops/filter/gaussian/gpu/iir_tiling.hpp"
#include "ops/filter/gaussian/gpu/runner.hpp"
#include "ops/filter/gaussian/gpu/streaming.hpp"
#include "ops/filter/gaussian/passes.hpp"

namespace voxpace::gaussian_detail {
namespace {

/// The three launches of a recursion with carries, each as a stream. Between them the carries wait on the
/// host.
class CarryStream {
 public:
  CarryStream(Job& job, const GaussianPlan& plan, const View& from, const View& to, bool checks_samples)
      : job_(job),
        plan_(plan),
        from_(from),
        to_(to),
        checks_samples_(checks_samples),
        along_(plan.filters[0]),
        pieces_(choose_tiling(along_.filter, along_.layout, plan.real)),
        carry_fields_(plan.real == DType::float32 ? Tables<f32>::carry_fields : Tables<f64>::carry_fields),
        grid_(with_length(from.shape(), ceil_div(pieces_.covered, pieces_.kept))),
        carries_(plan.real, {carry_fields_, element_count(grid_)}),
        tails_(to.dtype(), with_length(grid_, along_.filter.length - pieces_.covered)) {}

  bool run() {
    const auto prepare = [&] {
      stream_pieces(CarryStep::sum, 1.0 / 3);
      propagate();
    };
    if (!fits_device(prepare)) return false;
    stream_pieces(CarryStep::finish, 2.0 / 3);
    job_.copy(tails_, to_.sliced(along_.axis, pieces_.covered, along_.filter.length));
    return true;
  }

 private:
  // Carry propagation needs a line's first sample and its last chunk.
  static constexpr i64 end_samples = 1 + CHUNK;

  Dims with_length(Dims shape, i64 length) const {
    shape[along_.axis] = length;
    return shape;
  }

  /// One view for each field, as an array may have no axis to spare.
  std::vector<View> carries_of(const Section& box) const {
    std::vector<View> fields;
    fields.reserve(carry_fields_);
    for (i64 field = 0; field < carry_fields_; ++field) {
      fields.push_back(box.of(carries_.indexed(0, field).reshaped(grid_)));
    }
    return fields;
  }

  /// Runs a step on the carries of a box, and keeps what it makes of them.
  void run_step(CarryStep step, const Section& box, const View& from, const View& to) const {
    const std::vector<View> fields = carries_of(box);
    const Array carries = job_.allocate(plan_.real, {carry_fields_, element_count(box.shape)});
    const Array on_host(carries.dtype(), carries.shape());
    const auto field_on_host = [&](std::size_t i) {
      return on_host.indexed(0, static_cast<i64>(i)).reshaped(box.shape);
    };
    if (step != CarryStep::sum) {
      for (std::size_t i = 0; i < fields.size(); ++i) job_.copy(fields[i], field_on_host(i));
      job_.copy(on_host, carries);
    }

    AxisFilter along = along_;
    if (step != CarryStep::propagate) along.filter.length = from.shape()[along.axis];
    const bool checks_samples = checks_samples_ && step != CarryStep::sum;
    GpuRunner runner(job_, plan_, from.dtype(), to.dtype());
    runner.run(step, iir_pass(along, {from, to, plan_.outside, checks_samples, 1}), carries);
    if (checks_samples && runner.flagged_zones() != 0) throw MetNonFinite();

    if (step != CarryStep::finish) {
      job_.copy(carries, on_host);
      for (std::size_t i = 0; i < fields.size(); ++i) job_.copy(field_on_host(i), fields[i]);
    }
  }

  void stream_pieces(CarryStep step, double share) {
    const auto samples_of = [&](Section box) {
      const int axis = along_.axis;
      box.origin[axis] *= pieces_.kept;
      box.shape[axis] = std::min(box.shape[axis] * pieces_.kept, pieces_.covered - box.origin[axis]);
      return box;
    };
    const SlabPlan slabs{.shape = grid_,
                         .cut_order = memory_order(from_),
                         .working_space = 1.5 * size_of(to_.dtype()) / size_of(from_.dtype())};
    for_each_slab(
        job_, slabs, [&](const Slab& slab) { return std::vector{samples_of(slab.core).of(from_)}; },
        [&](const Slab& slab, std::span<const View> data) {
          const Array result = job_.allocate(to_.dtype(), data[0].shape());
          run_step(step, slab.core, data[0], result);
          if (step == CarryStep::finish) job_.copy(result, samples_of(slab.core).of(to_));
        },
        share);
  }

  void propagate() {
    const int axis = along_.axis;
    const i64 length = along_.filter.length;
    const Array ends(from_.dtype(), with_length(grid_, end_samples));
    job_.copy(from_.sliced(axis, 0, 1), ends.sliced(axis, 0, 1));
    job_.copy(from_.sliced(axis, length - CHUNK, length), ends.sliced(axis, 1, end_samples));

    SlabPlan slabs{
        .shape = ends.shape(),
        .cut_order = {},
        .working_space = 1.5 * static_cast<double>(carries_.nbytes()) / static_cast<double>(ends.nbytes())};
    for (int other = 0; other < grid_.size(); ++other) {
      if (other != axis) slabs.cut_order.push_back(other);
    }
    for_each_slab(
        job_, slabs, [&](const Slab& slab) { return std::vector{slab.core.of(ends)}; },
        [&](const Slab& slab, std::span<const View> data) {
          const auto lines_of = [&](const Dims& shape) {
            return Section{slab.core.origin, with_length(slab.core.shape, shape[axis])};
          };
          const Array result = job_.allocate(tails_.dtype(), data[0].shape());
          run_step(CarryStep::propagate, lines_of(grid_), data[0], result);
          job_.copy(job_.to_host(result).sliced(axis, end_samples - tails_.shape()[axis], end_samples),
                    lines_of(tails_.shape()).of(tails_));
        },
        0);
  }

  Job& job_;
  const GaussianPlan& plan_;
  const View& from_;
  const View& to_;
  bool checks_samples_;
  const AxisFilter& along_;
  PieceTiling pieces_;
  i64 carry_fields_;
  /// The array's shape, with pieces in place of samples.
  Dims grid_;
  Array carries_;
  /// The results after the last piece of each line.
  Array tails_;
};

}  // namespace

bool stream_with_carries(Job& job, const GaussianPlan& plan, const View& from, const View& to,
                         bool checks_samples) {
  return CarryStream(job, plan, from, to, checks_samples).run();
}

}  // namespace voxpace::gaussian_detail

#pragma once

// What the GPU drivers of all passes share.

#include "ops/filter/gaussian/gpu/stretches.hpp"
#include "ops/filter/gaussian/iir/tables.hpp"
#include "ops/filter/gaussian/pass_runner.hpp"

namespace voxpace::gaussian_detail {

#include "ops/filter/gaussian/gpu/kernels/geometry.h"

Divisor divisor_of(i64 value);

/// Whether MeansPasses can apply these filters.
bool has_filters_for_means(const GaussianPlan& plan);

template <class Real>
struct KernelTables {
  using Factors = Tables<Real>::Factors;
  using BlockTables = Tables<Real>::BlockTables;
  using RunTables = Tables<Real>::RunTables;
  using TailTables = Tables<Real>::TailTables;
  using BorderTables = Tables<Real>::BorderTables;
#include "ops/filter/gaussian/gpu/kernels/constants.h"
};

/// The carries of a pass take about this part of its array.
inline constexpr i64 samples_per_carried_real = 18;

/// The chunks that one work-item scans.
inline constexpr i64 usual_run = 16;

/// The steps of a recursion with carries, for lines that go through the device in stretches.
enum class CarryStep : u8 {
  /// Sums the pieces of a stretch.
  sum,
  /// Completes all the carries of each line. Of its samples, the pass holds the first and the last CHUNK.
  propagate,
  /// Filters a stretch.
  finish
};

/// The types that a kernel is compiled for.
enum class Serves : u8 {
  /// Those of its pass.
  one_pass,
  /// Those at the two ends of the call, and Real for the passes between, which takes fewer compiles.
  whole_call
};

class GpuRunner final : public PassRunner {
 public:
  GpuRunner(Job& job, const GaussianPlan& plan, DType from, DType to);

  void run(const IirPass& pass) override;
  void run(const FirPass& pass) override;
  void run(const BandPass& pass) override;
  void run(const ResamplePass& pass);
  void run(const MeansPass& pass);
  /// `carries` is dense. Each of its fields has the shape of the arrays, but with pieces along the lines.
  void run(CarryStep step, const IirPass& pass, const View& carries);
  Zones flagged_zones() override;

  Job& job() { return job_; }
  /// A kernel that reads and writes a pass's arrays. Its Index holds any offset in those, and
  /// `largest_index`.
  gpu::Kernel kernel(const gpu::KernelSource& code, const char* name, i64 group_size, const PassArrays& pass,
                     Serves serves, i64 largest_index = 0) const;
  bool has_coarse_grids() const { return has_coarse_grids_; }
  bool suits_means() const { return suits_means_; }
  /// From now on, launch() only starts to compile.
  void only_prepare() { only_prepares_ = true; }
  /// The Zones in which kernels meet non-finite samples, and a word to count with, once a pass checks for
  /// them. A launch is saved where a kernel clears it.
  View flag_for(const PassArrays& pass, bool needs_clearing = true);
  /// Whether kernels end early once too many zones are flagged. Ask after flag_for().
  bool may_give_up() const { return may_give_up_; }
  /// Memory for so many Reals of carries. One block serves pass after pass, so that small ones do not pile
  /// up.
  View carries(i64 count, const PassArrays& pass);
  /// Whether a view holds Real, with every run along `line` dense and starting on a pack.
  bool has_packs(const View& view, Operand operand, const Axis& line, const Axes& others) const;

  /// The pacer's cost of a tile that can hold `capacity` samples, where neighbouring work-items step along
  /// `fastest`. A full tile of dense samples costs 1.
  static double tile_cost(i64 samples, i64 tiles, i64 capacity, const Axis& fastest);

  /// Launches a kernel whose last parameter is TABLES.
  template <class Table, class... Args>
  void launch(const gpu::Kernel& kernel, const gpu::Pass& pass, const Table& tables, const Args&... args) {
    if (only_prepares_) {
      job_.prepare(kernel);
    } else if (tables_fit_) {
      job_.launch(kernel, pass, args..., tables);
    } else {
      job_.launch(kernel, pass, args..., job_.upload(std::span(&tables, 1)));
    }
  }

 private:
  void run_stretch(const BandPass& pass, const Stretch& stretch, bool has_columns);
  /// The table of one of the plan's Bands, on the device.
  View table_of(const Band& band);

  Job& job_;
  DType real_;
  /// The types at the two ends of the passes.
  DType from_, to_;
  std::vector<const Band*> bands_;
  Array tables_;
  bool has_coarse_grids_;
  bool suits_means_;
  bool tables_fit_;
  bool only_prepares_ = false;
  bool may_give_up_ = false;
  Array flag_;
  Array carries_;
};

}  // namespace voxpace::gaussian_detail

#include "ops/segment/components/passes.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "exec/outputs.hpp"

namespace voxpace::components_detail {
namespace {

/// The first pass's part of a call in blocks.
constexpr double seams_share = 0.4;

Section all_of(const View& view) { return {Dims::filled(view.rank(), 0), view.shape()}; }

DType result_dtype(const Rule& rule, std::optional<DType> asked, i64 count) {
  return rule.finds_holes ? DType::boolean : label_dtype(asked, count);
}

Section checked_chunk(const Rule& rule, const View& chunk, const Dims& origin) {
  check_chunk(chunk.shape(), origin, rule.shape);
  if (chunk.size() == 0 || chunk.size() > most_block_samples)
    fail("a chunk must have from 1 to {} samples, but has shape {}", most_block_samples,
         to_string(chunk.shape()));
  return {origin, chunk.shape()};
}

/// Halves a section, along the first axes of `order`, until each piece is small enough.
void cut(Section section, const Dims& order, i64 most_samples, std::vector<Section>& pieces) {
  if (element_count(section.shape) <= most_samples) {
    pieces.push_back(section);
    return;
  }
  const auto axis = static_cast<int>(
      *std::ranges::find_if(order, [&](i64 each) { return section.shape[static_cast<int>(each)] > 1; }));
  Section first = section;
  first.shape[axis] /= 2;
  section.origin[axis] += first.shape[axis];
  section.shape[axis] -= first.shape[axis];
  cut(first, order, most_samples, pieces);
  cut(section, order, most_samples, pieces);
}

/// The second pass for one block.
Array write_block(Job& job, const Rule& rule, const Section& section, const View& samples,
                  const Numbering& numbering, DType dtype, const exec::Outputs& outputs) {
  Block block(job, rule, section, samples, 0.4);
  const Array table = numbering.table_for(block.firsts(0.1));
  const Array result = outputs.workspace(0, dtype, section.shape, result_order(samples));
  std::move(block).write(table, result, 0.5);
  return outputs.deliver(0, result);
}

class Call {
 public:
  Call(Job& job, const Rule& rule, const View& input, const View* out, std::optional<DType> dtype)
      : job_(job),
        rule_(rule),
        input_(input),
        out_(out),
        dtype_(dtype),
        outputs_(job, {&input, 1}, {out, out != nullptr ? 1U : 0U}) {}

  Components of_nothing() { return {new_result(result_dtype(rule_, dtype_, 0)), 0}; }

  Components in_one_block() {
    Block block(job_, rule_, all_of(input_), input_, 0.45);
    const i64 count = block.count();
    const DType dtype = result_dtype(rule_, dtype_, count);
    if (!rule_.finds_holes) block.sort_ids(0.05);
    const Array result = outputs_.workspace(0, dtype, input_.shape(), result_order(input_));
    std::move(block).write({}, result, 0.5);
    return {outputs_.deliver(0, result), count};
  }

  Components in_blocks(i64 most_samples) {
    // A result that cannot fit even at its narrowest is refused now, not after a pass over a huge input.
    new_result(result_dtype(rule_, dtype_, 0));
    std::vector<Section> sections;
    cut(all_of(input_), result_order(input_), most_samples, sections);
    Seams seams;
    for (const Section& section : sections) {
      const Progress::Stage stage(job_.progress(), seams_share * share_of(section));
      const View samples = section.of(input_);
      seams.merge(rule_, Seams(job_, rule_, Block(job_, rule_, section, samples, 0.8), samples, 0.2));
    }
    return write_blocks(sections, std::move(seams).finish());
  }

  Components in_slabs() {
    // The second pass cannot cut a slab again, so the first also takes the memory that the second will need.
    const DType widest = dtype_ ? *dtype_ : result_dtype(rule_, {}, input_.size());
    std::vector<Section> sections;
    Seams seams;
    const auto samples_of = [&](const Slab& slab) { return std::vector{slab.core.of(input_)}; };
    const auto add_slab = [&](const Slab& slab, std::span<const View> samples) {
      const Array result = job_.allocate(widest, slab.core.shape, result_order(input_));
      const Block block(job_, rule_, slab.core, samples[0], 0.8);
      const Array reordered = block.reorders(result) ? job_.allocate(widest, slab.core.shape) : Array{};
      const Array table = job_.allocate(DType::int64, {block.count() + 1});
      seams.merge(rule_, Seams(job_, rule_, block, samples[0], 0.2));
      sections.push_back(slab.core);
    };
    constexpr double run_bytes = 1.5;
    const double working_space =
        (static_cast<double>(size_of(widest)) + run_bytes) / static_cast<double>(size_of(input_.dtype()));
    for_each_slab(job_, {input_.shape(), result_order(input_), {}, working_space}, samples_of, add_slab,
                  seams_share);
    return write_blocks(sections, std::move(seams).finish());
  }

 private:
  double share_of(const Section& section) const {
    return static_cast<double>(element_count(section.shape)) / static_cast<double>(input_.size());
  }

  Array new_result(DType dtype) {
    return out_ != nullptr ? Array(*out_, out_->owner())
                           : job_.allocate_beside(input_, dtype, input_.shape(), result_order(input_));
  }

  Components write_blocks(std::span<const Section> sections, const Numbering& numbering) {
    const DType dtype = result_dtype(rule_, dtype_, numbering.count);
    // Results that would overwrite the input wait on the host, so that a failure loses nothing.
    const bool waits = out_ != nullptr && outputs_.overlaps_input(*out_);
    const Array result = waits ? host_array(dtype, input_.shape(), result_order(input_)) : new_result(dtype);
    for (const Section& section : sections) {
      const Progress::Stage stage(job_.progress(), (1 - seams_share) * share_of(section));
      const View samples = section.of(input_);
      const View target = section.of(result);
      write_block(job_, rule_, section, samples, numbering, dtype, {job_, {&samples, 1}, {&target, 1}});
    }
    return {waits ? outputs_.deliver(0, result) : result, numbering.count};
  }

  Job& job_;
  const Rule& rule_;
  const View& input_;
  const View* out_;
  std::optional<DType> dtype_;
  exec::Outputs outputs_;
};

}  // namespace

Components run(const Context& context, const Rule& rule, const View& input, const View* out,
               std::optional<DType> dtype, i64 most_samples) {
  Job job(context, {&input, 1}, {out, out != nullptr ? 1U : 0U});
  Call call(job, rule, input, out, out != nullptr ? out->dtype() : dtype);
  Components result;
  const auto whole = [&] {
    if (input.size() == 0) {
      result = call.of_nothing();
    } else {
      result = input.size() <= most_samples ? call.in_one_block() : call.in_blocks(most_samples);
    }
  };
  whole_or_in_slabs(job, {&input, 1}, whole, [&] { result = call.in_slabs(); });
  job.finish();
  return result;
}

Seams chunk_seams(const Context& context, const Rule& rule, const View& chunk, const Dims& origin) {
  const Section section = checked_chunk(rule, chunk, origin);
  Job job(context, {chunk});
  Seams seams(job, rule, Block(job, rule, section, chunk, 0.8), chunk, 0.2);
  job.finish();
  return seams;
}

Array chunk_result(const Context& context, const Rule& rule, const View& chunk, const Dims& origin,
                   const Numbering& numbering, DType dtype) {
  const Section section = checked_chunk(rule, chunk, origin);
  Job job(context, {chunk});
  Array result = write_block(job, rule, section, chunk, numbering, result_dtype(rule, dtype, numbering.count),
                             {job, {&chunk, 1}});
  job.finish();
  return result;
}

}  // namespace voxpace::components_detail

#include "ops/segment/filter_labels/box.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "primitives/bit_mask.hpp"

namespace voxpace::filter_labels_detail {
namespace {

/// A first table has a slot for this many samples, which is plenty for cells and grains.
constexpr i64 samples_per_slot = 64;
constexpr i64 least_slots = 256;
constexpr i64 table_growth = 8;
/// Ids up to this index a table however small the box.
constexpr i64 small_ids = 1 << 16;
/// Of a filter that reads the labels to measure them, and then reads and writes them.
constexpr double measuring_share = 1.0 / 3;

using Status = std::array<u32, STATUS_WORDS>;

const Steps& steps_of(const Job& job) { return job.on_gpu() ? gpu_steps() : cpu_steps(); }

Status status_of(Job& job, const ObjectTable& table) {
  Status status{};
  job.copy(table.status, View::host(status.data(), {STATUS_WORDS}));
  return status;
}

IdRule id_rule(const View& labels) {
  const DType dtype = labels.dtype();
  IdRule rule{.magnitude = magnitude_bits(dtype), .ceiling = dtype == DType::boolean ? 1 : ~u64{0}};
  // Negative ids have the bits of large ones, and must not pass for those.
  rule.greatest_small = std::min({rule.ceiling, rule.magnitude >> (is_signed_integer(dtype) ? 1 : 0),
                                  static_cast<u64>(std::max(labels.size(), small_ids))});
  return rule;
}

Status measure(Job& job, const Box& box, const ObjectTable& table, double share) {
  Status status{};
  const auto attempt = [&] {
    steps_of(job).measure(job, box, table, share);
    status = status_of(job, table);
    return status[STATUS_NEEDED] == 0;
  };
  if (job.on_gpu()) {
    job.session().try_out(attempt);
  } else {
    attempt();
  }
  if (status[STATUS_NEEDED] == 0) steps_of(job).mark_faces(job, box, table);
  return status;
}

/// Grows a hashed table until it has room. At twice the samples it always has.
ObjectTable hashed_table(Job& job, const Box& box, double share) {
  const auto slots_for = [](i64 count) { return static_cast<i64>(std::bit_ceil(static_cast<u64>(count))); };
  const i64 most_slots = slots_for(std::max(2 * box.labels.size(), least_slots));
  i64 slots = slots_for(std::max(box.labels.size() / samples_per_slot, least_slots));
  for (;; slots = std::min(slots * table_growth, most_slots)) {
    ObjectTable table(job, box, slots, true);
    const Status status = measure(job, box, table, std::exchange(share, 0));
    table.taken = status[STATUS_TAKEN];
    if (status[STATUS_NEEDED] == 0) return table;
    if (slots == most_slots) throw ValueError("labels were changed during the call");
  }
}

SizeRule size_rule(const FilterLabelsOptions& options) {
  const auto bounded = [](i64 size, i64 least) {
    return static_cast<u32>(std::clamp(size, least, most_box_samples + 1));
  };
  return {.least = bounded(options.min_size.value_or(0), 1),
          .most = bounded(options.max_size.value_or(most_box_samples), 0),
          .keeps_ids = options.relabel ? 0U : 1U};
}

}  // namespace

ObjectTable::ObjectTable(Job& job, const Box& box, i64 slot_count, bool hashes)
    : slots(static_cast<u32>(slot_count)), is_hashed(hashes) {
  const i64 first_owner = STATUS_WORDS + slot_count + 1;
  const Array words =
      job.allocate_zeros(DType::uint32, {first_owner + (hashes || box.has_batch() ? slot_count : 0)});
  status = words.sliced(0, 0, STATUS_WORDS);
  sizes = words.sliced(0, STATUS_WORDS, first_owner);
  owners = words.sliced(0, first_owner, words.size());
}

Whole::Whole(const Dims& whole_shape, const FilterLabelsOptions& options)
    : shape(whole_shape), clears_border(options.clear_border) {
  check_options(options);
  const Dims image_axes = checked_axes(options.axes, shape.size());
  Dims batch_shape = shape;
  for (const i64 axis : image_axes) batch_shape[static_cast<int>(axis)] = 1;
  image_strides = dense_strides(batch_shape);
  for (const i64 axis : image_axes) image_strides[static_cast<int>(axis)] = 0;
}

View flattened(const View& dense) {
  return dense.with_layout(dense.dtype(), {dense.size()}, {size_of(dense.dtype())});
}

Box box_of(const View& labels, const Dims& order, const Dims& origin, const Whole& whole) {
  Box box{.labels = flattened(labels), .ids = id_rule(labels)};

  Axes images;
  Axes positions;
  i64 step = labels.size();
  for (const i64 each : order) {
    const auto axis = static_cast<int>(each);
    step /= labels.shape()[axis];
    positions.push_back({labels.shape()[axis], {step}});
    images.push_back({labels.shape()[axis], {whole.image_strides[axis]}});
    box.first_image += origin[axis] * whole.image_strides[axis];
    if (whole.image_strides[axis] > 0 && labels.shape()[axis] > 1) box.image_step = step;
  }
  if (box.image_step > 0) box.images = images.collapsed();

  // Both ends of an axis are one face with two layers, where the box has them both.
  for (int i = 0; whole.clears_border && i < order.size(); ++i) {
    const auto axis = static_cast<int>(order[i]);
    const bool has_start = origin[axis] == 0;
    const bool has_end = origin[axis] + positions[i].extent == whole.shape[axis];
    if (whole.image_strides[axis] > 0 || (!has_start && !has_end)) continue;
    const i64 to_end = (positions[i].extent - 1) * positions[i].stride[0];
    Axes face = positions;
    face[i] = {has_start && has_end && to_end > 0 ? 2 : 1, {to_end}};
    box.faces.push_back({has_start ? 0 : to_end, face.collapsed()});
  }
  return box;
}

std::optional<i64> filter_small_ids(Job& job, const Box& box, const FilterLabelsOptions& options,
                                    FunctionRef<View()> open_out) {
  if (is_float(box.labels.dtype())) return std::nullopt;
  const auto most_slots = static_cast<i64>(box.ids.greatest_small) + 1;

  i64 slots = std::min(std::max(box.labels.size() / samples_per_slot, least_slots), most_slots);
  for (double share = measuring_share; slots <= most_slots; share = 0) {
    const ObjectTable table(job, box, slots, false);
    const i64 needed = measure(job, box, table, share)[STATUS_NEEDED];
    if (needed == 0)
      return steps_of(job).paint_by_rule(job, box, table, size_rule(options), open_out(),
                                         1 - measuring_share);
    slots = needed + 1;
  }
  return std::nullopt;
}

ListedBox::ListedBox(Job& job, Box box, double share)
    : job_(job), box_(std::move(box)), table_(hashed_table(job, box_, share)) {
  if (table_.taken == 0) return;
  listed_ = job.allocate(DType::uint64, {table_.taken, sizeof(Listed) / sizeof(u64)});
  steps_of(job).list(job, box_, table_, listed_);
}

std::vector<Object> ListedBox::objects() const {
  const Array on_host = job_.to_host(listed_);
  std::vector<Object> objects;
  objects.reserve(table_.taken);
  for (u32 place = 0; place < table_.taken; ++place) {
    const auto [id, position, size] = on_host.data<const Listed>()[place];
    objects.push_back(
        {.name = {key_of_id(box_.labels.dtype(), id), box_.first_image + box_.image_at(position)},
         .size = size & ~TOUCHES_BORDER,
         .touches_border = size / TOUCHES_BORDER,
         .place = place});
  }
  sort_and_join(objects, CancelCheck(job_.progress()));
  return objects;
}

void ListedBox::paint(std::span<const Object> objects, std::span<const Survivor> survivors, const View& out,
                      double share) const {
  const Array new_ids = Array::zeros(DType::uint64, {i64{table_.taken} + 1});
  auto next = survivors.begin();
  for (const Object& object : objects) {
    const ObjectName& name = object.name;
    if (next != survivors.end() && next->name < name)
      next = std::ranges::lower_bound(next, survivors.end(), name, {}, &Survivor::name);
    if (next == survivors.end() || next->name != name) continue;
    new_ids.data<u64>()[object.place] = next->new_id;
    ++next;
  }
  steps_of(job_).paint_listed(job_, box_, table_, job_.to_device(new_ids), out, share);
}

i64 ListedBox::filter(const FilterLabelsOptions& options, const View& out, double share) const {
  const DType dtype = box_.labels.dtype();
  if (job_.on_gpu() && table_.taken > 0) {
    const Array new_ids = choose_on_gpu(job_, dtype, table_, listed_, size_rule(options));
    // If an id is no whole number, the host goes on to name it.
    if (const Status status = status_of(job_, table_); status[STATUS_NEEDED] == 0) {
      check_count(dtype, status[STATUS_LEFT], options);
      gpu_steps().paint_listed(job_, box_, table_, new_ids, out, share);
      return status[STATUS_LEFT];
    }
  }
  const std::vector<Object> all = objects();
  const Survivors survivors = choose_survivors(dtype, all, options);
  paint(all, survivors.list, out, share);
  return survivors.count;
}

}  // namespace voxpace::filter_labels_detail

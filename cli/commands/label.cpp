#include <utility>

#include "cli/batch.hpp"
#include "cli/inputs/channels.hpp"
#include "cli/inputs/image_axes.hpp"
#include "core/fail.hpp"
#include "voxpace/components.hpp"
#include "voxpace/filter_labels.hpp"

namespace voxpace::cli {
namespace {

class Label final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("IN", &input_, "A mask: any image or array, whose zeros are the background");
    arguments.result(&output_, "The labels, on the same grid");
    arguments.optional("--connectivity", &connectivity_,
                       "1 (default) joins samples that share a face; 2 adds edges, and 3 corners");
    arguments.optional("--min-size", &min_size_, "Leave out objects with fewer samples than this");
    arguments.optional("--by-value", &by_value_, "Join only samples whose values are equal");
    arguments.optional("--axes", &axes_,
                       "The axes of one image, slowest first from 0; by default all but channels and time");
    arguments.optional("--dtype", &dtype_, "The labels' type; by default int32, or uint16 if OUT is a .png");
    arguments.optional("--channel", &channel_, channel_help);
  }

  void run(const Context& context) override {
    if (connectivity_ < 1 || connectivity_ > max_rank)
      fail<UsageError>("--connectivity must be from 1 to the number of axes, not {}", connectivity_);
    if (min_size_ < 0) fail<UsageError>("--min-size must be 0 or more, not {}", min_size_);
    const io::Image image =
        axes_.empty() || channel_ ? without_colour(input_.read(), input_.path, channel_) : input_.read();
    LabelOptions options{.connectivity = static_cast<int>(connectivity_),
                         .by_value = by_value_,
                         .axes = axes_in_space(image, input_.path, axes_)};
    if (io::is_picture_name(output_)) options.dtype = DType::uint16;
    if (!dtype_.empty()) options.dtype = dtype_named(dtype_);
    io::check_writable(output_, options.dtype.value_or(DType::int32), image.data.shape(), image.axes);

    const Components found =
        min_size_ > 1 ? large_components(context, image.data, options) : label(context, image.data, options);
    io::write_image(output_, image.with_other_quantity(found.labels));
    print_result(std::to_string(found.count));
  }

 private:
  Components large_components(const Context& context, const View& mask, LabelOptions options) const {
    // The type that was asked for need only hold the count of those that are left.
    const std::optional<DType> dtype = std::exchange(options.dtype, std::nullopt);
    const Array all = label(context, mask, options).labels;
    const i64 count = filter_labels(context, all, all, {.min_size = min_size_});
    if (!dtype || dtype == all.dtype()) return {all, count};
    // Each object is still one component, and they are still in order.
    options.dtype = dtype;
    options.by_value = true;
    return label(context, all, options);
  }

  ImageInput input_;
  Path output_;
  std::optional<std::string> channel_;
  i64 connectivity_ = 1;
  i64 min_size_ = 0;
  bool by_value_ = false;
  std::vector<i64> axes_;
  std::string dtype_;
};

const Registration<Label> registration("label",
                                       "Number the connected objects of a mask, and print their count",
                                       "voxpace label atlas.nii.gz objects.nii.gz --connectivity 3");

}  // namespace
}  // namespace voxpace::cli

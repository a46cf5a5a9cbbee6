#include <algorithm>
#include <array>
#include <cmath>

#include "cli/command.hpp"
#include "cli/inputs/filter_axes.hpp"
#include "cli/plots/picture.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "voxpace/features.hpp"
#include "voxpace/median.hpp"
#include "voxpace/morphology.hpp"

namespace voxpace::cli {
namespace {

/// One of the two functions is set.
struct NamedFilter {
  std::string_view name;
  Array (*of_neighbourhoods)(const Context&, const View&, const Neighbourhood&) = nullptr;
  void (*of_derivatives)(const Context&, const View&, const View&, const FeatureOptions&) = nullptr;
};

const std::array<NamedFilter, 9> filters{{{"minimum", minimum_filter},
                                          {"maximum", maximum_filter},
                                          {"median", median_filter},
                                          {"opening", opening},
                                          {"closing", closing},
                                          {"top-hat", top_hat},
                                          {"gradient-magnitude", nullptr, gradient_magnitude},
                                          {"laplace", nullptr, laplace},
                                          {"hessian-eigenvalues", nullptr, hessian_eigenvalues}}};

/// Files round their spacing, often to float32. This keeps the samples that are just a length away.
double with_slack(const Length& length) { return length.value * (length.unit.empty() ? 1 : 1 + 1e-6); }

/// A length holds the samples within half of it on either side.
i64 samples_in(const Length& size, double spacing) {
  const double count = size.unit.empty() ? size.value : 2 * std::floor(with_slack(size) / spacing / 2) + 1;
  if (!(count >= 1) || count != std::floor(count) || std::isinf(size.value))
    fail("--size must be a length, or a whole number of samples from 1, not {}{}", size.value, size.unit);
  return static_cast<i64>(std::min(count, double{most_elements}));
}

class Filter final : public Command {
 public:
  void declare(Arguments& arguments) override {
    std::vector<std::string> names;
    names.reserve(filters.size());
    for (const NamedFilter& filter : filters) names.emplace_back(filter.name);
    arguments.choice("NAME", &name_, names, "The filter");
    arguments.required("IN", &input_, "An image or array");
    arguments.result(&output_, "The result, on the same grid");
    arguments.optional("--size", &sizes_,
                       "The neighbourhood is a box of this side, in samples (3) or a length (2mm): "
                       "one value, or one per axis");
    arguments.optional("--radius", &radii_,
                       "The neighbourhood is a disc or ball, in samples (5) or a length (4um)");
    arguments.optional("--footprint", &footprint_,
                       "An image whose samples that are not 0 are the neighbourhood");
    arguments.optional("--sigma", &sigmas_,
                       "For gradient-magnitude, laplace and hessian-eigenvalues: the Gaussian's "
                       "standard deviation, in samples (2) or a length (3mm)");
    axes_.declare(arguments);
    arguments.plot(&plot_, "A .png of the middle slice before and after");
  }

  void run(const Context& context) override {
    const auto filter = std::ranges::find(filters, name_, &NamedFilter::name);
    if (filter == filters.end()) fail<UsageError>("NAME is required; see voxpace filter --help");
    const bool is_feature = filter->of_derivatives != nullptr;
    const auto neighbourhoods =
        std::ranges::count(std::array{sizes_.empty(), radii_.empty(), footprint_.empty()}, false);
    if (is_feature && (sigmas_.empty() || neighbourhoods > 0))
      fail<UsageError>("{} needs --sigma, and takes no --size, --radius or --footprint", name_);
    if (!is_feature && (!sigmas_.empty() || neighbourhoods != 1))
      fail<UsageError>("{} needs one of --size, --radius and --footprint, and takes no --sigma", name_);

    const io::Image image = io::in_colour(input_.read());
    const io::Image result = is_feature ? feature(context, *filter, image) : by_rank(context, *filter, image);
    io::write_image(output_, result);
    if (plot_.empty()) return;
    const View before = middle_slice(image);
    const View after = middle_slice(result.data.rank() > image.data.rank() ? result.indexed(0, 0) : result);
    const bool keeps_levels = !is_feature && name_ != "top-hat";
    write_picture(plot_, side_by_side({picture_of(before, finite_range(before)),
                                       picture_of(after, finite_range(keeps_levels ? before : after))}));
  }

 private:
  Neighbourhood neighbourhood_in(const io::Image& image) const {
    Neighbourhood options{.cval = axes_.cval};
    Lengths lengths = radii_.empty() ? Lengths("--size", sizes_, 1) : Lengths("--radius", radii_, 0);
    if (!footprint_.empty()) {
      // It chooses the axes as a box of its shape would.
      options.footprint = io::read_image(footprint_).data;
      lengths.flag = "the shape of --footprint";
      for (const i64 extent : options.footprint->shape())
        lengths.values.push_back({static_cast<double>(extent), {}});
      if (lengths.values.size() < 2) lengths.values = {{1, {}}};
    }
    const FilteredAxes chosen = axes_.choose(image, input_.path, lengths, /*differentiates=*/false);
    options.axes = chosen.axes;
    options.mode = chosen.mode;
    options.spacing = chosen.spacing;
    for (int i = 0; i < chosen.axes.size(); ++i) {
      if (!sizes_.empty()) options.size.push_back(samples_in(chosen.lengths[i], chosen.spacing[i]));
      if (!radii_.empty()) options.radius.push_back(with_slack(chosen.lengths[i]));
    }
    return options;
  }

  io::Image by_rank(const Context& context, const NamedFilter& filter, const io::Image& image) const {
    const Neighbourhood neighbourhood = neighbourhood_in(image);
    io::check_writable(output_, image.data.dtype(), image.data.shape(), image.axes);
    const Array values = filter.of_neighbourhoods(context, image.data, neighbourhood);
    // The top-hat of an even opacity is 0, which would hide the picture.
    const std::size_t channel_axis = image.axes.rfind('C');
    if (name_ == "top-hat" && image.look.alpha != io::Alpha::none && channel_axis != std::string::npos) {
      const auto axis = static_cast<int>(channel_axis);
      const i64 opacity = values.shape()[axis] - 1;
      Context().copy(image.data.indexed(axis, opacity), values.indexed(axis, opacity));
    }
    io::Image result = image.with_data(values);
    result.look.packed_bits = image.look.packed_bits;  // there are no new shades
    return result;
  }

  io::Image feature(const Context& context, const NamedFilter& filter, const io::Image& image) const {
    const FilteredAxes chosen =
        axes_.choose(image, input_.path, {"--sigma", sigmas_, 0}, /*differentiates=*/true);
    FeatureOptions options{
        .mode = chosen.mode, .cval = axes_.cval, .axes = chosen.axes, .spacing = chosen.spacing};
    for (const Length& sigma : chosen.lengths) options.sigma.push_back(sigma.value);

    // The eigenvalues are the result's channels.
    const bool has_eigenvalues = name_ == "hessian-eigenvalues";
    Dims shape;
    Dims kept;
    if (has_eigenvalues) {
      shape.push_back(std::ranges::count_if(options.sigma, [](double sigma) { return sigma != 0; }));
      kept.push_back(io::new_axis);
    }
    for (int axis = 0; axis < image.data.rank(); ++axis) {
      shape.push_back(image.data.shape()[axis]);
      kept.push_back(axis);
    }
    const bool is_wide = image.stored_dtype.value_or(image.data.dtype()) == DType::float64;
    const Array values(is_wide ? DType::float64 : DType::float32, shape);
    io::Image result = image.with_other_quantity(image.data).with_data(values, kept);
    if (has_eigenvalues && image.axes.find('C') == std::string::npos) result.axes.front() = 'C';
    io::check_writable(output_, values.dtype(), shape, result.axes);
    filter.of_derivatives(context, image.data, values, options);
    return result;
  }

  std::string name_;
  ImageInput input_;
  Path output_;
  Path footprint_;
  Path plot_;
  std::vector<std::string> sizes_;
  std::vector<std::string> radii_;
  std::vector<std::string> sigmas_;
  FilterAxesOptions axes_;
};

const Registration<Filter> registration("filter",
                                        "Apply a minimum, maximum, median, top-hat or feature filter",
                                        "voxpace filter top-hat scan.nii.gz spots.nii.gz --radius 3mm");

}  // namespace
}  // namespace voxpace::cli

#include "voxpace/patch.hpp"

#include "cli/command.hpp"
#include "io/file/mapping.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {
namespace {

class ApplyPatch final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("IN", &input_, "An image or array that the patch fits");
    arguments.required("PATCH", &patch_, "A .vxp file from voxpace diff");
    arguments.result(&output_, "The result, with the geometry of IN; with --overwrite it may be IN");
    arguments.optional("--reverse", &is_reversed_, "Take the edit back");
  }

  void run(const Context& context) override {
    const Patch patch = Patch::load(patch_);
    io::Image image = input_.read();
    io::check_writable(output_, image.data.dtype(), image.data.shape(), image.axes);
    image.data = io::writable(image.data);
    is_reversed_ ? patch.revert(context, image.data) : patch.apply(context, image.data);
    io::write_image(output_, image);
  }

 private:
  ImageInput input_;
  Path patch_;
  Path output_;
  bool is_reversed_ = false;
};

const Registration<ApplyPatch> registration("patch", "Apply a patch from voxpace diff, or take it back",
                                            "voxpace patch edited.nii.gz edit.vxp restored.nii.gz --reverse");

}  // namespace
}  // namespace voxpace::cli

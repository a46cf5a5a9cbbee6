#include "cli/command.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {
namespace {

class Convert final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("IN", &input_, "An image or array");
    arguments.result(&output_, "The copy; its ending chooses the format");
  }

  void run(const Context& /*context*/) override { io::write_image(output_, input_.read()); }

 private:
  ImageInput input_;
  Path output_;
};

const Registration<Convert> registration("convert", "Write a file's values, unchanged, in another format",
                                         "voxpace convert scan.nii.gz scan.npy");

}  // namespace
}  // namespace voxpace::cli

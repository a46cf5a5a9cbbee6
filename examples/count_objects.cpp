// Reads an image in any format, and writes its objects as a label image on the same grid. Try discs.png.

#include <cstdio>
#include <voxpace/io.hpp>
#include <voxpace/voxpace.hpp>

namespace vp = voxpace;

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "Usage: count_objects IMAGE LABELS\n");
    return 2;
  }
  try {
    const vp::io::Image image = vp::io::read_image(argv[1]);
    const auto found = vp::segment(vp::Context(), image.data);
    vp::io::write_image(argv[2], image.with_other_quantity(found.labels));
    std::printf("%lld objects\n", static_cast<long long>(found.count));
  } catch (const vp::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

#include <gtest/gtest.h>

#include "core/system/system.hpp"

int main(int argc, char** argv) {
  // Keep the user's kernel cache out of it. OpenCL drivers have caches of their own.
  if (!voxpace::environment("VOXPACE_CACHE_DIR")) voxpace::set_environment("VOXPACE_CACHE_DIR", "");
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}

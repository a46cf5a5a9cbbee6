#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // Keep the user's kernel cache out of it. OpenCL drivers have caches of their own.
  setenv("VOXPACE_CACHE_DIR", "", /*overwrite=*/0);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}

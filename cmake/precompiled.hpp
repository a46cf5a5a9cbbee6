// Headers that take half the time of compiling one of our files. The build and clang-tidy precompile them.

// In a Debug build, a pragma of fmt's would make GCC store __OPTIMIZE__ here, which breaks its intrinsics.
#if defined(__OPTIMIZE__) || defined(__clang__) || !defined(__GNUC__)
#include <fmt/format.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <unordered_map>
#include <variant>
#include <vector>

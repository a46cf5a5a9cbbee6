#include "cli/json.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

namespace voxpace::cli {
namespace {

using Json = nlohmann::ordered_json;

void print(const Json& value) {
  fmt::print("{}\n", value.dump(2, ' ', false, Json::error_handler_t::replace));
}

Json scalar(const View& array) {
  if (array.size() == 0) return nullptr;
  return visit_dtype(array.dtype(), [&]<class T>(T) {
    const T value = *array.data<const T>();
    // JSON has no number for these, but Python's float and JavaScript's Number read the words.
    if (std::isinf(static_cast<double>(value)))
      return Json(value == std::numeric_limits<T>::infinity() ? "Infinity" : "-Infinity");
    return Json(+value);
  });
}

Json unless_zero(double value) { return value == 0 ? Json() : Json(value); }

}  // namespace

void print_devices_json(const std::vector<DeviceInfo>& devices) {
  Json list = Json::array();
  for (const DeviceInfo& device : devices) {
    list.push_back({{"id", device.id},
                    {"name", device.name},
                    {"memory", device.memory},
                    {"is_gpu", device.is_gpu},
                    {"has_float64", device.has_float64},
                    {"watchdog", device.watchdog ? Json(*device.watchdog) : Json()}});
  }
  print(list);
}

void print_info_json(const io::Image& image, const Extremes& range) {
  const Dims& shape = image.data.shape();
  Json channels;
  for (std::size_t i = 0; image.has_channel_names() && i < image.channels.size(); ++i)
    channels.push_back(image.channels[i].name);
  print({{"shape", std::vector(shape.begin(), shape.end())},
         {"dtype", name_of(image.data.dtype())},
         {"axes", image.axes},
         {"spacing", image.spacing.empty() ? Json() : Json(image.spacing)},
         {"affine", image.affine ? Json(*image.affine) : Json()},
         {"channels", channels},
         {"min", scalar(range.min)},
         {"max", scalar(range.max)}});
}

void print_bench_json(const DeviceInfo& device, double copy_rate, const std::vector<bench::Case>& cases,
                      const std::vector<bench::Measurement>& measurements) {
  Json list = Json::array();
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const bench::Measurement& measured = measurements[i];
    list.push_back({{"case", cases[i].name},
                    {"device", device.id},
                    {"device_name", device.name},
                    {"copy_bytes_per_second", copy_rate},
                    {"time_ms", measured.ms},
                    {"floor_ms", measured.floor_ms},
                    {"ratio", measured.ms / measured.floor_ms},
                    {"target_ratio", unless_zero(cases[i].target_ratio)},
                    {"target_ms", unless_zero(cases[i].target_ms)},
                    {"launches", measured.record.launches},
                    {"longest_launch_ms", measured.record.longest_launch.count()}});
  }
  print(list);
}

}  // namespace voxpace::cli

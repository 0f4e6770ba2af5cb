#include "cli/selftest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/gpu/cuda/libraries.hpp"
#include "cli/checks.hpp"
#include "cli/report.hpp"
#include "core/os.hpp"
#include "core/system.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/runtime/devices.hpp"

namespace voxmill::cli {
namespace {

/// Puts a mark in place of each path in a driver's or a compiler's message.
std::string without_paths(std::string text) {
  constexpr std::string_view kMark = "<path>";
  const std::string home = os::environment("HOME").value_or("");
  for (std::size_t at = 0; (at = text.find('/', at)) != std::string::npos; ++at) {
    if (at > 0 && std::string_view(" \"'(=\n").find(text[at - 1]) == std::string_view::npos)
      continue;
    // A home may have spaces in its name.
    const std::size_t rest = at + (text.compare(at, home.size(), home) == 0 ? home.size() : 0);
    text.replace(at, text.find_first_of(" \"'):\n", rest) - at, kMark);
  }
  return text;
}

std::string one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

/// How `got` differs from `expected`, or nothing. Any NaN equals any NaN.
std::string difference(const Buffer& got, const Buffer& expected) {
  return with_sample(expected.type, [&]<class T>(T /*zero*/) -> std::string {
    std::int64_t count = 0;
    std::int64_t first = 0;
    for (std::int64_t i = 0; i < sample_count(expected.shape); ++i) {
      const T a = got.data<T>()[i];
      const T b = expected.data<T>()[i];
      const bool is_same =
          a == b ? std::signbit(a) == std::signbit(b) : std::isnan(a) && std::isnan(b);
      if (!is_same && count++ == 0) first = i;
    }
    if (count == 0) return "";
    return fmt::format("{} of {} {} samples differ, the first at {}: {} instead of {}", count,
                       sample_count(expected.shape), name_of(expected.type), first,
                       got.data<T>()[first], expected.data<T>()[first]);
  });
}

/// What is wrong with the device's results, or nothing.
std::string fault_of(const Check& check, const std::string& device,
                     const Check::Results& expected) {
  try {
    const Use use(device);
    const Check::Results got = check.run();
    if (got.size() != expected.size())
      return fmt::format("{} results instead of {}", got.size(), expected.size());
    for (std::size_t k = 0; k < got.size(); ++k) {
      if (const std::string text = difference(got[k], expected[k]); !text.empty())
        return fmt::format("in result {}, {}", k + 1, text);
    }
    return "";
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& error) {
    return one_line(without_paths(error.what()));
  }
}

std::vector<Check> chosen(std::span<const std::string> names) {
  if (names.empty()) return checks();
  std::vector<Check> found;
  for (const std::string& name : names) {
    const auto check = std::ranges::find(checks(), name, &Check::name);
    if (check == checks().end()) {
      std::vector<std::string_view> known;
      std::ranges::transform(checks(), std::back_inserter(known), &Check::name);
      throw ValueError(fmt::format("selftest: there is no check {:?}; there are {}", name,
                                   fmt::join(known, ", ")));
    }
    found.push_back(*check);
  }
  return found;
}

std::string heading() {
  std::vector<Row> rows{{"voxmill", VOXMILL_VERSION ", built by " VOXMILL_COMPILER},
                        {"system", os::system_text()},
                        {"processor", os::processor_name()},
                        {"NVIDIA", gpu::cuda::library_versions()}};
  if (const auto driver = os::nvidia_driver_version()) rows.back().text += ", driver " + *driver;
  for (const char* name : {"VOXMILL_DEVICE", "VOXMILL_MEMORY", "VOXMILL_SIMD"}) {
    if (const auto value = os::environment(name)) rows.push_back({name, *value});
  }
  return without_paths(table_text(rows) + "\n" + devices_text() + "\n");
}

}  // namespace

void selftest(std::span<const std::string> names) {
  const std::vector<Check> wanted = chosen(names);
  print(heading());
  std::vector<DeviceInfo> present = devices();
  std::erase_if(present, [](const DeviceInfo& device) { return !device.available; });
  int failures = 0;
  for (const Check& check : wanted) {
    const Use use("cpu");
    const Check::Results expected = (check.reference != nullptr ? check.reference : check.run)();
    for (const DeviceInfo& device : present) {
      // The start of the line comes first, so that it names the check that a driver dies in.
      print(fmt::format("{:13}{:10}", check.name, device.name));
      const std::string fault = fault_of(check, device.name, expected);
      print(fault.empty() ? "ok\n" : "FAILED: " + fault + "\n");
      failures += fault.empty() ? 0 : 1;
    }
  }
  const std::size_t count = wanted.size() * present.size();
  if (failures > 0) throw DeviceError(fmt::format("selftest: {} of {} failed", failures, count));
  print(fmt::format("\nAll {} passed.\n", count));
}

}  // namespace voxmill::cli

// ScanImage: its settings are lines of MATLAB, in the Software field or the description.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/tiff/stack.hpp"

namespace voxmill::io::tiff {
namespace {

/// A setting has had several names over the versions.
using Keys = std::initializer_list<std::string_view>;

class Settings {
 public:
  explicit Settings(std::string text) : text_(std::move(text)) {}

  /// Those of the first key that has any: a matrix row by row, and true as 1.
  std::vector<double> numbers(Keys keys) const {
    std::vector<double> found;
    for (const auto* key = keys.begin(); key != keys.end() && found.empty(); ++key) {
      const std::string_view text = value(*key);
      if (text == "true") return {1};
      for (const char *at = text.data(), *end = at + text.size(); at < end;) {
        double number = 0;
        const auto [rest, fault] = std::from_chars(at, end, number);
        if (fault == std::errc{} && std::isfinite(number)) found.push_back(number);
        at = std::max(rest, at + 1);
      }
    }
    return found;
  }
  double number(Keys keys) const {
    const std::vector<double> found = numbers(keys);
    return found.empty() ? 0 : found[0];
  }
  std::int64_t count(Keys keys) const { return std::llround(std::clamp(number(keys), 1.0, 1e9)); }

  std::string_view value(std::string_view key) const {
    for (std::size_t at = 0; (at = text_.find(key, at)) != text_.npos; at += key.size()) {
      const std::size_t sign = text_.find_first_not_of(' ', at + key.size());
      if (sign == text_.npos || text_[sign] != '=') continue;
      const std::size_t start = std::min(text_.find_first_not_of(' ', sign + 1), text_.size());
      return std::string_view(text_).substr(start, text_.find_first_of("\r\n", start) - start);
    }
    return {};
  }

 private:
  std::string text_;
};

void read_calibration(const Settings& settings, const Page& page, Stack& stack) {
  // The corners of the field, as pairs of x and y.
  const std::vector<double> field = settings.numbers({".imagingFovUm"});
  if (field.size() != 8 || settings.number({".mroiEnable"}) != 0) return;
  const auto side = [&](int corner, Axis axis) {
    const double length =
        std::hypot(field[2 * corner] - field[0], field[2 * corner + 1] - field[1]);
    return Length(length / page.shape[axis], Unit::um);
  };
  const bool is_even = settings.value(".stackDefinition") != "'arbitrary'";
  const double depth = std::abs(settings.number({".actualStackZStepSize", ".stackZStepSize"}));
  stack.calibrate({Length(is_even ? depth : 0, Unit::um), side(3, kY), side(1, kX)});
}

}  // namespace

std::optional<Stack> parse_scanimage(File& file, const Preface& preface, const Request& request) {
  const std::string& text = preface.description;
  if (!preface.software.starts_with("SI.") && !text.starts_with("state.") &&
      text.find("scanimage.SI") == text.npos) {
    return std::nullopt;
  }
  const Settings settings(preface.software + '\n' + text);
  const std::int64_t listed = std::ssize(settings.numbers({".channelSave", ".channelsSave"}));
  const std::int64_t channels = listed > 0 ? listed : settings.count({".numberOfChannelsSave"});
  const std::int64_t slices = settings.value("hStackManager.enable") == "false"
                                  ? 1
                                  : settings.count({".actualNumSlices", ".numSlices",
                                                    ".stackNumSlices", ".numberOfZSlices"});
  const std::int64_t averaged =
      settings.count({".logAverageFactor", ".acqNumAveragedFrames", ".numAvgFramesSave"});
  const std::int64_t repeats = std::max<std::int64_t>(
      settings.count({".framesPerSlice", ".acqNumFrames", ".numberOfFrames"}) / averaged, 1);
  // A fast stack takes a frame of each slice in turn, and some more while the focus flies back.
  const bool is_fast = settings.value(".stackMode") == "'fast'" ||
                       settings.number({"hFastZ.enable", ".fastZEnable"}) != 0;
  const auto fast_frames = std::max<std::int64_t>(
      settings.count({".numFramesPerVolumeWithFlyback", ".numFramesPerVolume"}),
      slices + std::llround(std::clamp(settings.number({".fastZNumDiscardFrames"}), 0.0, 1e9)));
  const std::int64_t per_volume = slices == 1 ? 1 : is_fast ? fast_frames : slices * repeats;
  const bool has_repeats = slices > 1 && repeats > 1 && per_volume >= slices * repeats;

  const std::int64_t frames = std::ssize(file.images) / channels;
  const std::int64_t volumes = frames / per_volume;
  if (std::ssize(file.images) % channels != 0 || volumes == 0 || frames % per_volume != 0 ||
      (has_repeats && volumes > 1)) {
    if (file.images.size() == 1) return std::nullopt;
    return unknown_axes(
        preface, request, "ScanImage",
        fmt::format("its {} pages are no simple series of {} channels and {} slices",
                    file.images.size(), channels, slices));
  }

  Stack stack;
  stack.add_axis(kC, channels);
  if (has_repeats) stack.add_axis(kT, repeats);
  stack.add_axis(kZ, slices);
  if (!has_repeats) stack.add_axis(kT, volumes);
  const std::int64_t used = stack.plane_count() / volumes;
  for (std::int64_t volume = 0; volume < volumes; ++volume) {
    const auto first = file.images.begin() + volume * per_volume * channels;
    stack.pages.insert(stack.pages.end(), first, first + used);
  }
  read_calibration(settings, preface.page, stack);
  // The motor of a slow stack takes its time between volumes.
  const std::int64_t apart = has_repeats || slices == 1 ? averaged : is_fast ? per_volume : 0;
  stack.geometry.time_step = seconds_in(settings.number({".scanFramePeriod"}) * apart, "s");
  return stack;
}

}  // namespace voxmill::io::tiff

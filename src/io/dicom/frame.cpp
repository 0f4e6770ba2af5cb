#include "io/dicom/frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

namespace voxmill::io::dicom {
namespace {

using Numbers = std::vector<double>;

Numbers first_of(const Fields& fields, std::initializer_list<Key> keys, std::size_t least) {
  for (const Key& key : keys) {
    Numbers numbers = fields.numbers(key, least);
    if (!numbers.empty()) return numbers;
  }
  return {};
}

/// That of the regions which are measured in centimetres both ways, if they agree.
std::array<double, 2> ultrasound_spacing(Fields& fields) {
  constexpr double kCentimetres = 3;
  std::array<double, 2> spacing{};
  for (const Fields& region : fields.lists[Key("SequenceOfUltrasoundRegions").tag]) {
    const std::array<double, 2> own{10 * std::abs(region.number("PhysicalDeltaX", 0)),
                                    10 * std::abs(region.number("PhysicalDeltaY", 0))};
    if (region.number("PhysicalUnitsXDirection", 0) != kCentimetres ||
        region.number("PhysicalUnitsYDirection", 0) != kCentimetres || own[0] * own[1] == 0) {
      continue;
    }
    if (spacing[0] == 0) spacing = own;
    if (std::abs(own[0] / spacing[0] - 1) + std::abs(own[1] / spacing[1] - 1) > 1e-3) return {};
  }
  return spacing;
}

void read_plane(const Fields& fields, Frame& frame) {
  const Numbers spacing = first_of(fields,
                                   {"PixelSpacing", "ImagerPixelSpacing", "ImagePlanePixelSpacing",
                                    "NominalScannedPixelSpacing"},
                                   1);
  // The distance between rows comes first.
  if (!spacing.empty() && std::ranges::min(spacing) > 1e-12)
    frame.spacing = {spacing.back(), spacing.front()};
  frame.step = fields.number("SpacingBetweenSlices", 0);
  const Numbers at = first_of(fields, {"ImagePositionPatient", "ImagePositionVolume"}, 3);
  if (!at.empty()) frame.position = {at[0], at[1], at[2]};

  const Numbers cosines =
      first_of(fields, {"ImageOrientationPatient", "ImageOrientationVolume"}, 6);
  if (std::ranges::count(cosines, 0) == std::ssize(cosines)) return;
  const auto unit = [](const Vector& vector) { return vector * (1 / length(vector)); };
  frame.across = unit({cosines[0], cosines[1], cosines[2]});
  const Vector down = unit({cosines[3], cosines[4], cosines[5]});
  const double skew = dot(frame.across, down);
  if (!(std::abs(skew) < 0.02)) {
    throw Fault("is damaged: its ImageOrientationPatient is not two directions at right angles");
  }
  frame.down = unit(down - frame.across * skew);  // The cosines are rounded.
}

/// Of a date as YYYYMMDD and a time as HHMMSS.FFFFFF, either of which may be missing.
double seconds_of(std::string_view date, std::string_view time) {
  const auto number_in = [](std::string_view text) {
    std::string digits(text.substr(0, text.find_first_of("+-")));
    std::erase(digits, ':');
    return std::clamp(parse_decimal(digits).value_or(0), 0.0, 1e8);
  };
  const int day = static_cast<int>(number_in(date));
  const std::chrono::sys_days days =
      std::chrono::year(day / 10000) / (day / 100 % 100) / (day % 100);
  const double clock = number_in(time);
  return 86400.0 * static_cast<double>(days.time_since_epoch().count()) +
         3600 * std::floor(clock / 1e4) + 60 * std::fmod(std::floor(clock / 100), 100) +
         std::fmod(clock, 100);
}

Moment moment_of(const Fields& fields, std::int64_t number) {
  std::string_view stamp = fields.text("FrameAcquisitionDateTime");
  if (stamp.empty()) stamp = fields.text("AcquisitionDateTime");
  return {.kind = std::string(
              (fields.has("FrameType") ? fields.text("FrameType") : fields.text("ImageType"))
                  .substr(0, 128)),
          .echo = fields.hint({"EffectiveEchoTime", "EchoTime", "EchoNumbers"}),
          .time_index = fields.hint({"TemporalPositionIndex", "TemporalPositionIdentifier"}),
          .dimensions = fields.numbers("DimensionIndexValues"),
          .since_start = fields.hint({"FrameReferenceTime"}) / 1000,
          .clock = stamp.size() > 8
                       ? seconds_of(stamp.substr(0, 8), stamp.substr(8))
                       : seconds_of(fields.text("AcquisitionDate"), fields.text("AcquisitionTime")),
          .acquisition = fields.hint({"AcquisitionNumber"}),
          .since_trigger = fields.hint({"NominalCardiacTriggerDelayTime", "TriggerTime"}) / 1000,
          .instance = fields.hint({"InstanceNumber"}),
          .frame = number};
}

Frame frame_of(const std::shared_ptr<const Instance>& image, const Fields& fields) {
  Frame frame{.image = image, .box = {{}, {1, 1, image->rows, image->columns, image->samples}}};
  if (image->samples == 1 && image->table.channels.empty()) {
    const double slope = fields.number("DoseGridScaling", fields.number("RescaleSlope", 1));
    frame.slope = slope == 0 ? 1 : slope;
    frame.intercept = fields.number("RescaleIntercept", 0);
  }
  read_plane(fields, frame);
  frame.moment = moment_of(fields, 0);
  frame.is_localiser = frame.moment.kind.find("LOCALIZER") != std::string::npos;
  if (fields.has("SegmentationType")) {
    frame.segment = static_cast<int>(fields.number("ReferencedSegmentNumber", 0));
    frame.has_labels = fields.text("SegmentationType") != "FRACTIONAL";
  }
  return frame;
}

/// For frames that have no positions of their own, and are described by vectors or by one step.
void spread(const Fields& fields, std::vector<Frame>& frames) {
  const std::size_t count = frames.size();
  const Numbers offsets = first_of(fields, {"GridFrameOffsetVector", "SliceLocationVector"}, count);
  const Numbers slices = fields.numbers("SliceVector", count);
  const Numbers delays = fields.numbers("FrameTimeVector");
  const double delay = fields.hint({"FrameTime"});
  const bool is_film = offsets.empty() && slices.empty() &&
                       (delay > 0 || !delays.empty() || fields.has("TimeSliceVector") ||
                        fields.has("TimeSlotVector"));
  double step = frames.front().step;
  if (step == 0) step = fields.hint({"SliceThickness"});
  if (step == 0) step = 1;
  double elapsed = 0;
  for (std::size_t k = 0; k < count; ++k) {
    Frame& frame = frames[k];
    frame.is_alone = true;
    frame.is_film = is_film;
    if (is_film) {
      frame.moment.since_start = (elapsed += k < delays.size() ? delays[k] : delay) / 1000;
      continue;
    }
    // A dose's offsets count from the first frame, or are the patient's z.
    const double depth = !offsets.empty()  ? offsets[k] - offsets[0]
                         : !slices.empty() ? (slices[k] - 1) * step
                                           : static_cast<double>(k) * std::abs(step);
    frame.position = frame.position.value_or(Vector{}) + frame.normal() * depth;
  }
}

}  // namespace

std::vector<Frame> frames_of(const std::shared_ptr<const Instance>& image, Fields& fields) {
  std::vector<Fields>& shared = fields.lists[Key("SharedFunctionalGroupsSequence").tag];
  std::vector<Fields>& own = fields.lists[Key("PerFrameFunctionalGroupsSequence").tag];
  if (!own.empty() && std::ssize(own) < image->frames) {
    throw Fault(
        fmt::format("is damaged: it has {} frames, but describes {}", image->frames, own.size()));
  }
  shared.resize(1);
  shared.front().outer = &fields;
  std::vector<Frame> frames(image->frames, frame_of(image, shared.front()));
  const std::array<double, 2> ultrasound = ultrasound_spacing(fields);
  std::int64_t placed = 0;
  for (std::int64_t k = 0; k < image->frames; ++k) {
    if (!own.empty()) {
      placed += own[k].has("ImagePositionPatient") || own[k].has("ImagePositionVolume") ? 1 : 0;
      own[k].outer = &shared.front();
      frames[k] = frame_of(image, own[k]);
    }
    frames[k].moment.frame = k;
    if (ultrasound[0] > 0 && !fields.has("PixelSpacing")) frames[k].spacing = ultrasound;
  }
  if (placed != 0 && placed != image->frames) {
    throw Fault(
        fmt::format("gives a position for only {} of its {} frames", placed, image->frames));
  }
  if (fields.text("ImageType").find("MOSAIC") != std::string_view::npos) {
    return split_mosaic(frames.front(), fields);
  }
  // A position among the shared groups is that of every frame.
  const bool shares_position = shared.front().values.contains(Key("ImagePositionPatient").tag);
  if (image->frames > 1 && placed == 0 && !shares_position) spread(shared.front(), frames);
  return frames;
}

}  // namespace voxmill::io::dicom

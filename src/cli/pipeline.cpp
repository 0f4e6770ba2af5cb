#include "cli/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/pipe.hpp"
#include "filters/declare.hpp"
#include "filters/gives_table.hpp"
#include "runtime/budget.hpp"
#include "runtime/settings.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/io/files.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::cli {
namespace {

using Kind = Parameter::Kind;

bool is_spatial(const Image& image) { return !(image.axes() & kSpatialAxes).empty(); }

bool is_video_file(const std::string& path) { return format_name(path) == "YUV4MPEG2"; }

std::optional<VideoFormat> format_of(const std::string& path) {
  if (!is_video_file(path)) return std::nullopt;
  return VideoReader(path).format();
}

void refuse_options(const Call& write, std::string_view what) {
  for (std::size_t i = 0; i < write.values.size(); ++i) {
    const Parameter& parameter = write.step->parameters[i];
    if (parameter.positional || write.values[i].value_or("none") == "none") continue;
    refuse("write", parameter.name, *write.values[i], fmt::format("left out for {}", what));
  }
}

void keep_if_room(const Image& image) {
  bool has_room = false;
  runtime::run_job([&] {
    has_room = runtime::claim({}, checked_bytes(image.dtype(), image.info().shape)) != nullptr;
  });
  if (has_room) compute_into(std::array{Output{image}});
}

}  // namespace

bool is_video_pipe(const std::string& path) {
  return os::is_pipe(path) && (!format_name(path) || is_video_file(path));
}

Pipeline::Pipeline(std::span<const Call> calls, const std::optional<Video>& frame,
                   const std::function<void(const Image&)>& admit)
    : is_stream_(frame.has_value()) {
  if (frame) start_stream(calls[0], *frame);
  for (const Call& call : calls.subspan(frame ? 1 : 0)) {
    add(call);
    if (admit && image_ && &call == calls.data()) admit(*image_);
    if (prints_.empty() || !pipes_.contains("-")) continue;
    throw ValueError(
        fmt::format("{}: standard output cannot carry both video and text; write the video to a "
                    "file or a named pipe",
                    call.step->name));
  }
}

void Pipeline::start_stream(const Call& read, const Video& frame) {
  const std::array fields{
      option("axes", &Description::axes, ""), option("spacing", &Description::spacing, ""),
      option("unit", &Description::unit, ""), option("affine", &Description::affine, ""),
      option("like", &Description::like, ""), option("labels", &Description::labels, "")};
  levels_.emplace(frame.image, frame.format);
  const std::vector<Argument> arguments = arguments_of(read);
  Description description;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (!read.values[i]) continue;
    const Parameter& parameter = read.step->parameters[i];
    const auto* field = std::ranges::find(fields, parameter.name,
                                          [](const Field& each) { return each.parameter.name; });
    if (field == fields.end())
      refuse("read", parameter.name, *read.values[i], "left out for a stream");
    try {
      field->write(&description, arguments[i]);
    } catch (const Error&) {
      refuse("read", parameter.name, fmt::format("{:?}", *read.values[i]), parameter.takes);
    }
  }
  image_ = describe("read", frame.image, description);
  unused_ = read.step;
}

void Pipeline::add(const Call& call) {
  const Step& step = *call.step;
  if (image_ && !takes_image(step)) {
    throw ValueError(fmt::format("{}: it takes no image, so it must be the first step", step.name));
  }
  if (!image_ && pipes_first(step)) {
    throw ValueError(
        fmt::format("{0}: it needs an image; begin with \"read FILE ! {0}\"", step.name));
  }

  const std::string path = call.value("path").value_or("");
  if (step.name == "write" && io::is_table_file(path)) return add_table_file(call);
  unused_ = nullptr;
  if (gives_table(step)) return add_table(call);
  if (step.name == "write" && !tables_.empty() && !format_name(path)) {
    refuse("write", "path", os::in_quotes(path),
           "a name that ends in .csv or .json, or an image's; a table without a file is printed");
  }
  writes_image_ |= writes_file(step);
  if (step.name == "write" && (is_video_pipe(path) || is_video_file(path))) return add_video(call);
  if (writes_file(step) && is_stream_) {
    throw ValueError(
        fmt::format("{}: a stream has no known end, so it can go only to -, a named pipe or a .y4m "
                    "file, not to "
                    "{:?}; save it as a .y4m file first",
                    step.name, path));
  }

  std::vector<Argument> arguments = arguments_of(call);
  if (levels_) levels_->complete(call, arguments);
  if (writes_file(step)) arguments[0] = {levels_->picture(*image_)};
  const Result result = step.call(arguments);
  if (const auto* record = std::get_if<Record>(&result)) {
    add_fields(step, *record);
  } else if (const auto* image = std::get_if<Image>(&result)) {
    if (image_ && is_spatial(*image_) && (!is_spatial(*image) || step.topic == kReductionsTopic)) {
      add_fields(step, {.fields = {{"", *image}}});
    } else {
      if (!levels_) levels_.emplace(*image, format_of(path));
      levels_->follow(call, arguments, *image);
      image_ = *image;
      unused_ = &step;
    }
  }
}

void Pipeline::add_fields(const Step& step, const Record& record) {
  std::ranges::copy(record.fields, std::back_inserter(printed_.fields));
  prints_.push_back({&step, record.fields.size()});
}

void Pipeline::add_table(const Call& call) {
  if (is_stream_) {
    throw ValueError(fmt::format(
        "{}: a stream has no known end, so it gives no table; save it as a .y4m file first",
        call.step->name));
  }
  tables_.emplace_back(*call.step, arguments_of(call));
  prints_.push_back({call.step});
}

void Pipeline::add_table_file(const Call& write) {
  const std::string path = *write.value("path");
  if (tables_.empty()) {
    throw ValueError(
        fmt::format("write: {} is for a table, but no step before it gives one, as measure does",
                    os::in_quotes(path)));
  }
  refuse_options(write, "a table");
  tables_.back().write_to(path);
}

void Pipeline::add_video(const Call& write) {
  const std::string path = *write.value("path");
  refuse_options(write, "video");
  if (is_video_pipe(path) && !pipes_.insert(os::is_standard_output(path) ? "-" : path).second) {
    throw ValueError(
        fmt::format("write: {:?} is written twice, but a pipe carries one video", path));
  }
  const Video video = levels_->video(*image_);
  if (!is_stream_) return write_video(video, path);
  if (video.image.info().shape[kT] > 1 || video.image.info().shape[kZ] > 1) {
    throw ValueError(fmt::format(
        "write: each frame of the stream has become {} ({}); a second image must be one picture",
        to_text(video.image.info().shape, video.image.axes()), video.image.axes().letters()));
  }
  videos_.emplace_back(path, video);
}

std::vector<Argument> Pipeline::arguments_of(const Call& call) {
  const Step& step = *call.step;
  std::vector<Argument> arguments(step.parameters.size());
  if (pipes_first(step)) arguments[0] = {*image_};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = step.parameters[i];
    if (parameter.kind == Kind::operands) {
      arguments[i] = operands_of(call, parameter);
    } else if (parameter.kind == Kind::images) {
      auto& images = arguments[i].value.emplace<Argument::List>();
      if (image_) images.push_back({*image_});
      for (const std::string& path : call.files) images.push_back({open(path)});
    } else if (call.values[i]) {
      arguments[i] = argument_of(parameter, *call.values[i]);
    }
  }
  return arguments;
}

Argument Pipeline::operands_of(const Call& call, const Parameter& parameter) {
  Argument::Named operands;
  const bool is_piped = image_ && !pipes_first(*call.step);
  if (is_piped) operands.emplace_back(kPipedOperand, Argument{*image_});
  for (const auto& [name, text] : call.operands) {
    if (is_piped && name == kPipedOperand) {
      throw ValueError(fmt::format("{}: {} is the piped image, so --{} needs another name",
                                   call.step->name, name, name));
    }
    operands.emplace_back(name, argument_of(parameter, text));
  }
  return {std::move(operands)};
}

Argument Pipeline::argument_of(const Parameter& parameter, const std::string& text) {
  const bool may_be_file = parameter.kind == Kind::operand || parameter.kind == Kind::operands;
  if (parameter.kind == Kind::image) return {open(text)};
  if (!may_be_file || !names_file(text)) return {text};
  const Image image = open(text);
  if (!levels_) levels_.emplace(image, format_of(text));
  return {levels_->matched(image, is_video_file(text))};
}

Image Pipeline::open(const std::string& path) {
  if (batch_.writes(path)) {
    throw ValueError(
        fmt::format("{:?} is read after a step that writes it, but files are written at the end; "
                    "use two commands",
                    path));
  }
  if (!opened_.contains(path)) opened_.emplace(path, read(path));
  return opened_.at(path);
}

std::vector<Image> Pipeline::results() const {
  std::vector<Image> images;
  images.reserve(videos_.size() + printed_.fields.size() + 1);
  for (const auto& [path, video] : videos_) images.push_back(video.image);
  for (const auto& [name, image] : printed_.fields) images.push_back(image);
  if (unused_ != nullptr) images.push_back(*image_);
  return images;
}

void Pipeline::refuse_unused() const {
  if (unused_ == nullptr) return;
  throw ValueError(fmt::format(
      "{}: nothing writes or prints its result; end with \"! write FILE\" or \"! statistics\"",
      unused_->name));
}

std::string Pipeline::explain() const {
  std::vector<Image> images = results();
  for (const Table& table : tables_) images.push_back(table.input());
  return batch_.explain(images) +
         (tables_.empty() ? ""
                          : "\nThe passes of a table depend on its labels, and are not shown.");
}

// Tables come first, since the files that they read may be among those that are written.
std::vector<std::optional<Columns>> Pipeline::run_tables() {
  std::vector<std::optional<Columns>> printed;
  printed.reserve(tables_.size());
  for (Table& table : tables_) {
    if (writes_image_ || prints_.size() > 1) keep_if_room(table.input());
    printed.push_back(table.run());
  }
  return printed;
}

std::vector<Printed> Pipeline::run() {
  refuse_unused();
  std::vector<std::optional<Columns>> tables = run_tables();
  if (writes_image_ || !printed_.fields.empty()) batch_.run(results());
  for (Table& table : tables_) table.commit();

  std::vector<Printed> printed;
  auto table = tables.begin();
  std::span rest(printed_.fields);
  for (const Print& print : prints_) {
    const std::span fields = rest.first(print.fields);
    rest = rest.subspan(print.fields);
    if (!fields.empty()) {
      printed.push_back({print.step, {}, {fields.begin(), fields.end()}});
    } else if (std::optional<Columns>& columns = *table++) {
      printed.push_back({print.step, std::move(columns)});
    }
  }
  return printed;
}

}  // namespace voxmill::cli

#include "cli/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/report.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/io/files.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::cli {
namespace {

using Kind = Parameter::Kind;

bool is_spatial(const Image& image) { return !(image.axes() & kSpatialAxes).empty(); }

}  // namespace

Pipeline::Pipeline(std::span<const Call> calls) {
  for (const Call& call : calls) add(call);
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

  const Result result = step.call(arguments_of(call));
  unused_ = nullptr;
  if (const auto* record = std::get_if<Record>(&result)) {
    std::ranges::copy(record->fields, std::back_inserter(printed_.fields));
  } else if (const auto* image = std::get_if<Image>(&result)) {
    if (image_ && is_spatial(*image_) && !is_spatial(*image)) {
      printed_.fields.emplace_back("", *image);
    } else {
      image_ = *image;
      unused_ = &step;
    }
  }
}

std::vector<Argument> Pipeline::arguments_of(const Call& call) {
  const Step& step = *call.step;
  std::vector<Argument> arguments(step.parameters.size());
  if (pipes_first(step)) arguments[0] = {*image_};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = step.parameters[i];
    if (parameter.kind == Kind::operands) {
      arguments[i] = operands_of(call, parameter);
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
  // An operand is told by its extension, so that no file called "otsu" or "300" changes a result.
  const bool may_be_file = parameter.kind == Kind::operand || parameter.kind == Kind::operands;
  if (parameter.kind == Kind::image || (may_be_file && format_name(text))) return {open(text)};
  return {text};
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

std::vector<Image> Pipeline::printed_images() const {
  std::vector<Image> images;
  images.reserve(printed_.fields.size());
  for (const auto& [name, image] : printed_.fields) images.push_back(image);
  return images;
}

std::string Pipeline::explain() const {
  std::vector<Image> images = printed_images();
  if (unused_ != nullptr) images.push_back(*image_);
  return batch_.explain(images);
}

std::string Pipeline::run() {
  if (unused_ != nullptr) {
    throw ValueError(fmt::format(
        "{}: nothing writes or prints its result; end with \"! write FILE\" or \"! statistics\"",
        unused_->name));
  }
  const std::vector<Image> results = printed_images();
  batch_.run(results);
  std::vector<Row> rows;
  for (std::size_t i = 0; i < results.size(); ++i) {
    rows.push_back({printed_.fields[i].first, values_text(results[i])});
  }
  return table_text(rows);
}

}  // namespace voxmill::cli

// From the words of a pipeline to calls of the registry's steps. Nothing is opened or converted.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "voxmill/filters/registry.hpp"

namespace voxmill::cli {

struct Call {
  const Step* step = nullptr;
  /// The text given for each of the step's parameters.
  std::vector<std::optional<std::string>> values;
  /// Names and texts for a parameter of the kind `operands`.
  std::vector<std::pair<std::string, std::string>> operands;
  /// For a step that takes a list of images: those after the piped one. For `read`: its further
  /// paths, which make a batch.
  std::vector<std::string> files;

  /// Of the parameter with this name, if the step has one.
  std::optional<std::size_t> position(std::string_view name) const;
  std::optional<std::string> value(std::string_view name) const;
};

/// The name of the piped image among a step's `operands`.
inline constexpr std::string_view kPipedOperand = "a";

/// Whether the step's first parameter comes down the pipeline.
bool pipes_first(const Step& step);
/// Whether the step works on the piped image, as its first parameter or as `kPipedOperand`.
bool takes_image(const Step& step);

bool writes_file(const Step& step);

/// Whether an operand is a file. It is told by its extension or a slash, so that no file called
/// "otsu" or "300" changes a result.
bool names_file(const std::string& operand);

/// A parameter's name as it is typed: "--some-name".
std::string option_name(const Parameter& parameter);

/// Refuses an unknown step or option, and missing and repeated values.
Call parse_call(std::span<const std::string> words);

/// Splits at each "!".
std::vector<Call> parse_pipeline(std::span<const std::string> words);

}  // namespace voxmill::cli

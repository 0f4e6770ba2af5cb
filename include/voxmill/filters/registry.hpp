// The registry of steps. Each declares its name, parameters, defaults, ranges and help once, beside
// its code; the command line, the Python functions and the reference page are made from that.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "voxmill/core/columns.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

/// A value as a front end has it. Every parameter also takes its value as command-line text.
struct Argument {
  using List = std::vector<Argument>;
  using Named = std::vector<std::pair<std::string, Argument>>;

  /// `monostate` is Python's None: the default.
  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string, List, Named,
               Image>
      value;
};

struct Parameter {
  /// What front ends must know to pass a value.
  enum class Kind : std::uint8_t {
    value,    ///< Numbers, text or lists.
    flag,     ///< A bool; on the command line its name alone means true.
    path,     ///< A file's name.
    image,    ///< An image: an array in Python, a file's name on the command line.
    images,   ///< A list of them; on the command line the piped image, then files.
    operand,  ///< An image, as above, or a number or one of `choices`.
    operands  ///< `Named` operands: takes every keyword that is no other parameter's name.
  };

  std::string name;
  std::string help;
  Kind kind = Kind::value;
  /// What it takes, to follow "must be" in a message: "a length or one for each axis".
  std::string takes;
  /// The annotation in Python's type stubs.
  std::string python_type;
  /// The words that it takes, if any.
  std::vector<std::string> choices;
  /// Leading parameters, the C++ function's own arguments; on the command line they need no name.
  bool positional = false;
  bool required = false;
  /// Whether the last axis of a bare array holds the components of vectors.
  bool has_vectors = false;
  Argument default_value;
  /// Bounds on every number in the value, inclusive. With any bound, NaN is refused.
  double minimum = -std::numeric_limits<double>::infinity();
  double maximum = std::numeric_limits<double>::infinity();
};

/// Named results, such as statistics.
struct Record {
  /// Python returns a dict, or where this is set a tuple.
  bool is_tuple = false;
  std::vector<std::pair<std::string, Image>> fields;
};

using Result = std::variant<std::monostate, Image, Record, Columns>;

/// The steps of this topic give numbers about an image, which the command line prints.
inline constexpr const char* kReductionsTopic = "Reductions";

struct Step {
  std::string name;
  /// The heading that it is listed under: "Files", "Arithmetic", "Smoothing" and so on.
  std::string topic;
  /// One sentence on the first line, then any detail.
  std::string help;
  /// On the command line the first, if it is an image or an operand, comes down the pipeline.
  std::vector<Parameter> parameters;
  /// Takes one argument for each parameter, checks them and runs the step's C++ function.
  std::function<Result(std::span<const Argument>)> call;
  /// The annotation of the result in Python's type stubs.
  std::string python_type;
};

/// Every step, by topic and then by name.
std::vector<const Step*> steps();

/// Refuses an unknown name, and suggests the nearest.
const Step& find_step(std::string_view name);

/// The value as a user would type it.
std::string to_text(const Argument& argument);

}  // namespace voxmill

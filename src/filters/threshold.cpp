#include "voxmill/filters/threshold.hpp"

#include <cmath>

#include "filters/voxelwise/step.hpp"
#include "voxmill/filters/logic.hpp"
#include "voxmill/filters/statistics.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {

template <>
struct Converter<Level> {
  static void describe(Parameter& parameter) {
    Converter<Operand>::describe(parameter);
    parameter.choices = {std::string(name_of(AutoThreshold::otsu))};
    parameter.takes = "a number, an image or \"otsu\"";
    parameter.python_type += " | Literal[\"otsu\"]";
  }
  static Level from_argument(const Argument& given) {
    const auto* text = std::get_if<std::string>(&given.value);
    if (text != nullptr && *text == name_of(AutoThreshold::otsu)) return AutoThreshold::otsu;
    return Converter<Operand>::from_argument(given);
  }
  static Argument to_argument(const Level& level) {
    return std::visit([]<class T>(const T& value) { return Converter<T>::to_argument(value); },
                      level);
  }
};

namespace {

const Declaration kThreshold(
    "threshold", "Segmentation",
    "Gives the mask of the voxels above a level, below one, or between two.\nOtsu's threshold is "
    "found for each time point and channel; below it means all that is not above it, but NaN.",
    &threshold, {input("image", "What to threshold.")},
    {option("above", &ThresholdOptions::above, "The mask holds values greater than this."),
     option("below", &ThresholdOptions::below, "The mask holds values less than this.")});

const Operand* operand_of(const std::optional<Level>& level) {
  return level ? std::get_if<Operand>(&*level) : nullptr;
}

/// Refuses a level that cannot be compared with `image`, and gives it if it is a number.
std::optional<long double> check_level(const Image& image, std::string_view name,
                                       const Operand* level) {
  if (level == nullptr) return {};
  if (const auto* other = std::get_if<Image>(&level->value)) {
    graph::common_grid(kThreshold.name(), std::array{image, *other});
  }
  const auto number = voxelwise::number_of(*level);
  if (number && std::isnan(*number)) refuse(kThreshold.name(), name, "nan", "a number");
  return number;
}

}  // namespace

Image threshold(const Image& image, const ThresholdOptions& options) {
  if (!options.above && !options.below) throw ValueError("threshold: give above, below or both");
  const Operand* above = operand_of(options.above);
  const Operand* below = operand_of(options.below);
  const auto low = check_level(image, "above", above);
  const auto high = check_level(image, "below", below);
  if (low && high && *low >= *high) {
    refuse(kThreshold.name(), "above", voxelwise::text_of(*above),
           "less than below, which is " + voxelwise::text_of(*below));
  }

  const auto over = [&] { return image > (above != nullptr ? *above : otsu(image)); };
  const auto under = [&] { return below != nullptr ? image < *below : image <= otsu(image); };
  if (!options.below) return over();
  return options.above ? over() & under() : under();
}

}  // namespace voxmill

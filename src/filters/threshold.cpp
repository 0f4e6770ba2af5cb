#include "voxmill/filters/threshold.hpp"

#include <algorithm>
#include <cmath>

#include "filters/reductions/reducer.hpp"
#include "filters/voxelwise/step.hpp"
#include "voxmill/filters/logic.hpp"
#include "voxmill/filters/statistics.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {

template <>
struct Converter<Level> {
  static void describe(Parameter& parameter) {
    Converter<Operand>::describe(parameter);
    Parameter names;
    Converter<AutoThreshold>::describe(names);
    parameter.choices = names.choices;
    parameter.takes = "a number, an image or " + names.takes;
    parameter.python_type += " | " + names.python_type;
  }
  static Level from_argument(const Argument& given) {
    const auto* text = std::get_if<std::string>(&given.value);
    if (text != nullptr && std::ranges::count(names_of(AutoThreshold{}), *text) > 0)
      return Converter<AutoThreshold>::from_argument(given);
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
    "Gives the mask of the voxels above a level, below one, or between two.\n"
    "A level may name a step, which finds it for each time point and channel; below it then means "
    "all that is not above it, but NaN. With multi_otsu, above is the brightest of three classes, "
    "below the darkest, and both the middle one.",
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

/// The levels that the darkest class ends at and the brightest lies above.
std::pair<Image, Image> find_levels(const Image& image, AutoThreshold method) {
  if (method == AutoThreshold::multi_otsu) {
    const Image levels = multi_otsu(image);
    return {reductions::column(levels, 0), reductions::column(levels, 1)};
  }
  const Image level = method == AutoThreshold::otsu       ? otsu(image)
                      : method == AutoThreshold::li       ? li(image)
                      : method == AutoThreshold::triangle ? triangle(image)
                                                          : sauvola(image);
  return {level, level};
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

  const auto found = [&](const std::optional<Level>& level) {
    return find_levels(image, std::get<AutoThreshold>(level.value()));
  };
  const auto is_multi = [](const std::optional<Level>& level) {
    const auto* method = level ? std::get_if<AutoThreshold>(&*level) : nullptr;
    return method != nullptr && *method == AutoThreshold::multi_otsu;
  };
  if (is_multi(options.above) && is_multi(options.below)) {
    const auto [first, second] = found(options.above);
    return (image > first) & (image <= second);
  }
  const auto over = [&] {
    return image > (above != nullptr ? *above : found(options.above).second);
  };
  const auto under = [&] {
    return below != nullptr ? image < *below : image <= found(options.below).first;
  };
  if (!options.below) return over();
  return options.above ? over() & under() : under();
}

}  // namespace voxmill

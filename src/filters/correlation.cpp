#include <cmath>

#include "filters/separable.hpp"
#include "filters/split.hpp"
#include "filters/windows.hpp"

namespace voxmill {

template <>
struct Converter<LineWeights> {
  using Line = Converter<PerAxis<double>>;

  static void describe(Parameter& parameter) {
    parameter.takes = "a list of finite numbers, or one for each axis, as in 1,2,1/-1,0,1";
    parameter.python_type = "ArrayLike | Sequence[ArrayLike]";
  }

  static LineWeights from_argument(const Argument& given) {
    LineWeights weights;
    for (const Argument& line : lines_of(given)) {
      weights.lines.push_back(Line::from_argument(line).values);
    }
    return weights;
  }

  static Argument to_argument(const LineWeights& weights) {
    Argument::List lines;
    for (const std::vector<double>& line : weights.lines) lines.push_back(Line::to_argument(line));
    return lines.empty() ? Argument{} : Argument{std::move(lines)};
  }

  static Argument::List lines_of(const Argument& given) {
    if (const auto* list = std::get_if<Argument::List>(&given.value)) {
      const auto is_list = [](const Argument& item) {
        return std::holds_alternative<Argument::List>(item.value);
      };
      if (std::ranges::any_of(*list, is_list)) return *list;
    }
    const auto* text = std::get_if<std::string>(&given.value);
    if (text == nullptr) return {given};
    Argument::List lines;
    for (const std::string_view line : split_at(*text, "/")) lines.push_back({std::string(line)});
    return lines;
  }
};

namespace {

const Declaration kSeparable(
    "separable", "Smoothing",
    "Correlates with a list of weights along each axis.\n"
    "Zeros at the ends of a list are left out, so they spread no NaN.",
    &separable, {input("image", "What to filter.")},
    with_common_options<SeparableOptions>(
        {option("weights", &SeparableOptions::weights, "From the lowest index up.").required()}));

}  // namespace

Image separable(const Image& image, const SeparableOptions& options) {
  kSeparable.check(options);
  const Scope scope(kSeparable.name(), image, options.axes);
  const auto lines = scope.by_axis("weights", PerAxis<std::vector<double>>(options.weights.lines));
  Index sizes{};
  for (const Axis axis : scope.axes()) {
    const auto is_finite = [](double weight) { return std::isfinite(weight); };
    sizes[axis] = std::ssize(lines[axis]);
    if (sizes[axis] > 0 && sizes[axis] <= 2 * kLongestRadius + 1 &&
        std::ranges::all_of(lines[axis], is_finite)) {
      continue;
    }
    refuse(kSeparable.name(), "weights",
           sizes[axis] > 16 ? std::to_string(sizes[axis]) + " numbers"
                            : to_text(Converter<PerAxis<double>>::to_argument(lines[axis])),
           "from 1 to 2000001 finite numbers along each axis");
  }
  const Reach reach = scope.placed(sizes, options.origin);
  Weights weights;
  for (const Axis axis : scope.axes()) weights[axis] = centred(lines[axis], reach.before[axis]);
  const Precision types(image.dtype(), options.dtype, true);
  return graph::map(
      correlate_separable(image, std::move(weights), types.work, options.mode, options.cval),
      [&](const expr::Value& sum) { return convert(sum, types.result); });
}

}  // namespace voxmill

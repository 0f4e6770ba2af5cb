// Users' own stencils. docs/stencils.md is the manual.
//
//   const auto heat = voxmill::stencil([](auto u, double dt) {
//     return u(0, 0) + dt * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0));
//   });
//   const Image once = heat(image, 0.2);
//   const Image warm = voxmill::iterate(heat, 100, image, 0.2);
//
// The function runs once for each call, not for each voxel. It receives a `Neighbourhood` for each
// `Image` among the arguments, and the others as they are. It returns a value, a `std::array` or
// `std::vector` of values for the channels of a pixel, or a `std::tuple` of these for several
// images, which then come as a `std::array`.
#pragma once

#include <array>
#include <tuple>
#include <utility>

#include "voxmill/filters/arithmetic.hpp"
#include "voxmill/filters/logic.hpp"
#include "voxmill/filters/maths.hpp"
#include "voxmill/filters/tracing.hpp"

namespace voxmill {

template <class Function>
class StencilFunction {
 public:
  StencilFunction(Function function, StencilOptions options)
      : function_(std::move(function)), options_(std::move(options)) {}

  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    return run(std::nullopt, arguments...);
  }

  /// Applies the stencil, or with `steps` iterates it.
  template <class... Arguments>
  auto run(std::optional<std::int64_t> steps, const Arguments&... arguments) const {
    std::vector<Image> images;
    (collect(images, arguments), ...);
    const auto evaluate = [&](std::span<const Neighbourhood> inputs) {
      // Braces take the neighbourhoods in order.
      return std::apply(function_, std::tuple<decltype(stand_in(arguments, inputs))...>{
                                       stand_in(arguments, inputs)...});
    };
    const TracedStencil traced([&](auto inputs) { return to_pixels(evaluate(inputs)); }, images,
                               options_, steps.has_value());
    return shaped(steps ? traced.iterate(images, *steps) : traced.apply(images),
                  static_cast<decltype(evaluate({}))*>(nullptr));
  }

 private:
  static void collect(std::vector<Image>& images, const Image& image) { images.push_back(image); }
  static void collect(std::vector<Image>& /*images*/, const auto& /*other*/) {}

  static Neighbourhood stand_in(const Image& /*image*/, std::span<const Neighbourhood>& inputs) {
    return std::exchange(inputs, inputs.subspan(1)).front();
  }
  static const auto& stand_in(const auto& other, std::span<const Neighbourhood>& /*inputs*/) {
    return other;
  }

  template <class T>
  static TracedPixel to_pixel(const T& result) {
    if constexpr (std::is_convertible_v<T, Operand>) {
      return Operand(result);
    } else {
      return std::vector<Operand>(result.begin(), result.end());
    }
  }
  static std::vector<TracedPixel> to_pixels(const auto& result) { return {to_pixel(result)}; }
  template <class... T>
  static std::vector<TracedPixel> to_pixels(const std::tuple<T...>& results) {
    return std::apply([](const T&... each) { return std::vector{to_pixel(each)...}; }, results);
  }

  static Image shaped(const std::vector<Image>& images, const void* /*result*/) {
    return images.front();
  }
  template <class... T>
  static auto shaped(const std::vector<Image>& images, const std::tuple<T...>* /*result*/) {
    auto next = images.begin();
    return std::array{(static_cast<void>(sizeof(T)), *next++)...};
  }

  Function function_;
  StencilOptions options_;
};

template <class Function>
StencilFunction<Function> stencil(Function function, StencilOptions options = {}) {
  return {std::move(function), std::move(options)};
}

/// Applies `stencil` again and again. Its results replace the first images among `arguments`, and
/// keep their types; the other arguments stay as they are. The border applies at every step.
template <class Function, class... Arguments>
auto iterate(const StencilFunction<Function>& stencil, std::int64_t steps,
             const Arguments&... arguments) {
  return stencil.run(steps, arguments...);
}

}  // namespace voxmill

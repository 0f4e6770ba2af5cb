// Builds passes over made-up data, and checks every device against the reference.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>

#include "reference.hpp"
#include "voxmill/expr/value.hpp"

namespace voxmill::test {

inline constexpr std::array kBorders{Border::nearest, Border::reflect, Border::mirror, Border::wrap,
                                     Border::constant};
inline constexpr std::array kKeyTypes{PixelType::uint8, PixelType::uint16, PixelType::uint32,
                                      PixelType::uint64};

/// How samples lie in memory.
enum class Layout : std::uint8_t { dense, cropped, reversed, transposed, planar, stepped };
inline constexpr std::array kLayouts{Layout::dense,      Layout::cropped, Layout::reversed,
                                     Layout::transposed, Layout::planar,  Layout::stepped};

/// The element of `choices` for case number `turn`, going round.
template <class Choices>
auto pick(const Choices& choices, std::size_t turn) {
  return choices[turn % choices.size()];
}

Buffer generated(PixelType type, const Shape& shape,
                 const std::function<Bits(const Index&)>& sample, Layout layout = Layout::dense);
/// The same numbers on every run. Integers take all their values; floats lie within 1000 of 0.
Buffer noise(PixelType type, const Shape& shape, Layout layout = Layout::dense);
/// `buffer` repeated along the axes where its length is 1.
Buffer broadcast(Buffer buffer, const Shape& shape);

/// `pattern` over all of `inputs`. For a window filter the store hook copies; the output has a type
/// and a shape but no memory.
Pass make_pass(const pattern::Pattern& pattern, const expr::Program& load,
               const std::vector<Buffer>& inputs);
/// Makes the output the part of the domain that is a step in from the edges, where there is room.
void shrink(Pass& pass);

/// Whether `VOXMILL_EXHAUSTIVE` is set, as `make test-all` does.
bool is_exhaustive();

/// Calls `function` with every device; the CPU comes once for each of its instruction sets. Unless
/// the run is exhaustive, GPUs take only a test's first call and a few of the others.
void each_device(const std::function<void(Device&)>& function);

using Devices = std::function<void(const std::function<void(Device&)>&)>;

/// Runs `pass` on every device that does not refuse it, and compares all bits with the reference.
void expect_exact(const Pass& pass, const Devices& devices = each_device);

}  // namespace voxmill::test

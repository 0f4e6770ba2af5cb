#include "voxmill/graph/build.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "graph/constant_border.hpp"
#include "graph/header.hpp"
#include "graph/node.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::graph {
namespace {

Image make(ImageInfo info, Node::Recipe recipe, Node::State state) {
  return Image(std::make_shared<const Node>(std::move(info), std::move(recipe), std::move(state)));
}

// Links only the inputs that the program reads, so that the others are never computed.
Image apply(ImageInfo info, Apply recipe, std::span<const Image> inputs,
            std::span<const Image> tables = {}) {
  Node::Inputs used;
  for (expr::Instruction& instruction : recipe.program.code) {
    if (instruction.op != expr::Op::input) continue;
    if (instruction.immediate >= inputs.size() ||
        inputs[instruction.immediate].dtype() != instruction.type) {
      throw TypeError(fmt::format("an expression reads input {} as {}, but there is none such",
                                  instruction.immediate, name_of(instruction.type)));
    }
    const std::shared_ptr<const Node>& node = inputs[instruction.immediate].node();
    instruction.immediate = std::ranges::find(used, node) - used.begin();
    if (instruction.immediate == used.size()) used.push_back(node);
  }
  for (const Image& table : tables) used.push_back(table.node());
  recipe.tables = tables.size();
  return make(std::move(info), std::move(recipe), {.inputs = std::move(used)});
}

// A node with the grid of its one input.
Image filter(const Image& image, pattern::Pattern pattern, expr::Program program) {
  ImageInfo info = image.info();
  info.type = program.type();
  info.labels = false;
  return apply(std::move(info), {std::move(pattern), std::move(program), image.info().shape},
               {&image, 1});
}

Image reduce(Apply recipe, const std::vector<Image>& inputs, Axes over, std::int64_t results) {
  const ImageInfo& first = inputs.at(0).info();
  if (sample_count(recipe.domain) == 0) {
    throw ValueError(fmt::format("an image of shape {} is empty, so it has nothing to measure",
                                 to_text(recipe.domain, first.axes)));
  }
  ImageInfo table{.type = PixelType::int64, .axes = {kX}, .name = first.name};
  table.shape[kX] = results;
  for (const Axis axis : {kT, kZ, kC}) {
    if (over.has(axis)) continue;
    table.shape[axis] = recipe.domain[axis];
    table.axes.set(axis, first.axes.has(axis));
  }
  return apply(std::move(table), std::move(recipe), inputs);
}

}  // namespace

Image stored(ImageInfo info, Buffer buffer) {
  return make(std::move(info), {}, {.pixels = std::move(buffer)});
}

Image sourced(ImageInfo info, std::shared_ptr<const Source> source) {
  return make(std::move(info), {}, {.source = std::move(source)});
}

Image viewed(ImageInfo info, const Image& image, const View& view) {
  if (info.header && image.info().header)
    info.header = header_after(image.info(), view, info.shape);
  return make(std::move(info), view, {.inputs = {image.node()}});
}

Image map(ImageInfo info, const std::vector<Image>& inputs, const expr::Value& value) {
  info.type = value.type();
  Apply recipe{pattern::Stencil{}, expr::compile(value), info.shape};
  return apply(std::move(info), std::move(recipe), inputs);
}

Image map(const Image& image, const std::function<expr::Value(const expr::Value&)>& function) {
  return filter(image, pattern::Stencil{}, expr::compile(function(expr::input(0, image.dtype()))));
}

Image stencil(const Image& image, PixelType type, Border border, double cval,
              const std::function<expr::Value(const Neighbours&)>& function) {
  const bool is_constant = border == Border::constant;
  const expr::Value outside = expr::parameter(type, cval);
  const ConstantBorder bordered(image.info().shape);
  const expr::Value value = function([&](const expr::Offset& offset) {
    expr::Value sample = expr::convert(expr::input(0, image.dtype(), offset), type);
    return is_constant ? bordered(sample, offset, outside) : sample;
  });
  return filter(image, pattern::Stencil{is_constant ? Border::nearest : border},
                expr::compile(value));
}

Image lines(const Image& image, pattern::Lines lines) {
  expr::Program load = expr::identity(image.dtype());
  if (image.dtype() != lines.type) {
    load.code.push_back({.op = expr::Op::convert, .type = lines.type});
    load.outputs = {1};
  }
  if (std::ranges::none_of(lines.terms.at(0), &pattern::Window::active)) {
    return filter(image, pattern::Stencil{}, std::move(load));
  }
  return filter(image, std::move(lines), std::move(load));
}

Image rank(const Image& image, const pattern::Rank& rank) {
  return filter(image, rank, expr::identity(rank.type));
}

Image scan(const Image& image) {
  return filter(image, pattern::Scan{}, expr::identity(PixelType::int64));
}

Image operate(ImageInfo info, pattern::SharedOperator pattern, const Shape& domain,
              const std::vector<Image>& inputs, std::span<const expr::Value> values,
              const std::vector<Image>& tables) {
  return apply(std::move(info), {std::move(pattern), expr::compile(values), domain}, inputs,
               tables);
}

Image operate(ImageInfo info, pattern::SharedOperator pattern, const Image& image, PixelType work,
              const std::vector<Image>& tables) {
  const expr::Value value = convert(expr::input(0, image.dtype()), work);
  return operate(std::move(info), std::move(pattern), image.info().shape, {image}, {&value, 1},
                 tables);
}

Image fold(const Shape& shape, const std::vector<Image>& inputs,
           std::span<const expr::Value> values, pattern::Fold fold) {
  const Axes over = fold.over;
  return reduce({std::move(fold), expr::compile(values), shape}, inputs, over, std::ssize(values));
}

Image histogram(const Shape& shape, const std::vector<Image>& inputs, const expr::Value& bin,
                const pattern::Histogram& histogram) {
  return reduce({histogram, expr::compile(bin), shape}, inputs, histogram.over, histogram.bins);
}

}  // namespace voxmill::graph

#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <variant>
#include <vector>

#include "graph/kernel.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {

/// A pattern, and the expression of the node's inputs that feeds it.
struct Apply {
  pattern::Pattern pattern;
  expr::Program program;
  /// The samples at which `program` is evaluated: the result's shape, but for reductions and
  /// some operators.
  Shape domain;
  /// How many of the node's inputs, the last ones, are an operator's tables.
  std::size_t tables = 0;
};

/// One image in the lazy graph. Its recipe is plain data; once its pixels are kept, it lets go of
/// what they were made from.
struct Node {
  using Inputs = std::vector<std::shared_ptr<const Node>>;
  using Reader = std::shared_ptr<const graph::Source>;
  /// `monostate` for a node that was born with its pixels or their source.
  using Recipe = std::variant<std::monostate, graph::View, Apply, KernelOutput>;

  /// The pixels, their source, or the inputs.
  struct State {
    std::optional<Buffer> pixels;
    Reader source;
    Inputs inputs;
  };

  Node(ImageInfo description, Recipe how, State state);
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  State state() const;
  void keep(Buffer pixels) const { replace({.pixels = std::move(pixels)}); }
  void keep(Reader source) const { replace({.source = std::move(source)}); }

  const ImageInfo info;
  const Recipe recipe;

 private:
  void replace(State state) const;

  mutable std::mutex mutex_;
  mutable State state_;
};

}  // namespace voxmill

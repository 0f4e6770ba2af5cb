// A plan: the passes that compute some images, with their programs. It serves any part of them.
#pragma once

#include <optional>
#include <vector>

#include "backends/device.hpp"
#include "runtime/walk.hpp"

namespace voxmill::runtime {

struct LateSource;

/// What puts a box of one image into memory: kept pixels, a read, a view or a pass.
struct Stage {
  Vertex vertex;
  /// With no regions or buffers yet.
  std::optional<Pass> pass;
  /// Earlier stages: a view's input, or the load hook's inputs, the store hook's and last an
  /// operator's tables.
  std::vector<int> inputs;
  std::size_t load_input_count = 0;
  std::size_t table_count = 0;
  /// The last stage that reads this one, or the number of stages for an output.
  int last_reader = 0;
  /// The pattern's, with the operations of its hooks added.
  pattern::Traits traits;
  /// The pattern, if it is an operator.
  pattern::SharedOperator op;
  /// The whole image's domain.
  Shape domain{};
  /// Whether the result is the input's memory: a view, or a pass that would only repeat it.
  bool is_alias = false;
  /// If set, the pass makes its last input itself, and earlier stages do not.
  std::shared_ptr<const LateSource> late;

  /// How many of `inputs` come from earlier stages.
  std::size_t given_count() const { return inputs.size() - (late ? 1 : 0); }
  bool is_table(std::size_t input) const { return input + table_count >= inputs.size(); }
  const Shape& shape() const { return vertex.info().shape; }
};

struct Plan {
  std::vector<Stage> stages;
  std::vector<int> outputs;
};

Plan make_plan(Walk graph, const Device& device);

/// A stage for each vertex, under the same number and without passes: enough to find regions.
Plan make_outline(const Walk& graph);

}  // namespace voxmill::runtime

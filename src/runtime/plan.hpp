// A plan: the passes that compute some images, with their programs and regions.
#pragma once

#include <optional>
#include <vector>

#include "backends/device.hpp"
#include "runtime/walk.hpp"

namespace voxmill::runtime {

/// What puts a box of one image into memory: kept pixels, a read, a view or a pass.
struct Stage {
  Vertex vertex;
  /// With no buffers yet.
  std::optional<Pass> pass;
  /// Earlier stages: a view's input, or the load hook's inputs and then the store hook's.
  std::vector<int> inputs;
  std::size_t load_input_count = 0;
  /// What later stages need of the image; nothing if it is not needed at all.
  std::optional<Box> box;
  /// The last stage that reads this one, or the number of stages for an output.
  int last_reader = 0;

  const Shape& shape() const { return vertex.info().shape; }
  /// Whether the pass needs a whole image for any of its result.
  bool is_global() const { return pass && is_reduction(pass->pattern); }
};

struct Plan {
  std::vector<Stage> stages;
  std::vector<int> outputs;
};

Plan make_plan(Walk graph, const Device& device);

}  // namespace voxmill::runtime

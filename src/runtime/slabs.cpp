#include "runtime/slabs.hpp"

#include <algorithm>
#include <utility>

#include "voxmill/graph/operators/project.hpp"

namespace voxmill::runtime {
namespace {

const pattern::Project* projection_of(const Vertex& vertex) {
  const Apply* apply = vertex.apply();
  if (apply == nullptr) return nullptr;
  return dynamic_cast<const pattern::Project*>(pattern::operator_of(apply->pattern));
}

}  // namespace

std::optional<Axis> slab_axis(const Vertex& vertex) {
  const pattern::Project* project = projection_of(vertex);
  if (project == nullptr || project->axis >= kX || vertex.apply()->tables > 0 ||
      project->begin > 0 || project->end != project->block ||
      project->end != vertex.apply()->domain[project->axis]) {
    return std::nullopt;
  }
  return project->axis;
}

bool cuts_files_up(const Plan& outline, Axis axis, const Shape& region, const Shape& tile) {
  const auto reads = [](const Stage& stage) { return stage.vertex.source != nullptr; };
  return std::ranges::any_of(outline.stages, reads) &&
         !std::equal(tile.begin() + axis, tile.end(), region.begin() + axis);
}

Slabs::Slabs(const Plan& outline, const Regions& regions, int first, std::int64_t thickness)
    : outline_(outline),
      length_(projection_of(outline.stages[first].vertex)->end),
      thickness_(thickness) {
  const Stage& model = outline.stages[first];
  for (int number = first; number < std::ssize(regions); ++number) {
    const Stage& stage = outline.stages[number];
    if (slab_axis(stage.vertex) == slab_axis(model.vertex) && stage.inputs == model.inputs &&
        regions[number].box == regions[first].box) {
      numbers_.push_back(number);
    }
  }
}

std::vector<Image>& Slabs::next() {
  const std::vector<Image> earlier = std::exchange(totals_, {});
  const std::int64_t begin = std::exchange(done_, std::min(done_ + thickness_, length_));
  for (std::size_t k = 0; k < numbers_.size(); ++k) {
    const Stage& stage = outline_.stages[numbers_[k]];
    auto slab = std::make_shared<pattern::Project>(*projection_of(stage.vertex));
    slab->begin = begin;
    slab->end = done_;
    Apply apply = *stage.vertex.apply();
    apply.pattern = std::move(slab);
    Node::Inputs inputs;
    for (const int input : stage.inputs) inputs.push_back(outline_.stages[input].vertex.node);
    if (begin > 0) {
      inputs.push_back(earlier[k].node());
      apply.tables = 1;
    }
    totals_.emplace_back(std::make_shared<const Node>(stage.vertex.info(), std::move(apply),
                                                      Node::State{.inputs = std::move(inputs)}));
  }
  return totals_;
}

Substitutes Slabs::results() const {
  Substitutes results;
  for (std::size_t k = 0; k < numbers_.size(); ++k)
    results[outline_.stages[numbers_[k]].vertex.node] = totals_[k].node();
  return results;
}

}  // namespace voxmill::runtime

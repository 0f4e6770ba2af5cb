#include "runtime/blocks.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/copy.hpp"

namespace voxmill::runtime {
namespace {

// The instructions that one output needs.
expr::Program only(const expr::Program& program, std::size_t output) {
  const std::int32_t last = program.outputs[output];
  std::vector<bool> is_used(last + 1);
  is_used[last] = true;
  for (std::int32_t at = last; at >= 0; --at) {
    for (int k = 0; k < operand_count(program.code[at].op) && is_used[at]; ++k)
      is_used[program.code[at].operands[k]] = true;
  }
  expr::Program part;
  std::vector<std::int32_t> positions(last + 1);
  for (std::int32_t at = 0; at <= last; ++at) {
    if (!is_used[at]) continue;
    positions[at] = static_cast<std::int32_t>(part.code.size());
    expr::Instruction& step = part.code.emplace_back(program.code[at]);
    for (int k = 0; k < operand_count(step.op); ++k) step.operands[k] = positions[step.operands[k]];
  }
  part.outputs = {positions[last]};
  return part;
}

// It links only the inputs that this output reads, so that the others can still fuse.
Image loaded_by(const Node& node, const Node::Inputs& inputs, std::size_t output) {
  const auto& apply = std::get<Apply>(node.recipe);
  expr::Program program = only(apply.program, output);
  Node::Inputs used;
  for (expr::Instruction& instruction : program.code) {
    if (instruction.op != expr::Op::input) continue;
    const std::shared_ptr<const Node>& input = inputs[instruction.immediate];
    instruction.immediate = std::ranges::find(used, input) - used.begin();
    if (instruction.immediate == used.size()) used.push_back(input);
  }
  ImageInfo info = node.info;
  info.type = program.type();
  return Image(std::make_shared<const Node>(
      std::move(info), Apply{pattern::Stencil{}, std::move(program), apply.domain},
      Node::State{.inputs = std::move(used)}));
}

void clear(const Buffer& room) {
  Buffer zeros = array_of<std::int64_t>({0});
  std::tie(zeros.type, zeros.shape, zeros.strides) = std::tuple(room.type, room.shape, Index{});
  copy_samples_serially(zeros, room);
}

}  // namespace

const pattern::Global* global_of(const Vertex& vertex) {
  const Apply* apply = vertex.apply();
  return apply != nullptr ? dynamic_cast<const pattern::Global*>(operator_of(apply->pattern))
                          : nullptr;
}

bool is_iterative(const Vertex& vertex) {
  return dynamic_cast<const pattern::Iterative*>(global_of(vertex)) != nullptr;
}

std::vector<Image> loaded_by(const Node& node, const Node::Inputs& inputs) {
  std::vector<Image> images;
  while (images.size() < std::get<Apply>(node.recipe).program.outputs.size())
    images.push_back(loaded_by(node, inputs, images.size()));
  return images;
}

Shape block_within(const Shape& frame, std::int64_t samples) {
  Shape block = frame;
  // Long rows are faster, and have fewer places in the raster order to keep count of.
  const auto length = [&](Axis axis) { return axis == kX ? block[axis] : 8 * (block[axis] - 1); };
  while (sample_count(block) > std::max<std::int64_t>(samples, 1)) {
    std::int64_t& side = block[std::ranges::max(kAllAxes, {}, length)];
    side = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(side - 1));
  }
  return block;
}

Blocks::Blocks(const Node& node, const Box& domain, const Shape& block)
    : pattern_(std::get<pattern::SharedOperator>(std::get<Apply>(node.recipe).pattern)),
      type_(node.info.type),
      frames_(domain, dynamic_cast<const pattern::Global&>(*pattern_).frame_shape()),
      grid_({{}, frames_[0].shape}, block) {}

Box Blocks::operator[](std::int64_t block) const {
  Box box = grid_[block % in_a_frame()];
  const Index origin = frames_[block / in_a_frame()].start;
  for (const Axis axis : kAllAxes) box.start[axis] += origin[axis];
  return box;
}

std::vector<std::int64_t> Blocks::meeting(const Box& box) const {
  std::vector<std::int64_t> blocks;
  for (const std::int64_t frame : parts_meeting(frames_, box)) {
    for (const std::int64_t own : parts_meeting(grid_, relative(box, frames_[frame].start)))
      blocks.push_back(frame * in_a_frame() + own);
  }
  return blocks;
}

Buffer Blocks::read(const Box& box, const Serve& serve) const {
  Buffer pixels = allocate_host(type_, box.shape);
  if (overlap(box, domain()) != box) std::memset(pixels.address(), 0, pixels.bytes());
  const std::vector<std::int64_t> blocks = meeting(box);
  in_parallel(std::ssize(blocks), [&](std::int64_t k) {
    const Box whole = (*this)[blocks[k]];
    const Box part = overlap(box, whole);
    const Buffer room = pixels.crop(relative(part, box.start));
    if (!serve(blocks[k], relative(part, whole.start).start, room)) clear(room);
  });
  return pixels;
}

Seams::Seams(const Node& node, const Box& domain, const Shape& block)
    : Blocks(node, domain, block), steps_(MakeBlockwise::call(*pattern_, type_, grid_)) {}

std::vector<std::int64_t> Seams::near(std::int64_t block) const {
  const std::int64_t own = block % in_a_frame();
  std::vector<std::int64_t> blocks = earlier_neighbours(grid_, own);
  for (std::int64_t& other : blocks) other += block - own;
  blocks.push_back(block);
  return blocks;
}

Arrays Seams::digest(std::int64_t block, const Buffer& samples) const {
  return steps_->digest(block % in_a_frame(), samples);
}

Arrays Seams::summarise(std::int64_t block, const Blockwise::Fetch& digests) const {
  const std::int64_t own = block % in_a_frame();
  return steps_->summarise(own, [&](std::int64_t other) { return digests(block - own + other); });
}

std::vector<Arrays> Seams::merge(std::vector<Arrays> summaries) const {
  return steps_->merge(std::move(summaries));
}

void Seams::serve(std::int64_t block, const Arrays& digest, const Arrays& patch, const Index& start,
                  const Buffer& room) const {
  steps_->serve(block % in_a_frame(), digest, patch, start, room);
}

}  // namespace voxmill::runtime

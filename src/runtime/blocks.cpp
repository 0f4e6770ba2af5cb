#include "runtime/blocks.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/copy.hpp"
#include "core/job.hpp"

namespace voxmill::runtime {
namespace {

using Word = std::int64_t;
constexpr std::int64_t kWord = sizeof(Word);

// Each array in whole words, after its length.
Buffer packed(const Arrays& arrays) {
  std::int64_t words = 0;
  for (const Buffer& array : arrays) words += 1 + divide_up(array.bytes(), kWord);
  Buffer all = array_for<Word>(words);
  Word* to = all.data<Word>();
  for (const Buffer& array : arrays) {
    const std::int64_t length = divide_up(array.bytes(), kWord);
    to[length] = 0;
    to[0] = array.bytes();
    if (length > 0) std::memcpy(to + 1, array.address(), array.bytes());
    to += 1 + length;
  }
  return all;
}

Arrays unpacked(const Buffer& all) {
  Arrays arrays;
  for (std::int64_t word = 0; word * kWord < all.bytes();) {
    const std::int64_t bytes = all.data<Word>()[word++];
    arrays.push_back(all.crop({{0, 0, 0, word * kWord, 0}, {1, 1, 1, bytes, 1}}));
    word += divide_up(bytes, kWord);
  }
  return arrays;
}

}  // namespace

const pattern::Global* global_of(const Vertex& vertex) {
  const Apply* apply = vertex.apply();
  return apply != nullptr ? dynamic_cast<const pattern::Global*>(operator_of(apply->pattern))
                          : nullptr;
}

Image loaded_by(const Node& node, Node::Inputs inputs) {
  const auto& apply = std::get<Apply>(node.recipe);
  ImageInfo info = node.info;
  info.type = apply.program.type();
  return Image(std::make_shared<const Node>(std::move(info),
                                            Apply{pattern::Stencil{}, apply.program, apply.domain},
                                            Node::State{.inputs = std::move(inputs)}));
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
      grid_({{}, frames_[0].shape}, block),
      steps_(MakeBlockwise::call(*pattern_, type_, grid_)) {}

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

std::vector<std::int64_t> Blocks::near(std::int64_t block) const {
  const std::int64_t own = block % in_a_frame();
  std::vector<std::int64_t> blocks = earlier_neighbours(grid_, own);
  for (std::int64_t& other : blocks) other += block - own;
  blocks.push_back(block);
  return blocks;
}

Buffer Blocks::digest(std::int64_t block, const Buffer& samples) const {
  return packed(steps_->digest(block % in_a_frame(), samples));
}

Buffer Blocks::summarise(std::int64_t block, const Fetch& digests) const {
  const std::int64_t own = block % in_a_frame();
  return packed(steps_->summarise(
      own, [&](std::int64_t other) { return unpacked(digests(block - own + other).value()); }));
}

std::vector<Buffer> Blocks::merge(std::vector<Buffer> summaries) const {
  std::vector<Arrays> all(summaries.size());
  for (std::size_t k = 0; k < all.size(); ++k) all[k] = unpacked(std::exchange(summaries[k], {}));
  all = steps_->merge(std::move(all));
  for (std::size_t k = 0; k < all.size(); ++k) summaries[k] = packed(std::exchange(all[k], {}));
  return summaries;
}

Buffer Blocks::read(const Box& box, const Fetch& digests, const Fetch& patches) const {
  Buffer pixels = allocate_host(type_, box.shape);
  if (overlap(box, domain()) != box) std::memset(pixels.address(), 0, pixels.bytes());
  const std::vector<std::int64_t> blocks = meeting(box);
  in_parallel(std::ssize(blocks), [&](std::int64_t k) {
    const std::int64_t block = blocks[k];
    const Box part = overlap(box, (*this)[block]);
    const Buffer room = pixels.crop(relative(part, box.start));
    if (const std::optional<Buffer> digest = digests(block)) {
      return steps_->serve(block % in_a_frame(), unpacked(*digest),
                           unpacked(patches(block).value()),
                           relative(part, (*this)[block].start).start, room);
    }
    Buffer zeros = array_of<Word>({0});
    std::tie(zeros.type, zeros.shape, zeros.strides) = std::tuple(type_, part.shape, Index{});
    copy_samples_serially(zeros, room);
  });
  return pixels;
}

}  // namespace voxmill::runtime

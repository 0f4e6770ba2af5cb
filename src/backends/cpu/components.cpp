// Connected components. A frame is cut into blocks for the threads, as it is under a budget.
#include <deque>

#include "backends/cpu/passes.hpp"
#include "backends/cpu/seams.hpp"
#include "core/job.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Components;

constexpr std::int64_t kLargestBlock = 1 << 24;
constexpr std::int64_t kLongestRow = 1 << 16;

Shape block_for(const Shape& frame, std::int64_t parts) {
  Shape shape = frame;
  shape[kX] = std::min(shape[kX], kLongestRow);
  const std::int64_t samples = sample_count(frame);
  parts *= divide_up(samples, parts * kLargestBlock);
  // The parts of a thin stack go through all of its planes, so that their seams are short.
  const Axis axis = std::max({kT, kZ, kY}, [&](Axis a, Axis b) { return frame[a] < frame[b]; });
  for (const Axis cut : {kT, kZ, axis}) {
    if (frame[cut] < 4 * parts && cut != axis) continue;
    shape[cut] = divide_up(frame[cut], parts);
    break;
  }
  while (sample_count(shape) > kLargestBlock) {
    std::int64_t& side = *std::ranges::max_element(shape);
    side = divide_up(side, 2);
  }
  return shape;
}

/// `threads` share the frame, whose channel `routine` loads.
void label_frame(const Components& components, const Pass& pass, const Routine& routine,
                 const Box& frame, std::int64_t threads) {
  const Grid blocks({{}, frame.shape}, block_for(frame.shape, threads));
  const auto each_block = [&](const std::function<void(std::int64_t)>& work) {
    share(blocks.count(), threads, [&](Tasks& tasks) {
      while (const auto task = tasks.next()) work(*task);
    });
  };
  const auto in_domain = [&](std::int64_t block) {
    Box box = blocks[block];
    for (const Axis axis : kAllAxes) box.start[axis] += frame.start[axis];
    return box;
  };
  const Seams seams(components, pass.output.type, blocks, is_streamed(pass.output));
  std::vector<Arrays> digests(blocks.count());
  std::vector<Arrays> summaries(blocks.count());
  each_block([&](std::int64_t block) {
    Interpreter load(routine);
    digests[block] = Pieces(components, blocks[block], load, in_domain(block).start).arrays();
  });
  each_block([&](std::int64_t block) {
    summaries[block] = seams.summarise(block, [&](std::int64_t other) { return digests[other]; });
  });
  const std::vector<Arrays> patches = seams.merge(std::move(summaries));
  each_block([&](std::int64_t block) {
    const Box part = overlap(in_domain(block), {pass.offset, pass.output.shape});
    if (sample_count(part.shape) == 0) return;
    seams.serve(block, digests[block], patches[block], relative(part, in_domain(block).start).start,
                pass.output.crop(relative(part, pass.offset)));
  });
}

void run(const Components& components, const Pass& pass) {
  std::deque<Routine> routines;
  for (std::int64_t c = 0; c < pass.domain.shape[kC]; ++c) {
    Box channel{{0, 0, 0, 0, c}, pass.domain.shape};
    channel.shape[kC] = 1;
    Hook load = pass.load;
    for (Buffer& input : load.inputs) input = input.crop(channel);
    for (const Axis axis : kAllAxes) channel.start[axis] += pass.domain.start[axis];
    routines.emplace_back(load, RoutineOptions{.domain = channel});
  }
  const Grid frames({{}, pass.domain.shape}, components.frame);
  const std::int64_t threads = threads_for(sample_count(pass.domain.shape));
  const bool is_shared = frames.count() < 4 * threads && frames.count() % threads != 0;
  share(frames.count(), is_shared ? 1 : threads, [&](Tasks& tasks) {
    while (const auto task = tasks.next()) {
      const Box frame = frames[*task];
      label_frame(components, pass, routines[frame.start[kC]], frame,
                  is_shared ? threads_for(sample_count(frame.shape)) : 1);
    }
  });
}

std::unique_ptr<Blockwise> in_blocks(const Components& components, PixelType result,
                                     const Grid& blocks) {
  return std::make_unique<Seams>(components, result, blocks);
}

const Runs<Components> kRuns(&run);
const MakeBlockwise::Case<Components> kInBlocks(&in_blocks);

}  // namespace
}  // namespace voxmill::cpu

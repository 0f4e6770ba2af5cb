#include "backends/cpu/pieces.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {

using std::uint32_t;
using std::uint64_t;

Pieces::Pieces(const pattern::Components& components, const Box& block, Interpreter& load,
               const Index& origin)
    : shape_(block.shape), arrays_(kEnd) {
  const std::int64_t row_count = sample_count(shape_) / shape_[kX];
  const std::int64_t words = row_count * divide_up(shape_[kX], 64);
  arrays_[kMembers] = array_for<uint64_t>(words);
  arrays_[kStarts] = array_for<uint64_t>(words);
  arrays_[kFirsts] = array_for<uint32_t>(row_count + 1);
  const Buffer counted = components.has_marks() ? array_for<uint64_t>(words) : arrays_[kMembers];
  const std::vector<uint64_t> run_keys = pack(components, load, origin, counted.data<uint64_t>());

  arrays_[kPieces] = array_for<uint32_t>(items<uint32_t>(kFirsts).back());
  const std::span pieces = items<uint32_t>(kPieces);
  link_rows(rows(), links_of(components), run_keys.empty() ? nullptr : run_keys.data(),
            pieces.data());
  number(block, components.frame);

  if (!run_keys.empty()) {
    arrays_[kKeys] = array_for<uint64_t>(count());
    const std::span piece_keys = items<uint64_t>(kKeys);
    for (std::size_t run = 0; run < pieces.size(); ++run) piece_keys[pieces[run]] = run_keys[run];
  }
  if (components.answer == pattern::Components::Answer::number) return;
  arrays_[kWeights] = array_for<uint32_t>(count());
  std::ranges::fill(items<uint32_t>(kWeights), 0);
  weigh_rows(rows(), counted.data<uint64_t>(), pieces.data(), items<uint32_t>(kWeights).data());
}

BitRows Pieces::rows() const {
  return {shape_, divide_up(shape_[kX], 64), items<uint64_t>(kMembers).data(),
          items<uint64_t>(kStarts).data(), items<uint32_t>(kFirsts).data()};
}

std::vector<uint64_t> Pieces::pack(const pattern::Components& components, Interpreter& load,
                                   const Index& origin, uint64_t* marks) {
  const BitRows bits = rows();
  const std::int64_t size = size_of(components.type);
  const bool joins = has_runs(components);
  const Scratch scratch(kCacheLine + bits.words * 64 * size);
  std::byte* const values = scratch.data() + kCacheLine;
  std::vector<uint64_t> run_keys;
  std::int64_t row = 0;
  bits.firsts[0] = 0;
  each_row({origin, shape_}, [&](const Row& position) {
    load.write(position, {origin[kX], shape_[kX]}, values, Target::padded);
    pack_row(components, joins, values, bits, row, marks + row * bits.words);
    for (std::int64_t w = 0; w < bits.words && size > 1; ++w) {
      for (uint64_t starts = bits.starts[row * bits.words + w]; starts != 0; starts &= starts - 1) {
        const std::int64_t x = 64 * w + std::countr_zero(starts);
        const uint64_t value = size == 4 ? reinterpret_cast<const uint32_t*>(values)[x]
                                         : reinterpret_cast<const uint64_t*>(values)[x];
        run_keys.push_back(components.has_marks() ? value >> 1 : value);
      }
    }
    ++row;
  });
  return run_keys;
}

void Pieces::number(const Box& block, const Shape& frame) {
  const BitRows bits = rows();
  uint32_t* const runs = items<uint32_t>(kPieces).data();
  const Grid parts = stretches(block, frame);
  const Index strides = dense_strides(frame);
  const std::int64_t part_rows = bits.count() / parts.count();
  std::vector<Group> found;
  uint32_t count = 0;
  for (std::int64_t part = 0; part < parts.count(); ++part) {
    const uint32_t before = count;
    const uint32_t end = bits.firsts[(part + 1) * part_rows];
    for (uint32_t run = bits.firsts[part * part_rows]; run < end; ++run) {
      const uint32_t parent = std::exchange(runs[run], count);
      runs[run] = runs[parent];
      count += parent == run ? 1 : 0;
    }
    if (count == before) continue;
    const Index start = parts[part].start;
    found.push_back(
        {std::inner_product(start.begin(), start.end(), strides.begin(), std::int64_t{}), count});
  }
  arrays_[kGroups] = array_of(found);
}

void Pieces::paint(const Index& start, const Buffer& output, const uint32_t* values,
                   uint32_t outside, bool streamed) const {
  const BitRows bits = rows();
  const std::int64_t size = size_of(output.type);
  const std::int64_t width = output.shape[kX];
  const std::int64_t first = start[kX] / 64;
  const std::int64_t end = divide_up(start[kX] + width, 64);
  const Paint how{items<uint32_t>(kPieces).data(), values, outside, static_cast<int>(size)};
  const Scratch scratch((end - first) * 64 * 8 + kCacheLine);
  auto* const spare = reinterpret_cast<uint32_t*>(scratch.data() + (end - first) * 64 * 4);
  const std::byte* const painted = scratch.data() + start[kX] % 64 * size;
  std::byte* const origin = output.address();
  each_row({{}, output.shape}, [&](const Row& at) {
    std::int64_t row = 0;
    std::byte* to = origin;
    for (const Axis axis : {kT, kZ, kY}) {
      row = row * shape_[axis] + start[axis] + at[axis];
      to += at[axis] * output.strides[axis] * size;
    }
    paint_row(bits, row, first, end, how, spare, scratch.data());
    if (streamed && output.strides[kX] == 1) return stream_copy(to, painted, width * size);
    copy_strided(painted, size, to, output.strides[kX] * size, width, size);
  });
}

}  // namespace voxmill::cpu

// Per-label reductions. Each thread has a table of its own, and a task is some rows of one channel.
#include "backends/cpu/simd/per_label.hpp"

#include <algorithm>
#include <mutex>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {
namespace {

using label_rows::Listing;

constexpr std::int64_t kTaskSamples = 1 << 18;
constexpr std::int64_t kRowsAhead = 2;

Buffer one_channel(const Buffer& buffer, std::int64_t channel) {
  Box part{{0, 0, 0, 0, channel}, buffer.shape};
  part.shape[kC] = 1;
  return buffer.crop(part);
}

Routine routine_for(const Pass& pass, std::int64_t channel) {
  Hook load = pass.load;
  for (Buffer& input : load.inputs) input = one_channel(input, channel);
  Box domain = pass.domain;
  domain.start[kC] += channel;
  domain.shape[kC] = 1;
  return {load, {.domain = domain}};
}

/// The bytes from a row of the values to the next, if they are read in place.
std::int64_t pitch_of_values(const Listing& listing, const Hook& load) {
  if (!listing.has_values()) return 0;
  const expr::Instruction& values = load.program.code[load.program.outputs[1]];
  if (values.op != expr::Op::input || load.inputs[values.immediate].strides[kX] != 1) return 0;
  return load.inputs[values.immediate].strides[kY] * size_of(values.type);
}

/// Reads the rows of one channel of the labels that exits lead to.
class Surroundings {
 public:
  Surroundings(const Listing& listing, const Table& labels, std::int64_t channel,
               std::int64_t block)
      : box_{labels.start, labels.buffer.shape},
        source_(one_channel(labels.buffer, listing.table_shape[kC] > 1 ? channel : 0), {},
                Border::nearest),
        size_(size_of(listing.label_type)),
        pitch_(pitch_for((block + 2 * kGroup) * size_)),
        ahead_(kRowsAhead * labels.buffer.strides[kY] * size_),
        spare_(allocate_host(PixelType::uint8, {1, 3, 3, pitch_, 1})) {
    is_needed_[1][1] = true;
    for (const expr::Offset& step : listing.exits) is_needed_[step[kZ] + 1][step[kY] + 1] = true;
  }

  void read(Stretch& stretch, std::int64_t count) const {
    Index at = stretch.start;
    for (const Axis axis : kAllAxes) at[axis] -= box_.start[axis];
    stretch.labels_ahead = ahead_;
    const std::int64_t first = std::max<std::int64_t>(at[kX] - 1, 0);
    const Run run{first, std::min(at[kX] + count + 1, box_.shape[kX]) - first};
    for (std::int64_t z = 0; z < 3; ++z) {
      for (std::int64_t y = 0; y < 3; ++y) {
        const Row row{box_.shape[kT] > 1 ? at[kT] : 0, at[kZ] + z - 1, at[kY] + y - 1};
        const bool is_read = is_needed_[z][y] && std::min(row[kZ], row[kY]) >= 0 &&
                             row[kZ] < box_.shape[kZ] && row[kY] < box_.shape[kY];
        stretch.around[z][y] = is_read ? source_.read(row, run, spare_.address({0, z, y, 0, 0})) +
                                             (at[kX] - first) * size_
                                       : nullptr;
      }
    }
  }

 private:
  Box box_;
  Source source_;
  std::int64_t size_;
  std::int64_t pitch_;
  std::int64_t ahead_;
  Buffer spare_;
  std::array<std::array<bool, 3>, 3> is_needed_{};
};

void add_tile(const Listing& listing, const Pass& pass, const Box& tile, std::int64_t channel,
              const label_rows::Fields& fields, LabelTable& table) {
  const PerLabelKernels kernels = find_per_label(listing);
  const Routine routine = routine_for(pass, channel);
  const Index& origin = routine.domain.start;
  const Index strides = listing.frame_strides();
  const int kind = label_rows::kind_of(listing.label_type);
  Interpreter interpreter(routine);
  std::optional<Surroundings> surroundings;
  if (!listing.exits.empty()) surroundings.emplace(listing, pass.tables[0], channel, routine.block);
  const Buffer room = allocate_host(PixelType::uint8, {1, 1, routine.block, sizeof(Patch), 1});
  auto* const patches = room.data<Patch>();
  Stretch stretch{listing, fields, table, kernels.add_exits,
                  kRowsAhead * pitch_of_values(listing, pass.load)};
  each_row(tile, [&](const Row& row) {
    for (const Axis axis : {kT, kZ, kY}) stretch.start[axis] = origin[axis] + row[axis];
    stretch.tag = label_rows::tag_of(stretch.start[kT] * strides[kT] +
                                         stretch.start[kZ] * strides[kZ] + origin[kC] * strides[kC],
                                     listing.frames.has(kC) ? 0 : origin[kC], 0);
    for (std::int64_t x = tile.start[kX]; x < tile.end(kX); x += routine.block) {
      const std::int64_t count = std::min(routine.block, tile.end(kX) - x);
      interpreter.evaluate(row, {x, count});
      const std::int64_t found = kernels.find(interpreter.output(0), count, kind, patches);
      if (found == 0) continue;
      stretch.start[kX] = origin[kX] + x;
      if (listing.has_values()) stretch.values = interpreter.output(1);
      if (surroundings) surroundings->read(stretch, count);
      kernels.add(stretch, {patches, patches + found});
    }
  });
}

void run_per_label(const Listing& listing, const Pass& pass) {
  const label_rows::Fields fields(listing);
  const std::int64_t channels = pass.domain.shape[kC];
  const std::int64_t threads = threads_for(sample_count(pass.domain.shape), 2);
  const Tiling tiling(
      {{}, pass.domain.shape},
      leading_voxels(pass.domain.shape, kTaskSamples * std::min<std::int64_t>(channels, 4)), {},
      threads);
  std::mutex mutex;
  share(tiling.count() * channels, threads, [&](Tasks& tasks) {
    LabelTable table(fields);
    while (const auto task = tasks.next())
      add_tile(listing, pass, tiling[*task / channels], *task % channels, fields, table);
    const std::lock_guard lock(mutex);
    listing.rows.push_back(table.rows());
  });
}

const Runs<Listing> kRuns(&run_per_label);

}  // namespace
}  // namespace voxmill::cpu

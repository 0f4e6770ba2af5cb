#include "backends/cpu/simd/nearest.hpp"

#include <cstring>

#include "backends/cpu/hooks.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/shared/parabolas.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Gap;
using pattern::Parabolas;

constexpr std::int64_t kTaskSamples = 1 << 16;
/// Of each of a bundle's costs, tags and results, which the second cache should hold together.
constexpr std::int64_t kBundleBytes = 512 << 10;

void run_gap(const Gap& gap, const Pass& pass) {
  const Routine load(pass.load, {.domain = pass.domain});
  const GapKernel kernel = find_gap(load.program.type(), pass.output.type);
  const std::int64_t length = pass.domain.shape[kX];
  const std::int64_t channels = pass.domain.shape[kC];
  const std::int64_t key_size = size_of(load.program.type());
  const std::int64_t size = size_of(pass.output.type);
  const OutputMap output(pass);
  const Box all{pass.offset, pass.output.shape};
  const Tiling tiling(
      all, leading_voxels(all.shape, std::max(kTaskSamples, all.shape[kX] * channels)), {}, 1);

  share(tiling.count(), threads_for(sample_count(pass.domain.shape), 2), [&](Tasks& tasks) {
    Interpreter interpreter(load);
    const Scratch loaded(kCacheLine + (length * channels + 2 * kGroup) * key_size);
    const Scratch channel(channels == 1 ? 0 : kCacheLine + (length + kGroup) * key_size);
    const Scratch results(length * size + kCacheLine);
    std::byte* const pixels = loaded.data() + kCacheLine;
    std::byte* const keys = channels == 1 ? pixels : channel.data() + kCacheLine;
    const std::byte* const wanted = results.data() + all.start[kX] * size;
    const auto take = [&](const Row& row) {
      interpreter.write(row, {0, length * channels}, pixels, Target::padded);
      std::byte* const to = output.address(row, run_of(all));
      for (std::int64_t c = 0; c < channels; ++c) {
        if (channels > 1)
          copy_strided(pixels + c * key_size, channels * key_size, keys, key_size, length,
                       key_size);
        kernel(gap, keys, length, results.data());
        if (channels == 1 && is_streamed(pass.output)) {
          stream_copy(to, wanted, all.shape[kX] * size);
        } else {
          copy_strided(wanted, size, to + c * size, channels * size, all.shape[kX], size);
        }
      }
    };
    while (const auto task = tasks.next()) each_row(tiling[*task], take);
  });
}

/// Takes whole lines, a bundle at a time.
class Bundler {
 public:
  Bundler(const Parabolas& parabolas, const Pass& pass, const Routines& routines, const Shape& tile)
      : parabolas_(parabolas),
        pass_(pass),
        kernel_(find_parabolas(parabolas.answer, routines.load.program.type())),
        block_(routines.load.block),
        length_(pass.domain.shape[parabolas.axis]),
        size_(size_of(routines.load.program.type())),
        pitch_(pitch_of(sample_count(tile) * size_)),
        loader_(routines.load),
        storer_(routines.store),
        output_(pass),
        costs_(bundle_bytes()),
        tags_(has_tags() ? bundle_bytes() : 0),
        results_(bundle_bytes()),
        anchors_(divide_up(length_, kStripLength) * 8) {}

  /// `lines` is a part of one row.
  void run(const Box& lines) {
    const Axis axis = parabolas_.axis;
    const Run run = run_of(lines);
    Row row{lines.start[kT], lines.start[kZ], lines.start[kY]};
    load(row, run);
    kernel_(parabolas_,
            {costs_.data(), (has_tags() ? tags_ : costs_).data(), results_.data(), pitch_, length_,
             run.count, reinterpret_cast<std::int32_t*>(anchors_.data())});

    const Index& offset = pass_.offset;
    const Run stored{run.first - offset[kX] * lines.shape[kC], run.count};
    const Target target = is_streamed(pass_.output) ? Target::streamed : Target::exact;
    Row inner{row[kT] - offset[kT], row[kZ] - offset[kZ], row[kY] - offset[kY]};
    for (; inner[axis] < pass_.output.shape[axis]; ++inner[axis], ++row[axis]) {
      std::byte* const results = results_.data() + row[axis] * pitch_;
      storer_.write(inner, stored, output_.address(row, run), target, {&results, 1});
    }
  }

 private:
  /// The rows of a few lines lie close, as those may be very long.
  static std::int64_t pitch_of(std::int64_t bytes) {
    return bytes < kChunk ? bytes : pitch_for(bytes);
  }
  bool has_tags() const { return parabolas_.answer != Parabolas::Answer::cost; }
  std::int64_t bundle_bytes() const { return length_ * pitch_ + kGroup * size_ + kChunk; }

  void load(Row row, Run run) {
    for (std::int64_t& at = row[parabolas_.axis] = 0; at < length_; ++at) {
      if (!has_tags()) loader_.write(row, run, costs_.data() + at * pitch_, Target::padded);
      for (std::int64_t done = 0; has_tags() && done < run.count; done += block_) {
        const std::int64_t count = std::min(block_, run.count - done);
        loader_.evaluate(row, {run.first + done, count});
        const std::int64_t place = at * pitch_ + done * size_;
        padded_copy(costs_.data() + place, loader_.output(0), count * size_);
        padded_copy(tags_.data() + place, loader_.output(1), count * size_);
      }
    }
  }

  const Parabolas& parabolas_;
  const Pass& pass_;
  ParabolasKernel kernel_;
  std::int64_t block_;
  std::int64_t length_;
  std::int64_t size_;
  std::int64_t pitch_;
  Interpreter loader_;
  Interpreter storer_;
  OutputMap output_;
  Scratch costs_;
  Scratch tags_;
  Scratch results_;
  Scratch anchors_;
};

void run_parabolas(const Parabolas& parabolas, const Pass& pass) {
  const Routines routines(pass, 1);
  Box lines{pass.offset, pass.output.shape};
  lines.shape[parabolas.axis] = 1;
  const std::int64_t line_bytes =
      pass.domain.shape[parabolas.axis] * size_of(pass.load.program.type());
  Shape largest = kOneSample;
  largest[kX] = divide_up(std::max(kBundleBytes / line_bytes, kGroup), lines.shape[kC]);
  const std::int64_t threads = threads_for(sample_count(pass.domain.shape), 8);
  const Tiling tiling(lines, largest, {}, threads);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Bundler bundler(parabolas, pass, routines, tiling.tile());
    while (const auto task = tasks.next()) bundler.run(tiling[*task]);
  });
}

const Runs<Gap> kGap(&run_gap);
const Runs<Parabolas> kParabolas(&run_parabolas);

}  // namespace
}  // namespace voxmill::cpu

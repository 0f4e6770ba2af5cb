// Blended look-ups. All voxels of a row share their weights along t, z and y, so the tables of the
// row's cells are mixed first, which leaves each voxel two entries to read.
#include <algorithm>
#include <optional>
#include <vector>

#include "backends/cpu/hooks.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/simd/blending.hpp"
#include "backends/cpu/table_rows.hpp"
#include "voxmill/graph/operators/lookup.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Blend;

/// With more entries than this for each sample of a row, mixing them all does not pay.
constexpr std::int64_t kMostEntriesPerSample = 32;

float mixed(float a, float b, float weight) { return a + weight * (b - a); }

/// One thread's work. The *strips* hold the entries of a tile's cells along x, for each channel of
/// the table.
class Blender {
 public:
  Blender(const Blend& blend, const Pass& pass)
      : blend_(blend),
        table_(pass.tables[0].buffer),
        start_(pass.domain.start),
        channels_(pass.domain.shape[kC]),
        length_(blend.table[kX]) {}

  void start(const Box& tile) {
    const Run run = run_of(tile);
    first_cell_ = blend_.between(kX, start_[kX] + tile.start[kX]).lower;
    cells_ = blend_.between(kX, start_[kX] + tile.end(kX) - 1).upper + 1 - first_cell_;
    const std::int64_t entries = table_.shape[kC] * cells_ * length_;
    has_strips_ = entries <= kMostEntriesPerSample * run.count;
    strips_for_.reset();
    strip_length_ = round_up(entries + kShortRow, kGroup);
    if (has_strips_ && strip_length_ > room_) {
      room_ = strip_length_;
      strips_ = Scratch(3 * room_ * std::int64_t{sizeof(float)});
    }
    if (run == run_) return;
    run_ = run;
    lower_.assign(round_up(run.count, kGroup), 0);
    upper_.assign(lower_.size(), 0);
    weights_.assign(lower_.size(), 0);
    for (std::int64_t i = 0; i < run.count; ++i) {
      const Blend::Between x = blend_.between(kX, start_[kX] + tile.start[kX] + i / channels_);
      const std::int64_t cell = (has_strips_ ? i % table_.shape[kC] * cells_ : 0) - first_cell_;
      lower_[i] = static_cast<std::int32_t>((cell + x.lower) * length_);
      upper_[i] = static_cast<std::int32_t>((cell + x.upper) * length_);
      weights_[i] = x.weight;
    }
  }

  /// Both arrays have room to the end of a group.
  void blend(const Row& row, const std::int32_t* positions, float* out) {
    entries_ = entries_for<float>(table_, row, {kT, kZ});
    t_ = blend_.between(kT, start_[kT] + row[kT]);
    z_ = blend_.between(kZ, start_[kZ] + row[kZ]);
    const Blend::Between y = blend_.between(kY, start_[kY] + row[kY]);
    if (!has_strips_) return blend_each(y, positions, out);

    auto* lower = reinterpret_cast<float*>(strips_.data());
    float* upper = lower + room_;
    float* middle = upper + room_;
    if (const Row wanted{row[kT], row[kZ], y.lower}; strips_for_ != wanted) {
      strips_for_ = wanted;
      fill_strip(y.lower, lower);
      fill_strip(y.upper, upper);
    }
    kernels_.mix(lower, upper, y.weight, middle, strip_length_ - kShortRow + 1);
    const Columns columns{lower_.data(), upper_.data(), weights_.data(),
                          static_cast<std::int32_t>(length_ - 1)};
    kernels_.look_up(middle, columns, positions, out, run_.count);
  }

 private:
  /// Gives the entries of a cell along y and x by their position, mixed along t and z.
  auto cell_at(std::int64_t y, std::int64_t x, std::int64_t channel) const {
    const Shape& cells = blend_.cells;
    const auto corner = [&](std::int64_t t, std::int64_t z) {
      const std::int64_t cell = ((t * cells[kZ] + z) * cells[kY] + y) * cells[kX] + first_cell_ + x;
      return entries_ + cell * table_.strides[kY] + channel * channel_stride(table_);
    };
    const std::array corners{corner(t_.lower, z_.lower), corner(t_.upper, z_.lower),
                             corner(t_.lower, z_.upper), corner(t_.upper, z_.upper)};
    return [corners, stride = table_.strides[kX], t = t_.weight, z = z_.weight,
            along_t = cells[kT] > 1, along_z = cells[kZ] > 1](std::int64_t position) {
      const auto plane = [&, at = position * stride](int k) {
        return along_t ? mixed(corners[k][at], corners[k + 1][at], t) : corners[k][at];
      };
      return along_z ? mixed(plane(0), plane(2), z) : plane(0);
    };
  }

  void fill_strip(std::int64_t y, float* strip) const {
    for (std::int64_t channel = 0; channel < table_.shape[kC]; ++channel) {
      for (std::int64_t x = 0; x < cells_; ++x) {
        const auto entry = cell_at(y, x, channel);
        for (std::int64_t position = 0; position < length_; ++position) *strip++ = entry(position);
      }
    }
  }

  void blend_each(const Blend::Between& y, const std::int32_t* positions, float* out) const {
    for (std::int64_t i = 0; i < run_.count; ++i) {
      const std::int64_t position = std::clamp<std::int64_t>(positions[i], 0, length_ - 1);
      const auto column = [&](std::int64_t first) {
        const auto entry = [&](std::int64_t cell) {
          return cell_at(cell, first / length_, i % channels_)(position);
        };
        return mixed(entry(y.lower), entry(y.upper), y.weight);
      };
      out[i] = mixed(column(lower_[i]), column(upper_[i]), weights_[i]);
    }
  }

  const Blend& blend_;
  const Buffer& table_;
  const BlendKernels kernels_ = find_blending();
  Index start_;
  std::int64_t channels_;
  std::int64_t length_;

  // Of the tile.
  Run run_;
  std::int64_t first_cell_ = 0;
  std::int64_t cells_ = 0;
  bool has_strips_ = false;
  std::int64_t strip_length_ = 0;
  std::vector<std::int32_t> lower_;
  std::vector<std::int32_t> upper_;
  std::vector<float> weights_;

  // Of the row.
  const float* entries_ = nullptr;
  Blend::Between t_;
  Blend::Between z_;
  std::optional<Row> strips_for_;
  std::int64_t room_ = 0;
  Scratch strips_{kCacheLine};
};

void run_blend(const Blend& blend, const Pass& pass) {
  const Routines routines(pass, 1);
  const Box box{{}, pass.output.shape};
  Shape largest = leading_voxels(box.shape, 1 << 20);
  largest[kX] = std::clamp<std::int64_t>(2048 / box.shape[kC], 1, largest[kX]);
  const std::int64_t threads = threads_for(sample_count(box.shape), 8);
  const Tiling tiling(box, largest, {}, threads);
  const std::int64_t width = tiling.tile()[kX];
  const std::int64_t bytes = round_up(width * box.shape[kC], kGroup) * std::int64_t{sizeof(float)};
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Interpreter loader(routines.load);
    Storer storer(pass, routines.store, PixelType::float32, 1, 1, width, false);
    Blender blender(blend, pass);
    const Scratch positions(bytes + kChunk);
    while (const auto task = tasks.next()) {
      const Box tile = tiling[*task];
      const Run run = run_of(tile);
      blender.start(tile);
      each_row(tile, [&](const Row& row) {
        loader.write(row, run, positions.data(), Target::padded);
        storer.store(row, run, kY, 1, [&](std::size_t /*result*/, const Rows& rows) {
          blender.blend(row, reinterpret_cast<const std::int32_t*>(positions.data()),
                        reinterpret_cast<float*>(rows.data));
        });
      });
    }
  });
}

const Runs<Blend> kRuns(&run_blend);

}  // namespace
}  // namespace voxmill::cpu

// Per-label reductions, into a hash table. One that turns out too small gives way to a larger one.
#include <algorithm>

#include "backends/gpu/patterns.hpp"
#include "backends/shared/label_rows.hpp"
#include "backends/tally.hpp"
#include "core/job.hpp"

namespace voxmill::gpu {
namespace {

using namespace label_rows;

// As in label_table.cl.
struct Head {
  i64 taken;
  i64 lost;
  i64 skipped_blocks;
};
constexpr i64 kHeadWords = 3;
constexpr i64 kSlotWords = 3;

constexpr i64 kLeastRows = 256;
constexpr double kMostGrowth = 32;
constexpr int kCacheBytes = 12 << 10;

/// Has each result be the unsigned integer with its bits.
void give_bits(expr::Program& program) {
  for (std::int32_t& output : program.outputs) {
    const PixelType type = program.code[output].type;
    if (!is_signed(type)) continue;
    program.code.push_back({expr::Op::reinterpret, integer_type(size_of(type), false), {output}});
    output = static_cast<std::int32_t>(program.code.size()) - 1;
  }
}

void define_rows(Launch& launch, const Listing& listing, const Fields& fields) {
  launch.define("AT", std::vector<i64>(fields.at.begin(), fields.at.end()));
  i64 carries = 0;
  for (int field = kCountField; field < kBoundFields; ++field) {
    for (int k = fields.at[field] + 1; k < fields.at[field + 1] && field != kExitsField; ++k)
      carries |= i64{1} << k;
  }
  launch.define("CARRIES", carries);
  launch.define("LABEL_WIDTH", width_of(listing.label_type));
  launch.define("LABEL_KIND", kind_of(listing.label_type));
  launch.define("VALUE_WIDTH", width_of(listing.value_type));
  launch.define("VALUE_KIND", kind_of(listing.value_type));
  const int cache_bits = std::bit_width<unsigned>(kCacheBytes / 8 / fields.words()) - 1;
  launch.define("CACHE_BITS", cache_bits);
  launch.grid.local_bytes = 8 * ((fields.words() << cache_bits) + 1);
}

void lay_strips(Launch& launch, const Listing& listing, const Box& domain, const Limits& limits) {
  for (const Axis axis : kAllAxes) {
    Dimension& dimension = launch.dimensions.emplace_back(launch.dimension(axis));
    dimension.extent = dimension.domain;
    dimension.strides.back() = 0;
  }
  const i64 rows = domain.shape[kY];
  const i64 columns = sample_count(domain.shape) / rows;
  i64 length = 64;
  while (length > 16 && columns * divide_up(rows, length) < i64{2048} * limits.units) length /= 2;
  launch.grid.blocks = divide_up(columns * divide_up(rows, length), launch.grid.threads);
  launch.define("BATCH", 8);
  launch.number("strip_length", length);
  launch.number("strips", divide_up(rows, length));
  constexpr std::array kFirsts{"first_t", "first_z", "first_y", "first_x", "first_c"};
  for (const Axis axis : kAllAxes) launch.number(kFirsts[axis], domain.start[axis]);
  const Index strides = listing.frame_strides();
  launch.number("frames_t", strides[kT]);
  launch.number("frames_z", strides[kZ]);
  launch.number("frames_c", strides[kC]);
}

void attach_labels(Launch& launch, const Listing& listing, const Pass& pass) {
  std::vector<i64> steps;
  for (const expr::Offset& step : listing.exits)
    steps.insert(steps.end(), {step[kZ], step[kY], step[kX]});
  launch.define("HAS_EXITS", steps.empty() ? 0 : 1);
  launch.define("STEP", steps);
  Table table = steps.empty() ? Table{} : pass.tables[0];
  constexpr std::array kStrides{"near_t", "near_z", "near_y", "near_x", "near_c"};
  i64 start = table.buffer.offset;
  for (const Axis axis : kAllAxes) {
    const i64 stride = table.buffer.shape[axis] > 1 ? table.buffer.strides[axis] : 0;
    launch.number(kStrides[axis], stride);
    start += (pass.domain.start[axis] - table.start[axis]) * stride;
  }
  launch.number("near_start", start);
  if (steps.empty()) return;
  launch.number("length_z", listing.shape[kZ]);
  launch.number("length_y", listing.shape[kY]);
  launch.number("length_x", listing.shape[kX]);
  table.buffer.type = integer_type(size_of(listing.label_type), false);
  launch.attach("neighbours", table.buffer);
}

/// The table's words from `first` on.
void download(GpuDevice& device, Buffer table, i64 first, const Buffer& to) {
  table.offset += first;
  table.shape = to.shape;
  table.strides = to.strides;
  device.copy(table, to);
  tally.bytes_downloaded += to.bytes();
}

/// Returns 0, or if the table was too small how many rows the next should have.
i64 try_table(const Listing& listing, GpuDevice& device, Pass pass, i64 capacity) {
  const Fields fields(listing);
  const int slot_bits = std::bit_width<u64>(2 * capacity - 1);
  const i64 first_row = kHeadWords + (kSlotWords << slot_bits);
  pass.output =
      device.allocate(PixelType::uint64, {1, 1, 1, first_row + capacity * fields.words(), 1});
  device.clear(pass.output);

  const bool is_wide = size_of(listing.label_type) == 8 || size_of(listing.value_type) == 8;
  Launch launch(pass, {"label_words.cl", "label_rows.inc", "label_table.cl", "per_label.cl"},
                is_wide ? PixelType::uint64 : PixelType::uint32);
  launch.grid.resident_blocks = fields.words() > 16 ? 2 : 4;
  define_rows(launch, listing, fields);
  lay_strips(launch, listing, pass.domain, device.limits());
  attach_labels(launch, listing, pass);
  launch.number("capacity", capacity);
  launch.number("slot_bits", slot_bits);
  device.submit(launch);

  const Buffer words = allocate_host(PixelType::uint64, {1, 1, 1, kHeadWords, 1});
  download(device, pass.output, 0, words);
  const Head& head = *words.data<Head>();
  if (head.taken > capacity || head.lost > 0) {
    const double done =
        1 - static_cast<double>(head.skipped_blocks) / static_cast<double>(launch.grid.blocks);
    const double expected = std::min(1.5 * static_cast<double>(head.taken + head.lost) / done,
                                     1.1 * static_cast<double>(sample_count(pass.domain.shape)));
    const auto rows = static_cast<double>(capacity);
    return static_cast<i64>(std::clamp(expected, 2 * rows, kMostGrowth * rows));
  }
  if (head.taken > 0)
    download(device, pass.output, first_row,
             listing.rows.emplace_back(fields.allocate(head.taken)));
  return 0;
}

void run_per_label(const Listing& listing, GpuDevice& device, const Pass& given) {
  Pass pass = given;
  give_bits(pass.load.program);
  const double bytes =
      listing.traits().scratch * static_cast<double>(sample_count(pass.domain.shape));
  const i64 row_bytes = 8 * (Fields(listing).words() + 4 * kSlotWords);
  i64 capacity = std::max(static_cast<i64>(bytes) / row_bytes, kLeastRows);
  while ((capacity = try_table(listing, device, pass, capacity)) > 0) stop_if_cancelled();
}

const Runs<Listing> kRuns(&run_per_label);

}  // namespace
}  // namespace voxmill::gpu

// Per-label reductions, into a hash table. One that turns out too small gives way to a larger one.
#include <algorithm>
#include <numeric>

#include "backends/gpu/patterns.hpp"
#include "backends/shared/label_rows.hpp"
#include "backends/tally.hpp"
#include "core/job.hpp"
#include "voxmill/expr/value.hpp"

namespace voxmill::gpu {
namespace {

using namespace label_rows;

// The head of a table, as in label_words.cl.
enum : std::uint8_t { kRowsLost, kBlocksSkipped, kGroupCounts };

constexpr int kLeastBits = 8;
constexpr int kMostGroupsBits = 9;
constexpr int kMostGrowthBits = 5;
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

/// A hash table of 2^`bits` rows on the device.
class Slots {
 public:
  Slots(GpuDevice& device, const Listing& listing, int bits)
      : device_(device), listing_(listing), bits_(bits) {
    device_.clear(memory_);
  }

  /// Returns 0, or if there was too little room the bits that the next table should have.
  int fill(const Pass& pass) {
    const bool is_wide = size_of(listing_.label_type) == 8 || size_of(listing_.value_type) == 8;
    Launch launch(pass, {"label_words.cl", "label_rows.inc", "label_table.cl", "per_label.cl"},
                  is_wide ? PixelType::uint64 : PixelType::uint32);
    launch.grid.resident_blocks = fields_.words() > 16 ? 2 : 4;
    define_rows(launch, listing_, fields_);
    lay_strips(launch, listing_, pass.domain, device_.limits());
    attach_labels(launch, listing_, pass);
    launch.number("slot_bits", bits_);
    const bool has_bins = listing_.sum || listing_.squares;
    launch.number("usual_bin",
                  has_bins ? usual_bin(width_of(listing_.value_type), kind_of(listing_.value_type))
                           : kFirstBin);
    submit(launch);

    const Buffer head = download(memory_.crop({{}, {1, 1, 1, head_words_, 1}}));
    const i64* const counts = head.data<i64>();
    rows_ = std::reduce(counts + kGroupCounts, counts + kGroupCounts + groups());
    if (counts[kRowsLost] == 0) return 0;
    const i64 blocks = launch.grid.blocks;
    const i64 expected =
        std::min((rows_ + counts[kRowsLost]) * divide_up(blocks, blocks - counts[kBlocksSkipped]),
                 sample_count(pass.domain.shape));
    return std::clamp<int>(std::bit_width<u64>(expected + expected / 2), bits_ + 1,
                           bits_ + kMostGrowthBits);
  }

  /// Gives the listing its rows.
  void empty(const Buffer& output) {
    const Pass pass{.load = {expr::compile(expr::constant(PixelType::uint64, 0))},
                    .output = output};
    const Buffer rows =
        device_.allocate(PixelType::uint64, {1, 1, std::max<i64>(rows_, 1), fields_.words(), 1});
    Launch launch(pass, {"label_words.cl", "label_rows.inc", "sums.cl", "label_list.cl"},
                  PixelType::uint64);
    launch.dimensions = {launch.dimension(kX)};
    launch.define_code("AT(field)", "0");
    launch.attach("rows", rows);
    launch.number("row_words", fields_.words());
    launch.number("label_width", width_of(listing_.label_type));
    launch.number("label_kind", kind_of(listing_.label_type));
    launch.grid.blocks = groups();
    launch.grid.local_bytes = 8 * launch.grid.threads;
    submit(launch);
    if (rows_ > 0) listing_.rows.push_back(download(rows));
  }

 private:
  i64 groups() const { return i64{1} << (bits_ - group_bits_); }

  void submit(Launch& launch) const {
    launch.attach("slots", memory_);
    launch.number("head_words", head_words_);
    launch.number("group_bits", group_bits_);
    device_.submit(launch);
  }

  Buffer download(const Buffer& words) const {
    Buffer copy = allocate_host(words.type, words.shape);
    device_.copy(words, copy);
    tally.bytes_downloaded += copy.bytes();
    return copy;
  }

  GpuDevice& device_;
  const Listing& listing_;
  Fields fields_{listing_};
  int bits_;
  int group_bits_ = std::max(bits_ - kMostGroupsBits, kLeastBits);
  /// Whole cache lines.
  i64 head_words_ = divide_up(kGroupCounts + groups(), 16) * 16;
  Buffer memory_ = device_.allocate(PixelType::uint64,
                                    {1, 1, 1, head_words_ + (i64{fields_.words()} << bits_), 1});
  i64 rows_ = 0;
};

void run_per_label(const Listing& listing, GpuDevice& device, const Pass& given) {
  Pass pass = given;
  give_bits(pass.load.program);
  const double bytes =
      listing.traits().scratch * static_cast<double>(sample_count(pass.domain.shape));
  const u64 rows = static_cast<u64>(bytes) / 8 / Fields(listing).words();
  for (int bits = std::max<int>(std::bit_width(rows / 2), kLeastBits); bits > 0;) {
    stop_if_cancelled();
    Slots slots(device, listing, bits);
    bits = slots.fill(pass);
    if (bits == 0) slots.empty(pass.output);
  }
}

const Runs<Listing> kRuns(&run_per_label);

}  // namespace
}  // namespace voxmill::gpu

// Look-ups and searches in a table, a block of the load hook's values at a time.
#include "voxmill/graph/operators/lookup.hpp"

#include <algorithm>
#include <bit>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/table_rows.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Lookup;

template <class T>
struct Entries {
  const T* first;
  std::int64_t stride;
  std::int64_t length;

  T operator[](std::int64_t position) const { return first[position * stride]; }
};

template <class T>
T entry(Entries<T> row, std::int32_t position) {
  return static_cast<std::uint32_t>(position) < row.length ? row[position] : 0;
}

std::int32_t count(Entries<std::int64_t> row, std::int64_t value) {
  std::int64_t found = 0;
  auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(row.length)));
  for (; power > 0; power /= 2) {
    // Arithmetic, since a branch could not be foreseen.
    const bool exists = found + power <= row.length;
    const bool is_reached = row[std::min(found + power, row.length) - 1] <= value;
    found += power & -(static_cast<std::int64_t>(exists) & static_cast<std::int64_t>(is_reached));
  }
  return static_cast<std::int32_t>(found);
}

std::int32_t match(Entries<std::int64_t> row, std::int64_t value) {
  const std::int32_t last = count(row, value) - 1;
  return row[std::max(last, 0)] == value ? last : -1;
}

template <class T, class Key, class Result, Result (*consult)(Entries<T>, Key)>
void consult_all(const Pass& pass) {
  const Routine routine(pass.load, {.domain = pass.domain});
  const Buffer& table = pass.tables[0].buffer;
  const std::int64_t rows = table.shape[kC];
  const Box box{{}, pass.output.shape};
  const std::int64_t threads = threads_for(sample_count(box.shape), 4);
  const Tiling tiling(box, leading_voxels(box.shape, 1 << 18), {}, threads);
  const OutputMap output(pass);
  const bool streams = is_streamed(pass.output);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Interpreter interpreter(routine);
    const Scratch spare(routine.block * std::int64_t{sizeof(Result)});
    const auto take = [&](const Row& row, Run block) {
      interpreter.evaluate(row, block);
      const auto* keys = reinterpret_cast<const Key*>(interpreter.output(0));
      std::byte* to = output.address(row, block);
      auto* results = reinterpret_cast<Result*>(streams ? spare.data() : to);
      const T* first = entries_for<T>(table, row, {kT, kZ, kY});
      for (std::int64_t lane = 0; lane < std::min(rows, block.count); ++lane) {
        const Entries<T> entries{first + (block.first + lane) % rows * channel_stride(table),
                                 table.strides[kX], table.shape[kX]};
        for (std::int64_t i = lane; i < block.count; i += rows)
          results[i] = consult(entries, keys[i]);
      }
      if (streams) stream_copy(to, spare.data(), block.count * std::int64_t{sizeof(Result)});
    };
    while (const auto task = tasks.next()) {
      const Box tile = tiling[*task];
      const Run run = run_of(tile);
      each_row(tile, [&](const Row& row) {
        for (std::int64_t done = 0; done < run.count; done += routine.block)
          take(row, {run.first + done, std::min(routine.block, run.count - done)});
      });
    }
  });
}

template <class T>
constexpr auto kEntries = consult_all<T, std::int32_t, T, entry<T>>;
template <auto search>
constexpr auto kSearches = consult_all<std::int64_t, std::int64_t, std::int32_t, search>;

void run_lookup(const Lookup& lookup, const Pass& pass) {
  if (lookup.kind == Lookup::Kind::count) return kSearches<count>(pass);
  if (lookup.kind == Lookup::Kind::match) return kSearches<match>(pass);
  const int size = size_of(pass.output.type);
  if (size == 1) return kEntries<std::uint8_t>(pass);
  if (size == 2) return kEntries<std::uint16_t>(pass);
  (size == 4 ? kEntries<std::uint32_t> : kEntries<std::uint64_t>)(pass);
}

const Runs<Lookup> kRuns(&run_lookup);

}  // namespace
}  // namespace voxmill::cpu

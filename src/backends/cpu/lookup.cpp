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

// Each of these takes every `step`th of `count` keys.

template <class T>
void read(Entries<T> row, const std::int32_t* positions, T* out, std::int64_t count,
          std::int64_t step) {
  const auto is_inside = [&](std::int64_t i) {
    return static_cast<std::uint32_t>(positions[i]) < row.length;
  };
  if (step == 1 && row.stride == 1) {
    _Pragma("GCC unroll 8") for (std::int64_t i = 0; i < count; ++i) {
      out[i] = is_inside(i) ? row.first[positions[i]] : 0;
    }
  } else {
    for (std::int64_t i = 0; i < count; i += step) out[i] = is_inside(i) ? row[positions[i]] : 0;
  }
}

// The keys take each step together, so that their loads overlap.
void bisect(Entries<std::int64_t> row, const std::int64_t* values, std::int32_t* out,
            std::int64_t count, std::int64_t step) {
  for (std::int64_t i = 0; i < count; i += step) out[i] = 0;
  auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(row.length)));
  for (; power > 0; power /= 2) {
    for (std::int64_t i = 0; i < count; i += step) {
      // Arithmetic, since a branch could not be foreseen.
      const int exists = out[i] + power <= row.length ? 1 : 0;
      const int is_reached = row[std::min(out[i] + power, row.length) - 1] <= values[i] ? 1 : 0;
      out[i] += static_cast<std::int32_t>(power) & -(exists & is_reached);
    }
  }
}

// Running totals of empty bins give long stretches of one key, which need one search.
void tally(Entries<std::int64_t> row, const std::int64_t* values, std::int32_t* out,
           std::int64_t count, std::int64_t step) {
  std::int64_t end = step;
  while (end < count && values[end] == values[0]) end += step;
  bisect(row, values, out, 1, step);
  for (std::int64_t i = step; i < std::min(end, count); i += step) out[i] = out[0];
  if (end < count) bisect(row, values + end, out + end, count - end, step);
}

void match(Entries<std::int64_t> row, const std::int64_t* values, std::int32_t* out,
           std::int64_t count, std::int64_t step) {
  tally(row, values, out, count, step);
  for (std::int64_t i = 0; i < count; i += step)
    out[i] = (row[std::max(out[i] - 1, 0)] == values[i] ? out[i] : 0) - 1;
}

// Labels come in long stretches, so a group of equal keys takes one probe.
template <class Key, class Result>
void probe(Entries<std::uint64_t> row, const Key* keys, Result* out, std::int64_t count,
           std::int64_t step) {
  constexpr std::int64_t kGroup = 16;
  const std::int64_t slots = row.length / 2;
  const auto value_of = [&](std::uint64_t key) {
    auto slot = static_cast<std::int64_t>(Lookup::first_slot(key, slots));
    // One test for both ends of the search, since either may come next.
    for (std::int64_t left = slots; std::min(row[2 * slot], row[2 * slot] ^ key) != 0;) {
      if (--left == 0) return Result{};
      slot = (slot + 1) & (slots - 1);
    }
    return static_cast<Result>(row[2 * slot + 1]);
  };
  std::int64_t i = 0;
  for (; step == 1 && i + kGroup <= count; i += kGroup) {
    Key differences = 0;
    for (std::int64_t k = 0; k < kGroup; ++k) differences |= keys[i + k] ^ keys[i];
    if (differences == 0) {
      std::fill_n(out + i, kGroup, value_of(keys[i]));
    } else {
      for (std::int64_t k = 0; k < kGroup; ++k) out[i + k] = value_of(keys[i + k]);
    }
  }
  for (; i < count; i += step) out[i] = value_of(keys[i]);
}

template <class T, class Key, class Result, auto consult>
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
        consult(entries, keys + lane, results + lane, block.count - lane, rows);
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

template <auto search>
constexpr auto kSearches = consult_all<std::int64_t, std::int64_t, std::int32_t, search>;

template <class Key, class Result>
constexpr auto kProbes = consult_all<std::uint64_t, Key, Result, probe<Key, Result>>;

template <class T>
void copy_entries(const Lookup& lookup, const Pass& pass) {
  if (lookup.kind == Lookup::Kind::entry) return consult_all<T, std::int32_t, T, read<T>>(pass);
  const bool is_wide = pass.load.program.type() == PixelType::uint64;
  (is_wide ? kProbes<std::uint64_t, T> : kProbes<std::uint32_t, T>)(pass);
}

void run_lookup(const Lookup& lookup, const Pass& pass) {
  if (lookup.kind == Lookup::Kind::count) return kSearches<tally>(pass);
  if (lookup.kind == Lookup::Kind::match) return kSearches<match>(pass);
  const int size = size_of(pass.output.type);
  if (size == 1) return copy_entries<std::uint8_t>(lookup, pass);
  if (size == 2) return copy_entries<std::uint16_t>(lookup, pass);
  (size == 4 ? copy_entries<std::uint32_t> : copy_entries<std::uint64_t>)(lookup, pass);
}

const Runs<Lookup> kRuns(&run_lookup);

}  // namespace
}  // namespace voxmill::cpu

#include "backends/cpu/interpreter.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace voxmill::cpu {

Interpreter::Interpreter(const Routine& routine)
    : routine_(routine),
      output_size_(size_of(routine.program.type())),
      scratch_(routine.scratch_bytes) {
  values_.reserve(routine.homes.size());
  for (std::size_t value = 0; value < routine.homes.size(); ++value) {
    values_.push_back({scratch_.data() + routine.homes[value],
                       routine.rates[value] == Routine::kEachSample ? 1 : 0});
  }
  for (const Routine::Fetch& fetch : routine.stages[Routine::kEachSample].fetches) {
    spares_.push_back(scratch_.data() + fetch.spare);
  }
  run_uniform(routine.stages[Routine::kOnce], {});
}

void Interpreter::run_uniform(const Routine::Stage& stage, const Row& row) {
  const auto repeat = [&](std::int32_t value, const void* sample) {
    fill(values_[value].data, kGroup, sample, size_of(routine_.program.code[value].type));
  };
  for (const std::int32_t leaf : stage.leaves) {
    const expr::Instruction& instruction = routine_.program.code[leaf];
    std::uint64_t bits = instruction.immediate;
    if (instruction.op == expr::Op::index) {
      const auto axis = static_cast<Axis>(instruction.immediate);
      bits = routine_.domain.start[axis] + (axis < kX ? row[axis] : 0);
    }
    repeat(leaf, &bits);
  }
  for (const Routine::Fetch& fetch : stage.fetches) {
    std::array<std::byte, sizeof(std::uint64_t)> spare{};
    repeat(fetch.taps[0].value, fetch.source.read(row, {0, 1}, spare.data()));
  }
  for (const Step& step : stage.steps) step.kernel(step, values_.data(), kGroup);
}

void Interpreter::count_up(std::int32_t index, Run run) {
  const auto axis = static_cast<Axis>(routine_.program.code[index].immediate);
  const std::int64_t channels = routine_.domain.shape[kC];
  auto* out = reinterpret_cast<std::int64_t*>(values_[index].data);
  for (std::int64_t i = 0; i < std::min(run.count, channels); ++i) {
    const std::int64_t sample = run.first + i;
    std::int64_t position =
        routine_.domain.start[axis] + (axis == kX ? sample / channels : sample % channels);
    const std::int64_t step = axis == kX ? 1 : 0;
    for (std::int64_t at = i; at < run.count; at += channels, position += step) out[at] = position;
  }
}

bool Interpreter::moves_down(const Row& row, Run run) {
  const bool below = row[kT] == last_row_[kT] && row[kZ] == last_row_[kZ] &&
                     row[kY] == last_row_[kY] + 1 && run == last_run_;
  last_row_ = row;
  last_run_ = run;
  return below;
}

void Interpreter::fetch(const Row& row, Run run) {
  const bool is_next_row = routine_.inherits && moves_down(row, run);
  const std::vector<Routine::Fetch>& fetches = routine_.stages[Routine::kEachSample].fetches;
  for (std::size_t i = 0; i < spares_.size(); ++i) {
    const Routine::Fetch& fetch = fetches[i];
    std::byte* samples = nullptr;
    if (fetch.inherits && is_next_row) {
      samples = values_[fetches[i + 1].taps[0].value].data;
      std::swap(spares_[i], spares_[i + 1]);
    } else {
      // No step writes to an input's value.
      samples = const_cast<std::byte*>(
          fetch.source.read(row, {run.first, run.count + fetch.spread}, spares_[i]));
    }
    for (const auto& [value, bytes] : fetch.taps) values_[value].data = samples + bytes;
  }
}

void Interpreter::evaluate(const Row& row, Run run) {
  const Routine::Stage& each_row = routine_.stages[Routine::kEachRow];
  if (!each_row.leaves.empty() || !each_row.fetches.empty()) run_uniform(each_row, row);
  const Routine::Stage& stage = routine_.stages[Routine::kEachSample];
  for (const std::int32_t index : stage.leaves) count_up(index, run);
  fetch(row, run);
  const std::int64_t count = round_up(run.count, kGroup);
  for (const Step& step : stage.steps) step.kernel(step, values_.data(), count);
}

bool Interpreter::computes_into(const std::byte* to, std::int64_t count, Target target) const {
  const std::vector<Step>& steps = routine_.stages[Routine::kEachSample].steps;
  if (steps.empty()) return false;
  if (target == Target::padded) return true;
  if (count % kGroup != 0) return false;
  const bool aligned = reinterpret_cast<std::uintptr_t>(to) % kCacheLine == 0;
  return target == Target::exact || (aligned && !steps.back().chain.empty());
}

void Interpreter::write(const Row& row, Run run, std::byte* to, Target target,
                        std::span<std::byte* const> results) {
  Operand& output = values_[routine_.program.outputs[0]];
  for (std::int64_t done = 0; done < run.count; done += routine_.block) {
    const Run block{run.first + done, std::min(routine_.block, run.count - done)};
    for (const auto& [value, number, size] : routine_.results) {
      values_[value].data = results[number] + done * size;
    }
    std::byte* place = to + done * output_size_;
    const std::int64_t bytes = block.count * output_size_;
    if (computes_into(place, block.count, target)) {
      std::byte* home = std::exchange(output.data, place);
      output.streamed = target == Target::streamed;
      evaluate(row, block);
      output.data = home;
      output.streamed = false;
      continue;
    }
    evaluate(row, block);
    if (target == Target::streamed) {
      stream_copy(place, output.data, bytes);
    } else if (target == Target::padded) {
      padded_copy(place, output.data, bytes);
    } else {
      std::memcpy(place, output.data, bytes);
    }
  }
}

void Interpreter::announce(const Row& row, Run run, Lookahead& lookahead) const {
  for (const Routine::Fetch& fetch : routine_.stages[Routine::kEachSample].fetches) {
    fetch.source.announce(row, run, lookahead);
  }
}

}  // namespace voxmill::cpu

#include "backends/cpu/interpreter.hpp"

#include <algorithm>
#include <cstring>

namespace voxmill::cpu {

Interpreter::Interpreter(const Routine& routine)
    : routine_(routine), scratch_(routine.scratch_bytes) {
  values_.reserve(routine.homes.size());
  for (std::size_t value = 0; value < routine.homes.size(); ++value) {
    values_.push_back({scratch_.data() + routine.homes[value],
                       routine.rates[value] == Routine::kEachSample ? 1 : 0});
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
    repeat(fetch.taps[0].value, fetch.source.read({row, 0, 1}, spare.data()));
  }
  for (const Step& step : stage.steps) step.kernel(step, values_.data(), kGroup);
}

void Interpreter::count_up(std::int32_t index, const Run& run) {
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

void Interpreter::evaluate(const Run& run) {
  run_uniform(routine_.stages[Routine::kEachRow], run.row);
  const Routine::Stage& stage = routine_.stages[Routine::kEachSample];
  for (const std::int32_t index : stage.leaves) count_up(index, run);
  for (const Routine::Fetch& fetch : stage.fetches) {
    // No step writes to an input's value.
    auto* samples = const_cast<std::byte*>(fetch.source.read(
        {run.row, run.first, run.count + fetch.spread}, scratch_.data() + fetch.spare));
    for (const auto& [value, bytes] : fetch.taps) values_[value].data = samples + bytes;
  }
  const std::int64_t count = round_up(run.count, kGroup);
  for (const Step& step : stage.steps) step.kernel(step, values_.data(), count);
}

void Interpreter::write(const Run& run, std::byte* to, Target target,
                        std::span<std::byte* const> results) {
  const auto& code = routine_.program.code;
  const std::int32_t last = routine_.program.outputs[0];
  const std::int64_t size = size_of(code[last].type);
  const bool computed = operand_count(code[last].op) > 0;
  for (std::int64_t done = 0; done < run.count; done += routine_.block) {
    const std::int64_t count = std::min(routine_.block, run.count - done);
    for (const std::int32_t value : routine_.results) {
      values_[value].data = results[code[value].immediate] + done * size_of(code[value].type);
    }
    const bool in_place =
        computed && (target == Target::padded || (target == Target::exact && count % kGroup == 0));
    std::byte* place = to + done * size;
    if (in_place) values_[last].data = place;
    evaluate({run.row, run.first + done, count});
    if (in_place) {
      values_[last].data = scratch_.data() + routine_.homes[last];
    } else if (target == Target::streamed) {
      stream_copy(place, values_[last].data, count * size);
    } else {
      std::memcpy(place, values_[last].data, count * size);
    }
  }
}

void Interpreter::prefetch(const Run& run) const {
  for (const Routine::Fetch& fetch : routine_.stages[Routine::kEachSample].fetches) {
    fetch.source.prefetch(run);
  }
}

}  // namespace voxmill::cpu

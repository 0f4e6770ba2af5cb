#include "backends/cpu/routine.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "backends/cpu/chaining.hpp"
#include "backends/cpu/simd/keys.hpp"

namespace voxmill::cpu {
namespace {

using expr::Instruction;
using expr::Op;

Routine::Rate rate_along(Axis axis, const Shape& shape) {
  if (shape[axis] == 1) return Routine::kOnce;
  return axis >= kX ? Routine::kEachSample : Routine::kEachRow;
}

/// The number of the input that `instruction` reads, counting from the hook's own; negative for a
/// result of the pattern.
std::int64_t input_number(const Instruction& instruction, const RoutineOptions& options) {
  return static_cast<std::int64_t>(instruction.immediate - options.results);
}

/// Says how often each value changes, and sees to it that outputs have all their samples.
void find_rates(Routine& routine, const std::vector<Buffer>& inputs,
                const RoutineOptions& options) {
  auto& [code, outputs] = routine.program;
  for (const Instruction& instruction : code) {
    Routine::Rate rate = Routine::kOnce;
    if (instruction.op == Op::index) {
      rate = rate_along(static_cast<Axis>(instruction.immediate), routine.domain.shape);
    } else if (instruction.op == Op::input && input_number(instruction, options) < 0) {
      rate = Routine::kEachSample;
    } else if (instruction.op == Op::input) {
      for (const Axis axis : kAllAxes) {
        if (inputs[input_number(instruction, options)].strides[axis] == 0) continue;
        rate = std::max(rate, rate_along(axis, routine.domain.shape));
      }
    }
    for (int i = 0; i < operand_count(instruction.op); ++i) {
      rate = std::max(rate, routine.rates[instruction.operands[i]]);
    }
    routine.rates.push_back(rate);
  }
  for (std::int32_t& output : outputs) {
    if (routine.rates[output] == Routine::kEachSample) continue;
    code.push_back({Op::reinterpret, code[output].type, {output}});
    routine.rates.push_back(Routine::kEachSample);
    output = static_cast<std::int32_t>(code.size() - 1);
  }
}

/// Makes the fetches for `reads`, values that are inputs and change equally often.
std::vector<Routine::Fetch> make_fetches(const Routine& routine, std::vector<std::int32_t> reads,
                                         const std::vector<Buffer>& inputs,
                                         const RoutineOptions& options) {
  constexpr std::int64_t kWidestSpread = 256;
  const auto& code = routine.program.code;
  const auto row_of = [&](std::int32_t value) {
    expr::Offset offset = code[value].offset;
    offset[kX] = 0;
    return std::pair(code[value].immediate, offset);
  };
  std::ranges::sort(reads, {}, [&](std::int32_t value) {
    return std::pair(row_of(value), code[value].offset[kX]);
  });
  std::vector<Routine::Fetch> fetches;
  std::int32_t leftmost = 0;
  const auto distance_to = [&](std::int32_t value) {
    return (std::int64_t{code[value].offset[kX]} - code[leftmost].offset[kX]) *
           routine.domain.shape[kC];
  };
  for (const std::int32_t value : reads) {
    const Instruction& read = code[value];
    if (fetches.empty() || row_of(value) != row_of(leftmost) ||
        distance_to(value) > kWidestSpread || routine.rates[value] != Routine::kEachSample) {
      leftmost = value;
      fetches.push_back({Source(inputs[input_number(read, options)], read.offset, options.border)});
    }
    fetches.back().spread = distance_to(value);
    fetches.back().taps.push_back({value, distance_to(value) * size_of(read.type)});
  }
  for (std::size_t i = 0; i + 1 < fetches.size(); ++i) {
    Instruction below = code[fetches[i].taps[0].value];
    below.offset[kY] = static_cast<std::int32_t>(below.offset[kY] + std::int64_t{1});
    fetches[i].inherits =
        below == code[fetches[i + 1].taps[0].value] && fetches[i].spread == fetches[i + 1].spread;
  }
  return fetches;
}

void make_stage(Routine& routine, Routine::Rate rate, const std::vector<Buffer>& inputs,
                const RoutineOptions& options) {
  Routine::Stage& stage = routine.stages[rate];
  std::vector<std::int32_t> reads;
  std::vector<std::int32_t> computed;
  for (std::int32_t value = 0; value < std::ssize(routine.rates); ++value) {
    if (routine.rates[value] != rate) continue;
    const Instruction& instruction = routine.program.code[value];
    if (instruction.op == Op::input && input_number(instruction, options) < 0) {
      routine.results.push_back({value, instruction.immediate, size_of(instruction.type)});
    } else if (instruction.op == Op::input) {
      reads.push_back(value);
    } else {
      (operand_count(instruction.op) == 0 ? stage.leaves : computed).push_back(value);
    }
  }
  stage.fetches = make_fetches(routine, std::move(reads), inputs, options);
  const auto key_step =
      rate == Routine::kEachSample ? find_key_step(routine.program) : std::nullopt;
  stage.steps = key_step ? std::vector{*key_step} : make_steps(routine.program, computed);
}

/// Calls `write` and `read` with the values that `steps` move to and from memory, in order.
void each_access(const std::vector<Step>& steps, auto write, auto read) {
  for (const Step& step : steps) {
    if (step.chain.empty()) write(step.result);
    for (int i = 0; i < step.operand_count; ++i) read(step.operands[i]);
    for (const Link& link : step.chain) {
      if (link.kind == Link::Kind::abs || link.kind == Link::Kind::sqrt) continue;
      link.kind == Link::Kind::store ? write(link.a) : read(link.a);
      if (link.kind >= Link::Kind::add_product) read(link.b);
    }
  }
}

/// For each value that is computed for every sample, the value whose memory it takes over, which
/// may be its own. The others have -1.
std::vector<std::int32_t> share_memory(const Routine& routine) {
  const auto& code = routine.program.code;
  const Routine::Stage& stage = routine.stages[Routine::kEachSample];
  std::vector<int> reads_left(code.size());
  for (const std::int32_t output : routine.program.outputs) ++reads_left[output];
  each_access(
      stage.steps, [](std::int32_t) {}, [&](std::int32_t value) { ++reads_left[value]; });

  std::vector<std::int32_t> owners(code.size(), -1);
  for (const std::int32_t leaf : stage.leaves) owners[leaf] = leaf;
  std::map<int, std::vector<std::int32_t>> free;  // By the size of a sample.
  each_access(
      stage.steps,
      [&](std::int32_t value) {
        std::vector<std::int32_t>& fitting = free[size_of(code[value].type)];
        owners[value] = fitting.empty() ? value : fitting.back();
        if (!fitting.empty()) fitting.pop_back();
      },
      [&](std::int32_t value) {
        if (--reads_left[value] > 0 || owners[value] < 0) return;
        free[size_of(code[value].type)].push_back(owners[value]);
      });
  return owners;
}

void lay_out_memory(Routine& routine) {
  constexpr std::int64_t kCacheBytes = 24 << 10;
  constexpr std::int64_t kLeastBlock = 256;
  const auto size = [&](std::int32_t value) { return size_of(routine.program.code[value].type); };
  const std::vector<std::int32_t> owners = share_memory(routine);

  std::int64_t sample_bytes = 1;
  for (std::int32_t value = 0; value < std::ssize(owners); ++value) {
    if (owners[value] == value) sample_bytes += size(value);
  }
  for (const Routine::Fetch& fetch : routine.stages[Routine::kEachSample].fetches) {
    sample_bytes += size(fetch.taps[0].value);
  }
  routine.block = std::clamp(kCacheBytes / sample_bytes / kLeastBlock * kLeastBlock, kLeastBlock,
                             kLargestBlock);

  const auto reserve = [&](std::int32_t value, std::int64_t extra) {
    const std::int64_t samples =
        routine.rates[value] == Routine::kEachSample ? routine.block + extra : kGroup;
    return std::exchange(routine.scratch_bytes,
                         routine.scratch_bytes + round_up(samples * size(value), kCacheLine));
  };
  routine.homes.resize(owners.size());
  for (std::int32_t value = 0; value < std::ssize(owners); ++value) {
    if (owners[value] == value || routine.rates[value] != Routine::kEachSample) {
      routine.homes[value] = reserve(value, 0);
    } else if (owners[value] >= 0) {
      routine.homes[value] = routine.homes[owners[value]];
    }
  }
  for (Routine::Fetch& fetch : routine.stages[Routine::kEachSample].fetches) {
    fetch.spare = reserve(fetch.taps[0].value, fetch.spread);
  }
}

}  // namespace

Routine::Routine(const Hook& hook, const RoutineOptions& options)
    : program(hook.program), domain(options.domain) {
  find_rates(*this, hook.inputs, options);
  for (const Rate rate : {kOnce, kEachRow, kEachSample})
    make_stage(*this, rate, hook.inputs, options);
  inherits = std::ranges::any_of(stages[kEachSample].fetches, &Fetch::inherits);
  lay_out_memory(*this);
}

}  // namespace voxmill::cpu

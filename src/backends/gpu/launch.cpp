#include "backends/gpu/launch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/gpu/source.hpp"
#include "core/key.hpp"

namespace voxmill::gpu {
namespace {

using expr::Op;

std::int64_t parameter_count(const expr::Program& program) {
  return std::ranges::count(program.code, Op::parameter, &expr::Instruction::op);
}

// As in "F(0, f32) F(1, u16)".
std::string list_inputs(const std::vector<Buffer>& inputs, std::size_t operand) {
  std::string list;
  for (const Buffer& input : inputs)
    list += fmt::format(" F({}, {})", operand++, type_name(input.type));
  return list;
}

}  // namespace

std::vector<Dimension> collapse(std::vector<Dimension> dimensions) {
  std::vector<Dimension> merged;
  merged.reserve(dimensions.size());
  for (Dimension& inner : dimensions) {
    if (inner.extent == 1) continue;
    const auto follows = [&](std::int64_t outer, std::int64_t stride) {
      return outer == stride * inner.extent;
    };
    if (!merged.empty() && std::ranges::equal(merged.back().strides, inner.strides, follows)) {
      inner.domain = inner.extent *= merged.back().extent;
      merged.pop_back();
    }
    merged.push_back(std::move(inner));
  }
  if (merged.empty()) merged.push_back(std::move(dimensions.back()));
  return merged;
}

Launch::Launch(const Pass& pass, std::initializer_list<std::string_view> files, PixelType work)
    : pass_(pass), files_(files), work_(work) {
  for (const expr::Instruction& instruction : pass.load.program.code) {
    const auto axis = static_cast<Axis>(instruction.immediate);
    if (instruction.op == Op::index && std::ranges::count(indices_, axis) == 0)
      indices_.push_back(axis);
  }
  starts_.reserve(8);
  for (const Buffer& input : pass.load.inputs) starts_.push_back(input.offset);
  for (const Axis axis : indices_) starts_.push_back(pass.domain.start[axis]);
  for (const Buffer& input : pass.store.inputs) starts_.push_back(input.offset);
  starts_.push_back(pass.output.offset);
  definitions_.reserve(24);
  numbers_.reserve(8);
}

Dimension Launch::dimension(Axis axis) const {
  const bool reduces = is_reduction(pass_.pattern);
  Dimension dimension{reduces ? pass_.domain.shape[axis] : pass_.output.shape[axis],
                      pass_.domain.shape[axis], pass_.offset[axis]};
  std::vector<std::int64_t>& strides = dimension.strides;
  strides.reserve(starts_.size());
  for (const Buffer& input : pass_.load.inputs) strides.push_back(input.strides[axis]);
  for (const Axis index : indices_) strides.push_back(index == axis ? 1 : 0);
  for (const Buffer& input : pass_.store.inputs) strides.push_back(input.strides[axis]);
  strides.push_back(pass_.output.strides[axis]);
  return dimension;
}

Dimension Launch::plain_dimension(Axis axis) {
  Dimension plain = dimension(axis);
  for (std::size_t k = 0; k < pass_.load.inputs.size() + indices_.size(); ++k) {
    starts_[k] += plain.offset * plain.strides[k];
  }
  plain.offset = 0;
  plain.domain = plain.extent;
  return plain;
}

void Launch::define(std::string_view name, std::int64_t value) {
  definitions_.push_back({name, value});
}

void Launch::define(std::string_view name, std::span<const std::int64_t> values) {
  definitions_.push_back({name, 0, {values.begin(), values.end()}});
}

void Launch::define_code(std::string_view name, std::string_view code) {
  codes_.emplace_back(name, code);
}

void Launch::define_type(std::string_view name, PixelType type) {
  define_code(name, type_name(type));
}

void Launch::attach(std::string_view name, const Buffer& buffer) {
  attached_.emplace_back(name, buffer);
}

void Launch::number(std::string_view name, std::int64_t value) {
  numbers_.emplace_back(name, value);
}

void Launch::set_border(Border border, std::uint64_t outside) {
  border_ = border;
  outside_ = outside;
}

// The margin is for threads past the edge, which work out offsets that they never use.
bool Launch::needs_wide_positions() const {
  constexpr std::int64_t kLimit = std::int64_t{1} << 30;
  std::int64_t samples = 1;
  for (const Dimension& dimension : dimensions) samples *= dimension.domain;
  for (const auto& [name, value] : numbers_) samples = std::max(samples, value);
  for (std::size_t k = 0; k < starts_.size(); ++k) {
    std::int64_t span = std::abs(starts_[k]);
    // The output and the store hook's inputs may be longer than the domain.
    const bool is_loaded = k < pass_.load.inputs.size() + indices_.size();
    for (const auto& [extent, domain, offset, strides] : dimensions)
      span += std::abs(strides[k]) * ((is_loaded ? domain : std::max(domain, extent)) - 1);
    if (span >= kLimit) return true;
  }
  for (const auto& [name, buffer] : attached_) {
    std::int64_t span = std::abs(buffer.offset);
    for (const Axis axis : kAllAxes)
      span += std::abs(buffer.strides[axis]) * (buffer.shape[axis] - 1);
    if (span >= kLimit) return true;
  }
  return samples >= kLimit || sample_count(pass_.output.shape) >= kLimit ||
         sample_count(table.shape) >= kLimit;
}

std::vector<Launch::Definition> Launch::definitions() const {
  return {{"DIMS", std::ssize(dimensions)},
          {"OPERANDS", std::ssize(starts_)},
          {"PARAMETERS",
           1 + parameter_count(pass_.load.program) + parameter_count(pass_.store.program)},
          {"RESULTS", std::ssize(pass_.load.program.outputs)},
          {"WEIGHTS", 2 * divide_up(std::ssize(weights), 2)},
          {"REALS", std::ssize(reals)},
          {"BORDER", static_cast<int>(border_)},
          {"THREADS", grid.threads},
          {"RESIDENT_BLOCKS", grid.resident_blocks},
          {"LOCAL_BYTES", grid.local_bytes}};
}

// The files settle which names are defined, and in what order.
std::string Launch::key() const {
  std::string key;
  key.reserve(512);
  key += files_.back();
  append_bytes(key, '\0', work_, pass_.output.type, needs_wide_positions());
  for (const Definition& definition : definitions()) append_bytes(key, definition.value);
  for (const Definition& definition : definitions_) {
    append_bytes(key, definition.table.empty() ? definition.value : std::ssize(definition.table));
    for (const std::int64_t value : definition.table) append_bytes(key, value);
  }
  for (const auto& [name, code] : codes_) key.append(code).push_back('\0');
  for (const auto& [name, buffer] : attached_) append_bytes(key, buffer.type);
  append_bytes(key, files_.size(), numbers_.size(), attached_.size());
  for (const Hook* hook : {&pass_.load, &pass_.store}) {
    append_bytes(key, hook->inputs.size());
    for (const Buffer& input : hook->inputs) append_bytes(key, input.type);
    hook->program.append_key(key);
  }
  return key;
}

std::string Launch::source(std::string_view prelude) const {
  std::string text;
  const auto define = [&](std::string_view name, const auto& value) {
    text += fmt::format("#define {} {}\n", name, value);
  };
  std::vector<Definition> all = definitions();
  all.insert(all.end(), definitions_.begin(), definitions_.end());
  for (const Definition& definition : all) {
    if (definition.table.empty()) {
      define(definition.name, definition.value);
      continue;
    }
    std::string choice;
    for (std::size_t k = 0; k < definition.table.size(); ++k) {
      choice += fmt::format("(k) == {} ? {} : ", k, definition.table[k]);
    }
    define(fmt::format("{}(k)", definition.name), "(" + choice + "0)");
  }
  std::string numbers = "spare";
  for (const auto& [name, value] : numbers_) numbers += fmt::format(", {}", name);
  define("NUMBERS", numbers);
  for (const auto& [name, code] : codes_) define(name, code);
  std::string attached;
  for (const auto& [name, buffer] : attached_)
    attached += fmt::format(" F({}, {})", name, type_name(buffer.type));
  define("EACH_ATTACHED(F)", attached);
  define("POSITION", needs_wide_positions() ? "i64" : "i32");
  define("UNSIGNED_POSITION", needs_wide_positions() ? "u64" : "u32");
  define("Out", type_name(pass_.output.type));
  define("Work", type_name(work_));
  define("WORK_FMA", work_ == PixelType::float32 ? "F32(fma)" : "fma");
  define("WORK_OF_BITS(bits)", from_bits(work_, "(bits)"));

  const std::size_t first_index = pass_.load.inputs.size();
  const std::size_t first_store = first_index + indices_.size();
  define("EACH_LOAD(F)", list_inputs(pass_.load.inputs, 0));
  define("EACH_STORE(F)", list_inputs(pass_.store.inputs, first_store));
  define("LOAD_PROGRAM",
         emit(pass_.load.program, {.first_index = first_index, .indices = indices_}));
  if (!pass_.store.program.code.empty()) {
    const auto* lines = std::get_if<pattern::Lines>(&pass_.pattern);
    define("STORE_PROGRAM",
           emit(pass_.store.program, {.terms = lines != nullptr ? lines->terms.size() : 1,
                                      .first_input = first_store,
                                      .first_parameter = 1 + parameter_count(pass_.load.program)}));
  }

  std::vector<std::string_view> files{prelude, "types.cl", "instructions.cl", "border.inc",
                                      "hooks.cl"};
  files.insert(files.end(), files_.begin(), files_.end());
  for (const std::string_view file : files)
    text += fmt::format("#line 1 \"{}\"\n{}", file, kernel_file(file));
  return text;
}

std::vector<void*> Launch::memories() const {
  std::vector<void*> memories;
  memories.reserve(starts_.size() + 1);
  for (const Buffer& input : pass_.load.inputs) memories.push_back(input.memory.get());
  for (const Buffer& input : pass_.store.inputs) memories.push_back(input.memory.get());
  for (const auto& [name, buffer] : attached_) memories.push_back(buffer.memory.get());
  memories.push_back(pass_.output.memory.get());
  memories.push_back(table.memory.get());
  return memories;
}

// The struct `Arguments` of kernels/hooks.cl.
std::string Launch::arguments() const {
  std::string bytes;
  bytes.reserve(1024);
  for (const Dimension& dimension : dimensions) append_bytes(bytes, dimension.extent);
  for (const Dimension& dimension : dimensions) append_bytes(bytes, dimension.domain);
  for (const Dimension& dimension : dimensions) append_bytes(bytes, dimension.offset);
  for (const Dimension& dimension : dimensions) {
    for (const std::int64_t stride : dimension.strides) append_bytes(bytes, stride);
  }
  for (const std::int64_t start : starts_) append_bytes(bytes, start);
  append_bytes(bytes, outside_);
  for (const Hook* hook : {&pass_.load, &pass_.store}) {
    for (const expr::Instruction& instruction : hook->program.code) {
      if (instruction.op == Op::parameter) append_bytes(bytes, instruction.immediate);
    }
  }
  append_bytes(bytes, std::int64_t{0});
  for (const auto& [name, value] : numbers_) append_bytes(bytes, value);
  append_floats(bytes, PixelType::float64, reals);
  append_floats(bytes, work_, weights);
  if (weights.size() % 2 != 0) bytes.append(size_of(work_), '\0');
  return bytes;
}

}  // namespace voxmill::gpu

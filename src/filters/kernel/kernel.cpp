#include "voxmill/filters/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "backends/cpu/forms.hpp"
#include "filters/kernel/layout.hpp"
#include "filters/kernel/signature.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/expr/value.hpp"

namespace voxmill {
namespace {

using Role = KernelParameter::Role;

constexpr int kMostThreads = 1024;
constexpr std::int64_t kLongestBlock = 1 << 20;
// OpenCL promises 1024 bytes of arguments, and an array also takes a pointer.
constexpr int kMostWords = 128;

// Whatever else went into a macro could end its line or open a comment.
bool is_one_token(std::string_view value) {
  return !value.empty() &&
         value.find_first_not_of(
             "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-") ==
             std::string_view::npos;
}

// All but the types that calls settle.
KernelCode common_code(const KernelSource& source, const KernelOptions& options,
                       const raw::Signature& signature) {
  KernelCode code{signature.name, source.file,          source.line,    signature.text,
                  options.define, signature.parameters, options.threads};
  for (const auto& [name, value] : options.define) {
    if (!raw::is_identifier(name) || !is_one_token(value)) {
      throw ValueError(
          fmt::format("{}: define has {:?} = {:?}, but each must be a name with one number or name "
                      "as its value",
                      code.name, name, value));
    }
  }
  const auto define = [&](const std::string& name, std::int64_t value) {
    if (!code.definitions.emplace(name, std::to_string(value)).second)
      throw ValueError(
          fmt::format("{}: {} is set by threads or block, not by define", code.name, name));
  };
  if (options.threads < 1 || options.threads > kMostThreads) {
    throw ValueError(fmt::format("{}: threads is {}, but must be from 1 to {}", code.name,
                                 options.threads, kMostThreads));
  }
  define("THREADS", options.threads);
  if (options.block.size() > 3 || std::ranges::any_of(options.block, [](std::int64_t side) {
        return side < 1 || side > kLongestBlock;
      })) {
    throw ValueError(fmt::format("{}: block is ({}), but must be up to 3 lengths from 1 to {}",
                                 code.name, fmt::join(options.block, ", "), kLongestBlock));
  }
  if (options.block.empty()) return code;
  code.block = {0, 1, 1, 1, 0};
  std::ranges::copy_backward(options.block, code.block.begin() + kC);
  for (const Axis axis : {kZ, kY, kX})
    define(fmt::format("BLOCK_{}", "TZYX"[axis]), code.block[axis]);
  return code;
}

std::uint64_t scalar_bits(const KernelCode& code, const KernelParameter& parameter,
                          const Operand& operand) {
  const long double number = std::visit(
      []<class T>(const T& value) -> long double {
        if constexpr (std::is_arithmetic_v<T>) return value;
        return 0;
      },
      operand.value);
  const bool fits = with_sample(parameter.type, [&]<class T>(T /*zero*/) {
    using Limits = std::numeric_limits<T>;
    if (std::is_floating_point_v<T> && !std::isfinite(number)) return true;
    return number >= Limits::lowest() && number <= Limits::max() &&
           (std::is_floating_point_v<T> || number == std::floor(number));
  });
  if (!fits) {
    throw ValueError(fmt::format("{}: {} is {:.20g}, which {} cannot hold", code.name,
                                 parameter.name, number, name_of(parameter.type)));
  }
  return expr::sample_bits(parameter.type, number);
}

}  // namespace

struct Kernel::State {
  /// The code for inputs of these types.
  std::shared_ptr<const KernelCode> code_for(std::span<const Image> inputs) {
    std::string key;
    for (const Image& input : inputs) key += static_cast<char>(input.dtype());
    const std::lock_guard lock(mutex);
    std::shared_ptr<const KernelCode>& code = variants[key];
    if (!code) code = std::make_shared<const KernelCode>(settle_types(inputs));
    return code;
  }

  // A type that is neither the dialect's nor defined becomes that of the first input to have it.
  KernelCode settle_types(std::span<const Image> inputs) const {
    KernelCode code = common;
    const auto type_of = [&](std::size_t k) {
      const auto defined = code.definitions.find(types[k]);
      const std::string& name = defined == code.definitions.end() ? types[k] : defined->second;
      if (const std::optional<PixelType> type = raw::dialect_type(name)) return *type;
      throw TypeError(fmt::format(
          "{}: {} is of type {}, but must be b8, u8 to u64, i8 to i64, f32, f64 or an input's type",
          code.name, code.parameters[k].name, name));
    };
    auto input = inputs.begin();
    for (std::size_t k = 0; k < types.size(); ++k) {
      if (!code.parameters[k].is_input()) continue;
      const PixelType given = input++->dtype();
      if (!raw::dialect_type(types[k]))
        code.definitions.emplace(types[k], raw::dialect_name(given));
      if (given != type_of(k)) {
        throw TypeError(fmt::format("{}: {} is {}, but must be {}; convert it with astype",
                                    code.name, code.parameters[k].name, name_of(given),
                                    name_of(type_of(k))));
      }
    }
    for (std::size_t k = 0; k < types.size(); ++k) code.parameters[k].type = type_of(k);
    code.digest = kernel_digest(source.text, code.name, definitions_text(code.definitions));
    return code;
  }

  KernelSource source;
  KernelOptions options;
  KernelCode common;
  std::vector<std::string> types;
  std::vector<Parameter> taken;
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const KernelCode>> variants;
};

KernelSource embedded_kernel(std::string_view name) {
  if (const std::optional<std::string_view> text = cpu::embedded_text(name))
    return {std::string(*text), std::string(name)};
  throw ValueError(fmt::format(
      "kernel: no file \"{}\" was built into this program with voxmill_add_kernel", name));
}

Kernel::Kernel(KernelSource source, KernelOptions options) : state_(std::make_shared<State>()) {
  if (source.line < 1)
    throw ValueError(fmt::format("kernel: line is {}, but must be at least 1", source.line));
  raw::Signature signature = raw::read_signature(source, options.name);
  raw::check_halo(signature.name, options.halo);
  if (!(options.cost > 0 && options.cost <= 1e15)) {
    throw ValueError(fmt::format("{}: cost is {}, but must be above 0 and at most 1e15",
                                 signature.name, options.cost));
  }
  int words = kLeadingWords;
  for (const KernelParameter& parameter : signature.parameters) {
    const bool is_scalar = parameter.role == Role::scalar;
    words += is_scalar ? 1 : kArrayWords + 1;
    if (is_scalar || parameter.is_input()) state_->taken.push_back({parameter.name, is_scalar});
  }
  if (words > kMostWords) {
    throw ValueError(fmt::format(
        "{}: the parameters take {} words, {} for an array and 1 for a scalar, but may take {}",
        signature.name, words - kLeadingWords, kArrayWords + 1, kMostWords - kLeadingWords));
  }
  state_->common = common_code(source, options, signature);
  state_->types = std::move(signature.types);
  state_->source = std::move(source);
  state_->options = std::move(options);
}

std::vector<Image> Kernel::operator()(const std::vector<Operand>& arguments,
                                      const LaunchOptions& launch) const {
  const std::vector<Parameter>& taken = state_->taken;
  if (arguments.size() != taken.size()) {
    throw TypeError(fmt::format("{}: there are {} arguments, but it takes {}", name(),
                                arguments.size(), taken.size()));
  }
  std::vector<Image> inputs;
  inputs.reserve(taken.size());
  for (std::size_t k = 0; k < taken.size(); ++k) {
    const auto* image = std::get_if<Image>(&arguments[k].value);
    if ((image == nullptr) != taken[k].is_scalar) {
      throw TypeError(fmt::format(
          "{}: {} is {}", name(), taken[k].name,
          image == nullptr ? "a number, but must be an image" : "an image, but must be a number"));
    }
    if (image != nullptr) inputs.push_back(*image);
  }

  KernelCall call{.code = state_->code_for(inputs), .cost = options().cost};
  auto argument = arguments.begin();
  for (const KernelParameter& parameter : call.code->parameters) {
    if (parameter.role == Role::scalar)
      call.scalars.push_back(scalar_bits(*call.code, parameter, *argument++));
    if (parameter.is_input()) ++argument;
  }
  raw::check_halo(name(), launch.halo);
  raw::lay_out(call, inputs, launch.halo.empty() ? options().halo : launch.halo, launch);
  return call_kernel(std::move(call), inputs);
}

const std::string& Kernel::name() const { return state_->common.name; }
const KernelSource& Kernel::source() const { return state_->source; }
const KernelOptions& Kernel::options() const { return state_->options; }
std::span<const Kernel::Parameter> Kernel::parameters() const { return state_->taken; }

}  // namespace voxmill

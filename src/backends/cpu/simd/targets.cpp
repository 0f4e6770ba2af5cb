#include "backends/cpu/simd/targets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <algorithm>
#include <atomic>

#include "backends/cpu/cpu.hpp"
#include "core/os.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::cpu {
namespace {

const std::vector<std::int64_t>& runnable() {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

std::string_view target_name(std::int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  if (target == HWY_AVX2) return "avx2";
  return target == HWY_NEON ? "neon" : "portable";
}

std::atomic<std::int64_t> chosen = 0;

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const std::int64_t target : runnable()) names.emplace_back(target_name(target));
  return names;
}

void use_simd(std::string_view target) {
  const auto found = std::ranges::find(runnable(), target, target_name);
  if (found == runnable().end()) {
    throw ValueError(fmt::format("VOXMILL_SIMD is \"{}\", but this processor runs only {}", target,
                                 fmt::join(simd_targets(), ", ")));
  }
  hwy::DisableTargets(*found - 1);  // Faster targets have lower bits.
  chosen = *found;
}

std::string_view settle_simd() {
  if (chosen == 0) use_simd(os::environment("VOXMILL_SIMD").value_or(simd_targets().front()));
  return target_name(chosen);
}

}  // namespace voxmill::cpu

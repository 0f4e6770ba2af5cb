#include "backends/cpu/cpu.hpp"

#include <fmt/format.h>

#include "backends/cpu/forms.hpp"
#include "backends/cpu/layout.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/simd/targets.hpp"
#include "backends/cpu/workers.hpp"
#include "core/copy.hpp"
#include "core/os.hpp"

namespace voxmill::cpu {
namespace {

class Cpu final : public Device {
 public:
  Place place() const override { return {}; }

  Hardware hardware() const override { return {Hardware::Kind::cpu, thread_count()}; }
  Device& lane(int /*number*/) override { return *this; }
  std::int64_t free_memory() override { return os::free_memory(); }

  Buffer allocate(PixelType type, const Shape& shape) override {
    return allocate_host(type, shape);
  }

  void copy(const Buffer& from, const Buffer& to) override { copy_samples(from, to); }

  bool fuses(const pattern::Lines& lines, const Shape& shape) const override {
    return cpu::fuses(lines, shape);
  }

  void run(const Pass& given) override {
    settle_simd();
    const ExactFloats exact;
    Pass pass = given;
    copy_transposed_inputs(pass.load);
    copy_transposed_inputs(pass.store);
    if (pattern::operator_of(pass.pattern) == nullptr) lengthen_rows(pass);
    std::visit([&](const auto& pattern) { cpu::run(pattern, pass); }, pass.pattern);
  }

  void run_kernel(const KernelLaunch& launch) override { run_form(launch); }

  void synchronize() override {}
};

}  // namespace

Device& device() {
  static Cpu cpu;
  return cpu;
}

std::string description() {
  return fmt::format("{} thread{}, {}", thread_count(), thread_count() == 1 ? "" : "s",
                     settle_simd());
}

}  // namespace voxmill::cpu

#include "backends/cpu/forms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "backends/cpu/cpu.hpp"
#include "backends/cpu/workers.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/kernel/form.hpp"

namespace voxmill {
namespace {

struct Forms {
  std::mutex mutex;
  std::multimap<std::string_view, std::string_view> texts;
  std::map<std::string, detail::KernelForm> by_digest;
};

Forms& forms() {
  static auto* const all = new Forms;
  return *all;
}

detail::KernelForm find_form(const KernelCode& code) {
  const std::lock_guard lock(forms().mutex);
  const auto found = forms().by_digest.find(code.digest);
  return found == forms().by_digest.end() ? nullptr : found->second;
}

}  // namespace

bool detail::add_kernel_form(const EmbeddedFile& file, std::string_view kernel, KernelForm form) {
  const std::lock_guard lock(forms().mutex);
  forms().texts.emplace(file.name, file.text);
  forms().by_digest[kernel_digest(file.text, kernel, file.definitions)] = form;
  return true;
}

namespace cpu {

std::optional<std::string_view> embedded_text(std::string_view name) {
  const std::lock_guard lock(forms().mutex);
  const auto [first, last] = forms().texts.equal_range(name);
  if (first == last) return std::nullopt;
  if (std::count(first, last, *first) != std::distance(first, last))
    throw ValueError(fmt::format("kernel: different files are embedded as \"{}\"", name));
  return first->second;
}

bool has_form(const KernelCode& code) { return find_form(code) != nullptr; }

void refuse_without_form(const KernelCode& code) {
  throw ValueError(fmt::format(
      "{}: the kernel was not compiled for the CPU; use a CUDA or OpenCL device, or build its "
      "file in with CMake's voxmill_add_kernel(target file {})",
      code.name, definitions_text(code.definitions)));
}

void run_form(const KernelLaunch& launch) {
  const detail::KernelForm form = find_form(launch.code);
  if (form == nullptr) refuse_without_form(launch.code);
  for (const Buffer& buffer : launch.cleared) std::memset(buffer.address(), 0, buffer.bytes());
  const std::int64_t blocks = launch.blocks();
  if (blocks == 0) return;
  const std::vector<std::int64_t> words = launch.words();
  // Blocks may differ in cost, and a job stops only between tasks.
  const std::int64_t run =
      std::clamp<std::int64_t>(blocks / (16 * std::int64_t{thread_count()}), 1, 64);
  share(divide_up(blocks, run), thread_count(), [&](Tasks& tasks) {
    while (const std::optional<std::int64_t> task = tasks.next())
      form(words.data(), *task * run, std::min(*task * run + run, blocks));
  });
}

}  // namespace cpu
}  // namespace voxmill

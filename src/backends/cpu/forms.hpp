// Users' kernels that were compiled into the program for the CPU.
#pragma once

#include <optional>
#include <string_view>

#include "backends/kernel_launch.hpp"

namespace voxmill::cpu {

/// The text of the file that was embedded under this name.
std::optional<std::string_view> embedded_text(std::string_view name);

bool has_form(const KernelCode& code);
/// The `ValueError` that says how to get a form.
[[noreturn]] void refuse_without_form(const KernelCode& code);

void run_form(const KernelLaunch& launch);

}  // namespace voxmill::cpu

#include "runtime/kernels.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "backends/kernel_launch.hpp"
#include "backends/tally.hpp"
#include "core/job.hpp"
#include "runtime/transfer.hpp"

namespace voxmill::runtime {

using Role = KernelParameter::Role;

void find_launches(const Plan& plan, Regions& regions) {
  std::unordered_map<const KernelCall*, int> firsts;
  for (int number = 0; number < std::ssize(plan.stages); ++number) {
    const KernelOutput* kernel = plan.stages[number].vertex.kernel();
    if (kernel == nullptr) continue;
    int first = number;
    if (kernel->call->outputs.size() > 1)
      first = firsts.try_emplace(kernel->call.get(), number).first->second;
    if (plan.stages[first].inputs != plan.stages[number].inputs) first = number;
    regions[number].launcher = first;
    regions[first].launched.push_back(number);
  }
}

bool launches(const Stage& stage, const Region& region) {
  if (region.launched.empty() || !region.box) return false;
  Shape pixels = region.box->shape;
  pixels[kC] = 1;
  return stage.vertex.is_global() || sample_count(pixels) > 0;
}

Box kernel_box(const KernelCall& call, const Box& domain, const Shape& shape) {
  if (!call.halo) return {{}, shape};
  Box box = domain;
  box.start[kC] = 0;
  box.shape[kC] = shape[kC];
  return box;
}

Box kernel_input_box(const KernelCall& call, const Box& domain, std::size_t k, const Shape& shape) {
  for (const KernelParameter& parameter : call.code->parameters) {
    if (parameter.is_input() && k-- == 0 && parameter.role == Role::table) return {{}, shape};
  }
  return kernel_box(call, domain, shape);
}

double kernel_work(const KernelCall& call, const Box& domain) {
  return call.cost * static_cast<double>(call.items.value_or(sample_count(domain.shape)));
}

std::vector<Buffer> run_kernel(Device& lane, const KernelCall& call, const Box& domain,
                               std::span<const Buffer> inputs) {
  KernelLaunch launch{*call.code, call.scalars, domain,
                      call.items.value_or(sample_count(domain.shape))};
  launch.arrays.reserve(call.code->parameters.size());
  std::vector<Buffer> outputs;
  outputs.reserve(call.outputs.size());
  auto input = inputs.begin();
  for (const KernelParameter& parameter : call.code->parameters) {
    if (parameter.role == Role::scalar) continue;
    if (parameter.is_input()) {
      const bool suits = parameter.role != Role::inout && input->is_dense();
      launch.arrays.push_back(suits ? *input : copy_to(lane, *input, lane.place()));
      ++input;
    } else {
      const Shape shape = kernel_box(call, domain, call.outputs[outputs.size()].shape).shape;
      launch.arrays.push_back(lane.allocate(parameter.type, shape));
      if (parameter.role == Role::out && sample_count(shape) > 0)
        launch.cleared.push_back(launch.arrays.back());
    }
    if (parameter.is_output()) outputs.push_back(launch.arrays.back());
  }
  const bool is_traced = current_trace() != nullptr;
  const Span span(is_traced ? fmt::format("kernel {} on {}", call.code->name, to_text(lane.place()))
                            : "");
  lane.run_kernel(launch);
  if (is_traced) lane.synchronize();
  ++tally.passes;
  tally.samples += sample_count(domain.shape);
  return outputs;
}

}  // namespace voxmill::runtime

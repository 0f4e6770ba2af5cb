#include "voxmill/graph/operators/project.hpp"

#include <algorithm>
#include <bit>

#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"
#include "expr/assembler.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Project;

// A thread takes one run where `lay_runs` reckons with a batch. Blocks past the end do nothing.
constexpr std::int64_t kMostBatch = 4;

// The blocks from `first` up to `end`, as a pass of their own.
Pass part_of(const Project& project, Pass pass, std::int64_t first, std::int64_t end) {
  const Axis axis = project.axis;
  Box results{{}, pass.output.shape};
  results.start[axis] = first;
  results.shape[axis] = end - first;
  Box samples{{}, pass.domain.shape};
  samples.start[axis] = first * project.block;
  samples.shape[axis] = std::min(end * project.block, samples.shape[axis]) - samples.start[axis];
  for (Buffer& input : pass.load.inputs) input = input.crop(samples);
  for (const Table& table : pass.tables) pass.store.inputs.push_back(table.buffer);
  for (Buffer& input : pass.store.inputs) input = input.crop(results);
  pass.output = pass.output.crop(results);
  pass.domain.start[axis] += samples.start[axis];
  pass.domain.shape = samples.shape;
  return pass;
}

// The order of a float sum is laid down; the others go the way of memory.
bool goes_along(const Project& project, const Pass& pass, std::int64_t length) {
  if (length <= Project::kLanes) return false;
  if (is_float(project.total_type())) return project.axis == kX;
  return std::ranges::any_of(pass.load.inputs, [&](const Buffer& input) {
    return std::abs(input.strides[project.axis]) == 1;
  });
}

// The blocks have one length.
void run_blocks(const Project& project, GpuDevice& device, const Pass& pass) {
  const std::int64_t length = pass.domain.shape[project.axis] / pass.output.shape[project.axis];
  const bool is_along = goes_along(project, pass, length);
  Launch launch =
      is_along ? Launch(pass, {"totals.cl", "project_along.cl"}, project.total_type())
               : Launch(pass, {"runs.cl", "totals.cl", "project_across.cl"}, project.total_type());

  Dimension within = launch.dimension(project.axis);
  within.extent = within.domain = length;
  const std::size_t loads = within.strides.size() - pass.store.inputs.size() - 1;
  std::vector<Dimension> results;
  for (const Axis axis : kAllAxes) {
    Dimension& dimension = results.emplace_back(launch.dimension(axis));
    dimension.domain = dimension.extent;
    for (std::size_t k = 0; k < loads && axis == project.axis; ++k) dimension.strides[k] *= length;
  }
  std::fill(within.strides.begin() + static_cast<std::ptrdiff_t>(loads), within.strides.end(), 0);
  launch.dimensions = collapse(std::move(results));
  launch.dimensions.insert(launch.dimensions.begin(), std::move(within));
  launch.define("SUMS", project.kind == Project::Kind::sum ? 1 : 0);
  launch.define("WRAPS", is_float(project.total_type()) ? 0 : 1);
  launch.define("CONTINUES", std::ssize(pass.tables));

  const std::int64_t lines = sample_count(pass.output.shape);
  const bool is_lean = device.hardware().kind == Hardware::Kind::emulated ||
                       pass.load.program.code.size() > 40 || pass.load.inputs.size() > 1;
  const std::uint64_t steps = is_along ? divide_up(length, Project::kLanes) : length;
  launch.define("DEPTH", std::min<std::int64_t>(std::bit_ceil(steps), is_lean ? 2 : 8));
  if (is_along) {
    const int together = launch.grid.threads / Project::kLanes;
    launch.define("LANES", Project::kLanes);
    launch.number("lines", lines);
    launch.grid.blocks = divide_up(lines, together);
    launch.grid.local_bytes = together * (Project::kLanes + 1) * size_of(project.total_type());
  } else {
    launch.grid.threads = 64;
    launch.grid.blocks = kMostBatch * lay_runs(launch, pass, 1, false);
  }
  device.submit(launch);
}

expr::Program with_term(const Project& project, const expr::Program& load) {
  expr::Assembler assembler;
  const std::int32_t sample =
      assembler.add(load, [&](const expr::Instruction& read) { return assembler.add(read); })[0];
  const std::vector<std::int32_t> term =
      assembler.add(expr::compile(project.term(expr::input(0, project.type))),
                    [sample](const expr::Instruction& /*read*/) { return sample; });
  return std::move(assembler).finish(term);
}

void run(const Project& project, GpuDevice& device, const Pass& given) {
  Pass pass = given;
  pass.load.program = with_term(project, given.load.program);
  const std::int64_t all = pass.output.shape[project.axis];
  const std::int64_t whole = pass.domain.shape[project.axis] / project.block;
  if (whole > 0) run_blocks(project, device, part_of(project, pass, 0, whole));
  if (whole < all) run_blocks(project, device, part_of(project, pass, whole, all));
}

const Runs<Project> kRuns(&run);

}  // namespace
}  // namespace voxmill::gpu

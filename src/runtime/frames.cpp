#include "runtime/frames.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/gpu/gpu.hpp"
#include "runtime/background.hpp"
#include "runtime/budget.hpp"
#include "runtime/outputs.hpp"
#include "runtime/schedule.hpp"
#include "runtime/settings.hpp"
#include "runtime/transfer.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::runtime {
namespace {

class EveryFrame final : public graph::Source {
 public:
  Buffer read(const Box& /*box*/) const override {
    throw ValueError(
        "stream: the function is called once, with an image that stands for every frame, so it "
        "cannot ask for that image's pixels or for a number made from them");
  }
};

// A copy at the lane's place. One without gaps keeps its layout, such as planes of colours.
Buffer snapshot(Device& lane, const Buffer& frame) {
  std::array axes = kAllAxes;
  std::ranges::sort(axes, {}, [&](Axis axis) { return frame.strides[axis]; });
  std::int64_t run = 1;
  for (const Axis axis : axes) {
    if (frame.shape[axis] > 1 && frame.strides[axis] != run)
      return copy_to(lane, frame, lane.place());
    run *= frame.shape[axis];
  }
  Buffer block = frame;
  block.shape = {1, 1, 1, run, 1};
  block.strides = dense_strides(block.shape);
  block = copy_to(lane, block, lane.place());
  std::tie(block.shape, block.strides) = std::tie(frame.shape, frame.strides);
  return block;
}

}  // namespace

FrameWork::FrameWork(const ImageInfo& frame, const FrameFunction& function)
    : frame_(graph::sourced(frame, std::make_shared<EveryFrame>())), images_(function(frame_)) {
  for (const Image& image : images_) {
    infos_.push_back(image.info());
    wanted_.push_back({{{}, image.info().shape}});
  }
  compute_constants();
  run_job([&] { add_lanes(); });
}

void FrameWork::compute_constants() {
  const Walk graph = settled_walk(images_);
  std::vector<bool> varies;
  std::vector<Image> constants;
  const auto need = [&](int number) {
    if (!varies[number]) constants.emplace_back(graph.vertices[number].node);
  };
  for (const Vertex& vertex : graph.vertices) {
    varies.push_back(vertex.node == frame_.node() ||
                     std::ranges::any_of(vertex.inputs, [&](int input) { return varies[input]; }));
    if (varies.back()) std::ranges::for_each(vertex.inputs, need);
  }
  std::ranges::for_each(graph.outputs, need);
  std::erase_if(constants,
                [](const Image& image) { return image.node()->state().pixels.has_value(); });
  if (!constants.empty()) compute_into(kept(constants));
}

void FrameWork::add_lanes() {
  const Walk graph = walk(images_);
  devices_ = choose_devices(graph, named_devices(), {}, true);
  // Frames come out in order, so a slow device would hold up the others.
  std::erase_if(devices_, [](const Candidate& candidate) {
    return candidate.contends || candidate.speed < 0.5;
  });
  const std::vector<Delivery> deliveries(images_.size());
  std::int64_t host_bytes = budget_at({}) - kept_share(budget_at({}));
  for (const Candidate& candidate : devices_) {
    Device& device = *candidate.device;
    Plan plan = make_plan(graph, device);
    const Regions regions = find_regions(plan, wanted_);
    const Footprint peak = measure(plan, regions, device.place(), deliveries).peak;
    const std::int64_t count = std::min(
        {device.hardware().kind == Hardware::Kind::gpu ? std::int64_t{4} : 2,
         host_bytes / (peak.host + 1), work_share(budget_at(device.place())) / (peak.device + 1)});
    if (count == 0) continue;
    host_bytes -= count * peak.host;
    for (Stage& stage : plan.stages) {
      if (stage.vertex.pixels)
        stage.vertex.pixels = move_to(device, *stage.vertex.pixels, device.place());
    }
    device.synchronize();
    for (int number = 0; number < count; ++number)
      lanes_.push_back({&device.lane(number), plan, regions});
  }
  if (!lanes_.empty()) return;

  lanes_.push_back({&device_at({})});
  const Request trial = request_for({.type = frame_.dtype(), .shape = frame_.info().shape});
  schedule(walk(images_, trial.substitutes), trial);
}

Request FrameWork::request_for(const Buffer& frame) const {
  Request request{.devices = devices_,
                  .substitutes = {{frame_.node(), graph::stored(frame_.info(), frame).node()}},
                  .keeps_tables = false};
  for (std::size_t k = 0; k < images_.size(); ++k)
    request.targets.push_back(
        {images_[k], wanted_[k], std::make_shared<ToBuffer>(infos_[k], Place{}, true)});
  return request;
}

void FrameWork::check(const Buffer& frame) const {
  const ImageInfo& info = frame_.info();
  if (frame.type == info.type && frame.shape == info.shape) return;
  throw ValueError(fmt::format("stream: a frame is {} {}, but the first was {} {}",
                               to_text(frame.shape, info.axes), name_of(frame.type),
                               to_text(info.shape, info.axes), name_of(info.type)));
}

Buffer FrameWork::take(std::size_t lane, const Buffer& frame) {
  Device& device = *lanes_[lane].device;
  if (frame.place.is_host()) return snapshot(device, frame);
  // The main queue may still be making the frame, and may overwrite it next.
  device_at(frame.place).synchronize();
  Buffer copy = snapshot(device, frame);
  device.synchronize();
  return copy;
}

std::vector<Buffer> FrameWork::run(std::size_t number, Buffer frame) {
  auto& [device, plan, regions] = lanes_[number];
  std::vector<Buffer> results;
  if (plan.stages.empty()) {
    const Request request = request_for(frame);
    run_request(walk(images_, request.substitutes), request);
    for (const Target& target : request.targets)
      results.push_back(static_cast<ToBuffer&>(*target.outlet).pixels);
    return results;
  }
  const auto input = std::ranges::find(plan.stages, frame_.node(),
                                       [](const Stage& stage) { return stage.vertex.node; });
  if (input != plan.stages.end()) input->vertex.pixels = std::move(frame);
  BoxReader reader;
  std::vector<Computed> computed = execute(plan, regions, wanted_, {*device, reader});
  if (input != plan.stages.end()) input->vertex.pixels.reset();
  for (std::size_t k = 0; k < computed.size(); ++k) {
    ToBuffer outlet(infos_[k], {}, true);
    if (device->hardware().kind == Hardware::Kind::gpu)
      outlet.pixels =
          gpu::lend_pinned(device->place(), infos_[k].type, infos_[k].shape).value_or(Buffer{});
    outlet.take(*device, wanted_[k].box, std::move(computed[k]));
    results.push_back(std::move(outlet.pixels));
  }
  return results;
}

}  // namespace voxmill::runtime

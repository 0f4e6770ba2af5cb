#include "runtime/demand.hpp"

#include <algorithm>
#include <array>
#include <memory_resource>

#include "backends/cpu/cpu.hpp"
#include "core/grid.hpp"
#include "runtime/kernels.hpp"
#include "runtime/late.hpp"
#include "runtime/listing.hpp"
#include "runtime/transfer.hpp"

namespace voxmill::runtime {
namespace {

// Rough costs in operations, from docs/performance.md.
constexpr double kPerPass = 3e5;
constexpr double kPerRow = 1e3;
constexpr double kPerFileRow = 3e4;
constexpr double kPerByteMoved = 4;
constexpr double kPerByteDecoded = 20;

constexpr double kOperationsPerCoreSecond = 30e9;
constexpr double kOperationsPerEmulatedUnitSecond = 3e9;
constexpr double kOperationsPerGpuUnitSecond = 60e9;
constexpr double kTransferBytesPerSecond = 20e9;

// Far more than any memory, and such that sums of many cannot overflow.
std::int64_t bytes_in(const Box& box, PixelType type) {
  double bytes = size_of(type);
  for (const std::int64_t length : box.shape) bytes *= static_cast<double>(length);
  return static_cast<std::int64_t>(std::min(bytes, 0x1p48));
}

std::int64_t bytes_in(const Box& box, const Stage& stage) {
  return bytes_in(box, stage.vertex.info().type);
}

double rows_in(const Box& box) {
  return static_cast<double>(box.shape[kT] * box.shape[kZ] * box.shape[kY]);
}

// Follows what the executor does.
class Meter {
 public:
  Meter(const Plan& plan, const Regions& regions, Place place)
      : plan_(plan), regions_(regions), place_(place), held_(plan.stages.size(), &memory_) {}

  Demand run(std::span<const Delivery> deliveries, std::int64_t cached_bytes) && {
    for (std::size_t k = 0; k < plan_.outputs.size(); ++k) {
      held_[plan_.outputs[k]].is_result |=
          deliveries.empty() || (deliveries[k].is_result && deliveries[k].place == place_);
    }
    for (int number = 0; number < std::ssize(plan_.stages); ++number) {
      const Stage& stage = plan_.stages[number];
      held_[number].owner = number;
      if (!regions_[number].box) continue;
      if (stage.vertex.is_leaf()) {
        add_leaf(number, cached_bytes);
      } else if (stage.is_alias) {
        held_[number].place = held_[stage.inputs[0]].place;
        held_[number].owner = held_[stage.inputs[0]].owner;
        const graph::View* view = stage.vertex.view();
        held_[number].is_scattered =
            held_[stage.inputs[0]].is_scattered ||
            (view != nullptr && (view->from[kX] != kX || view->step[kX] != 1));
      } else if (stage.vertex.kernel() != nullptr) {
        held_[number].place = place_;
        if (launches(stage, regions_[number])) add_launch(number);
      } else {
        add_pass(number);
      }
      ++held_[held_[number].owner].users;
      for (const int input : stage.inputs) {
        if (plan_.stages[input].last_reader == number) let_go(input);
      }
    }
    for (std::size_t k = 0; k < deliveries.size(); ++k) {
      const int number = plan_.outputs[k];
      if (held_[number].place == deliveries[k].place) continue;
      (deliveries[k].place.is_host() ? demand_.downloaded : demand_.uploaded) += bytes_at(number);
      if (!deliveries[k].is_result) take(number, deliveries[k].place, bytes_at(number));
    }
    return demand_;
  }

 private:
  struct Held {
    Place place;
    Footprint bytes;
    /// The stage whose memory this one's result lies in.
    int owner = 0;
    int users = 0;
    bool is_result = false;
    bool is_dropped = false;
    /// Whether the host may have to gather its rows in a copy first.
    bool is_scattered = false;
  };

  std::int64_t bytes_at(int number) const {
    if (per_label_of(plan_.stages[number]) != nullptr) return 0;
    return bytes_in(regions_[number].box.value_or(Box{}), plan_.stages[number]);
  }

  void take(int number, Place place, std::int64_t bytes) {
    held_[number].bytes.at(place) += bytes;
    borrow(place, bytes);
    live_.at(place) += bytes;
  }

  // Memory that is needed for a moment, beside what is held.
  void borrow(Place place, std::int64_t bytes) {
    demand_.peak.at(place) = std::max(demand_.peak.at(place), live_.at(place) + bytes);
  }

  void let_go(int number) {
    Held& owner = held_[held_[number].owner];
    if (std::exchange(held_[number].is_dropped, true) || --owner.users > 0) return;
    live_.host -= owner.bytes.host;
    live_.device -= owner.bytes.device;
  }

  void add_leaf(int number, std::int64_t cached_bytes) {
    const Stage& stage = plan_.stages[number];
    const Box& box = *regions_[number].box;
    const Box inside = overlap(box, {{}, stage.shape()});
    held_[number].place = stage.vertex.pixels ? stage.vertex.pixels->place : Place{};
    held_[number].is_scattered = stage.vertex.pixels && !has_dense_rows(*stage.vertex.pixels);
    if (inside != box) take(number, held_[number].place, bytes_at(number));
    if (!stage.vertex.source) return;

    take(number, {}, bytes_at(number));
    demand_.work += kPerByteMoved * static_cast<double>(bytes_at(number));
    const std::optional<Shape> chunk = stage.vertex.source->chunk();
    if (!chunk) {
      if (box.shape[kX] < stage.shape()[kX]) demand_.overhead += kPerFileRow * rows_in(box);
      return;
    }
    // Each thread has a chunk, packed and unpacked.
    const Box chunks = rounded_out(inside, *chunk, stage.shape());
    const std::int64_t at_once =
        std::min(bytes_in(chunks, stage), cpu::thread_count() * bytes_in({{}, *chunk}, stage));
    borrow({}, 2 * at_once);
    Box slab = chunks;
    for (const Axis axis : {kY, kX}) slab.shape[axis] = stage.shape()[axis];
    const double decoding =
        kPerByteDecoded * static_cast<double>(bytes_in(
                              bytes_in(slab, stage) <= cached_bytes ? inside : chunks, stage));
    demand_.decoding += decoding;
    demand_.work += decoding;
  }

  void bring(int input) {
    if (std::exchange(held_[input].place, place_) == place_) return;
    take(held_[input].owner, place_, bytes_at(input));
    (place_.is_host() ? demand_.downloaded : demand_.uploaded) += bytes_at(input);
    demand_.work += kPerByteMoved * static_cast<double>(bytes_at(input));
  }

  // Whether a stage's result is sure to have no gaps once it is on the device.
  bool is_dense(int number, const Box& part) const {
    const Stage& stage = plan_.stages[number];
    const std::optional<Buffer>& pixels = stage.vertex.pixels;
    if (pixels && pixels->place == place_) return pixels->crop(part).is_dense();
    const bool is_cropped = stage.vertex.kernel() != nullptr && part.shape != stage.shape();
    return regions_[number].box == part && !stage.is_alias && !is_cropped;
  }

  void add_launch(int number) {
    const Stage& stage = plan_.stages[number];
    const Region& region = regions_[number];
    const KernelCall& call = *stage.vertex.kernel()->call;
    // Dense copies of inputs, and outputs that nothing reads.
    std::int64_t passing = 0;
    for (std::size_t k = 0; k < stage.inputs.size(); ++k) {
      const Stage& input = plan_.stages[stage.inputs[k]];
      const Box part = input_box(stage, region, k, input.shape());
      bring(stage.inputs[k]);
      if (!is_dense(stage.inputs[k], part)) passing += bytes_in(part, input);
    }
    for (int k = 0; k < std::ssize(call.outputs); ++k) {
      const Box made = kernel_box(call, region.domain, call.outputs[k].shape);
      const std::int64_t bytes = bytes_in(made, call.outputs[k].type);
      const auto sibling = std::ranges::find_if(region.launched, [&](int other) {
        return plan_.stages[other].vertex.kernel()->number == k && regions_[other].box;
      });
      if (sibling == region.launched.end()) {
        passing += bytes;
      } else if (!held_[*sibling].is_result || regions_[*sibling].box != made) {
        take(*sibling, place_, bytes);
      }
    }
    borrow(place_, passing);
    demand_.work += kernel_work(call, region.domain);
    demand_.overhead += kPerPass;
  }

  void add_pass(int number) {
    const Stage& stage = plan_.stages[number];
    const Region& region = regions_[number];
    std::int64_t gathered = 0;
    for (const int input : std::span(stage.inputs).first(stage.given_count())) {
      if (held_[input].is_scattered && held_[input].place.is_host()) gathered += bytes_at(input);
      bring(input);
    }
    held_[number].place = place_;
    if (!held_[number].is_result) take(number, place_, bytes_at(number));
    borrow({}, gathered);
    // Some of a window's work is done in the halo too.
    const auto domain = static_cast<double>(sample_count(region.domain.shape));
    demand_.work += stage.traits.operations *
                    (stage.vertex.reduces()
                         ? domain
                         : (domain + static_cast<double>(sample_count(region.box->shape))) / 2);
    borrow(place_, static_cast<std::int64_t>(std::min(stage.traits.scratch * domain, 0x1p48)));
    demand_.overhead += kPerPass + kPerRow * rows_in(region.domain);
    if (stage.late) add_late(measure_late(stage, region.domain, place_));
  }

  void add_late(const Demand& source) {
    borrow({}, source.peak.host);
    if (!place_.is_host()) borrow(place_, source.peak.device);
    demand_.work += source.work;
    demand_.decoding += source.decoding;
    demand_.overhead += source.overhead + kPerPass;
    demand_.uploaded += source.uploaded;
  }

  const Plan& plan_;
  const Regions& regions_;
  Place place_;
  std::array<std::byte, 1024> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::vector<Held> held_;
  Footprint live_;
  Demand demand_;
};

}  // namespace

Demand measure(const Plan& plan, const Regions& regions, Place place,
               std::span<const Delivery> deliveries, std::int64_t cached_bytes) {
  return Meter(plan, regions, place).run(deliveries, cached_bytes);
}

double expected_seconds(const Hardware& hardware, double work, std::int64_t moved_bytes) {
  const double rate = hardware.kind == Hardware::Kind::cpu   ? kOperationsPerCoreSecond
                      : hardware.kind == Hardware::Kind::gpu ? kOperationsPerGpuUnitSecond
                                                             : kOperationsPerEmulatedUnitSecond;
  return work / rate / hardware.units + static_cast<double>(moved_bytes) / kTransferBytesPerSecond;
}

}  // namespace voxmill::runtime

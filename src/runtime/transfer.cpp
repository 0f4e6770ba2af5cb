#include "runtime/transfer.hpp"

#include <cstdlib>

#include "backends/tally.hpp"
#include "core/copy.hpp"
#include "core/job.hpp"
#include "runtime/choice.hpp"

namespace voxmill::runtime {
namespace {

Device& queue_at(Device& lane, Place place) {
  return lane.place() == place ? lane : device_at(place);
}

}  // namespace

bool has_dense_rows(const Buffer& buffer) {
  return (buffer.shape[kC] == 1 || buffer.strides[kC] == 1) &&
         (buffer.shape[kX] == 1 || buffer.strides[kX] == buffer.shape[kC]);
}

void run_pass(Device& lane, const Pass& pass) {
  const bool is_traced = current_trace() != nullptr;
  const Span span(is_traced ? describe_pattern(pass) + " on " + to_text(lane.place()) : "");
  lane.run(pass);
  if (is_traced) lane.synchronize();
  ++tally.passes;
  tally.samples += sample_count(is_reduction(pass.pattern) ? pass.domain.shape : pass.output.shape);
}

Buffer allocate_at(Device& lane, Place place, PixelType type, const Shape& shape) {
  return queue_at(lane, place).allocate(type, shape);
}

void copy_into(Device& lane, const Buffer& from, const Buffer& to) {
  if (to.bytes() == 0) return;
  if (from.place == to.place) {
    if (to.place.is_host() && (has_dense_rows(from) || !to.is_dense())) {
      const Span span("copy", to.bytes());
      return copy_samples(from, to);
    }
    return run_pass(
        queue_at(lane, to.place),
        {.domain = {{}, from.shape}, .load = {expr::identity(from.type), {from}}, .output = to});
  }
  if (from.place.is_host() ? !has_dense_rows(from) : !from.is_dense())
    return copy_into(lane, copy_to(lane, from, from.place), to);
  if (!to.place.is_host() && !from.place.is_host())
    return copy_into(lane, copy_to(lane, from, {}), to);
  if (!to.place.is_host() && !to.is_dense())
    return copy_into(lane, copy_to(lane, from, to.place), to);

  const Span span(to.place.is_host() ? "download" : "upload", to.bytes());
  queue_at(lane, to.place.is_host() ? from.place : to.place).copy(from, to);
  (to.place.is_host() ? tally.bytes_downloaded : tally.bytes_uploaded) += to.bytes();
}

Buffer copy_to(Device& lane, const Buffer& buffer, Place place) {
  Buffer copy = allocate_at(lane, place, buffer.type, buffer.shape);
  copy_into(lane, buffer, copy);
  return copy;
}

Buffer move_to(Device& lane, Buffer buffer, Place place) {
  return buffer.place == place ? std::move(buffer) : copy_to(lane, buffer, place);
}

}  // namespace voxmill::runtime

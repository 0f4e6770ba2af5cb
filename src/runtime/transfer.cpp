#include "runtime/transfer.hpp"

#include "backends/tally.hpp"
#include "runtime/choice.hpp"

namespace voxmill::runtime {

void run_pass(Device& device, const Pass& pass) {
  device.run(pass);
  ++tally.passes;
  tally.samples += sample_count(is_reduction(pass.pattern) ? pass.domain.shape : pass.output.shape);
}

Buffer copy_to(const Buffer& buffer, Place place) {
  if (buffer.place != place && !buffer.is_dense()) {
    return copy_to(copy_to(buffer, buffer.place), place);
  }
  if (buffer.place != place && !buffer.place.is_host() && !place.is_host()) {
    return copy_to(copy_to(buffer, Place{}), place);
  }
  Buffer copy = device_at(place).allocate(buffer.type, buffer.shape);
  if (copy.bytes() == 0) return copy;
  if (buffer.place == place) {
    run_pass(device_at(place), {.domain = {{}, buffer.shape},
                                .load = {expr::identity(buffer.type), {buffer}},
                                .output = copy});
  } else {
    device_at(place.is_host() ? buffer.place : place).copy(buffer, copy);
    (place.is_host() ? tally.bytes_downloaded : tally.bytes_uploaded) += copy.bytes();
  }
  return copy;
}

Buffer move_to(Buffer buffer, Place place) {
  return buffer.place == place ? std::move(buffer) : copy_to(buffer, place);
}

}  // namespace voxmill::runtime

// Where work runs, in how much memory, and who is told about it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "voxmill/core/trace.hpp"

namespace voxmill {

struct Progress {
  /// Voxels. Work that sweeps over an image several times counts them each time.
  std::int64_t done = 0;
  std::int64_t total = 0;
  /// Since the work began.
  double seconds = 0;
};

/// What is left out stays as it was.
struct Settings {
  /// "cpu", "cuda:N", "opencl:N", a list of these with commas, "all" or "auto". The default is
  /// `VOXMILL_DEVICE`, and then "auto": the GPU that holds the data, or one that repays transfer
  /// and start-up, else the CPU.
  std::optional<std::string> device;
  /// Bytes of working memory on the host, and as many on each device. The default is
  /// `VOXMILL_MEMORY`, and then a share of what is free. Arrays that the caller passes in or gets
  /// back do not count.
  std::optional<std::int64_t> memory;
  std::shared_ptr<Trace> trace;
  /// Called on the thread that waits for pixels, ten times a second and when they are done. If it
  /// throws, the work stops and the exception reaches the caller.
  std::function<void(const Progress&)> progress;
};

/// Puts settings in force for the calling thread while it lives. An unknown or missing device, or a
/// budget that is not positive, is a `ValueError`.
class Use {
 public:
  explicit Use(Settings settings);
  explicit Use(std::string_view device) : Use(Settings{.device = std::string(device)}) {}
  ~Use();
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;

 private:
  Settings previous_;
};

/// Reads a size such as "2GB", "1.5 GiB", "500M" or "4096". kB, MB, GB and TB, with or without the
/// B, are powers of 1000.
std::int64_t parse_bytes(std::string_view text);
/// As in "1.25 GB", rounded up.
std::string bytes_text(std::int64_t bytes);

/// From now on, every thread that waits for pixels or frames calls `check` ten times a second. It
/// stops that thread's work by throwing; this is how a program acts on Ctrl-C.
void set_interrupt_check(void (*check)());

}  // namespace voxmill

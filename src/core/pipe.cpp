#include "core/pipe.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "voxmill/core/error.hpp"

namespace voxmill::os {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view verb, const std::string& name, int code = errno) {
  throw FileError(
      fmt::format("cannot {} {}: {}", verb, name, std::generic_category().message(code)), code);
}

bool is_standard_input(const fs::path& path) { return path == "-" || path == "/dev/stdin"; }

int duplicate(int descriptor) { return ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0); }

// A pipe holds 64 kB at first, and its two ends would take turns 160 times for a frame of 10 MB.
// This is the most that Linux grants to anyone; a refusal only costs time.
void enlarge([[maybe_unused]] int descriptor) {
#ifdef F_SETPIPE_SZ
  constexpr int kBytes = 1 << 20;
  if (::fcntl(descriptor, F_GETPIPE_SZ) < kBytes) ::fcntl(descriptor, F_SETPIPE_SZ, kBytes);
#endif
}

bool becomes_ready(int descriptor, short event) {
  constexpr int kMilliseconds = 100;
  pollfd request{descriptor, event, 0};
  return ::poll(&request, 1, kMilliseconds) > 0;
}

}  // namespace

bool is_pipe(const fs::path& path) {
  std::error_code ignored;
  return is_standard_input(path) || path == "/dev/stdout" || fs::is_other(path, ignored);
}

bool is_standard_output(const fs::path& path) {
  if (path == "-" || path == "/dev/stdout") return true;
  struct stat named {};
  struct stat output {};
  return ::stat(path.c_str(), &named) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 &&
         !S_ISCHR(named.st_mode) && named.st_dev == output.st_dev && named.st_ino == output.st_ino;
}

InputPipe::InputPipe(const fs::path& path, std::function<void()> idle)
    : name_(is_standard_input(path) ? "standard input" : in_quotes(path)),
      idle_(std::move(idle)),
      descriptor_(is_standard_input(path)
                      ? duplicate(STDIN_FILENO)
                      : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
  if (!descriptor_.is_open()) fail("open", name_);
  if (::isatty(descriptor_.get()) != 0) {
    throw FileError(fmt::format("{} is a terminal; pipe the video in, or name a file", name_));
  }
  enlarge(descriptor_.get());
}

std::size_t InputPipe::read(std::span<std::byte> bytes) {
  std::size_t filled = 0;
  while (filled < bytes.size()) {
    while (!becomes_ready(descriptor_.get(), POLLIN)) idle_();
    const ssize_t count = ::read(descriptor_.get(), &bytes[filled], bytes.size() - filled);
    if (count == 0) break;
    if (count > 0) {
      filled += count;
    } else if (errno != EINTR && errno != EAGAIN) {
      fail("read", name_);
    }
  }
  return filled;
}

OutputPipe::OutputPipe(fs::path path)
    : path_(std::move(path)),
      name_(is_standard_output(path_) ? "standard output" : in_quotes(path_)) {
  std::error_code ignored;
  if (is_standard_output(path_) || !fs::is_fifo(path_, ignored)) open();
}

void OutputPipe::open() {
  descriptor_.reset(is_standard_output(path_)
                        ? duplicate(STDOUT_FILENO)
                        : ::open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
  if (!descriptor_.is_open()) fail("write to", name_);
  if (::isatty(descriptor_.get()) != 0) {
    throw FileError(
        fmt::format("{} is a terminal; pipe the video to a program, or name a file", name_));
  }
  enlarge(descriptor_.get());
}

void OutputPipe::write(std::span<const std::byte> bytes) {
  if (!descriptor_.is_open()) open();
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_.get(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(count);
    } else if (errno == EAGAIN) {
      becomes_ready(descriptor_.get(), POLLOUT);
    } else if (errno != EINTR) {
      fail("write to", name_);
    }
  }
}

}  // namespace voxmill::os

#include "core/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "core/folder.hpp"
#include "core/os.hpp"
#include "core/witness.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::os {
namespace {

namespace fs = std::filesystem;

// A process may hold about a thousand descriptors, and a program may hold more lazy images than
// that. Files past this many are opened anew for each read.
constexpr int kMostHeldOpen = 128;
std::atomic<int> held_open = 0;

void require_regular(std::string_view verb, const fs::path& path, const struct stat& status) {
  if (S_ISREG(status.st_mode)) return;
  if (S_ISDIR(status.st_mode)) cannot(verb, path, EISDIR);
  throw FileError(fmt::format("cannot {} {}: it is not a regular file", verb, in_quotes(path)));
}

fs::path absolute_path(std::string_view verb, const fs::path& path) {
  // The system would cut the name short at a zero byte, and open some other file.
  if (path.native().find('\0') != std::string::npos) cannot(verb, path, EINVAL);
  std::error_code error;
  fs::path absolute = fs::absolute(path, error);
  if (error) cannot(verb, path, error.value());
  return absolute;
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
int open_to_read(const fs::path& path) {
  return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

std::array<std::int64_t, 5> version_of(const struct stat& status) {
  return {static_cast<std::int64_t>(status.st_dev), static_cast<std::int64_t>(status.st_ino),
          status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

// The last link may name a file that does not exist yet, which `fs::canonical` would refuse.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

fs::path unused_name_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format(".voxmill-{:08x}{:08x}", random(), random());
}

// A file without a name vanishes with its process. Not every system or file system has them.
int open_unnamed([[maybe_unused]] const fs::path& folder, [[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
  if (::access("/proc/self/fd", X_OK) == 0) {
    return ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  }
#endif
  return -1;
}

// Only root may give a file away. Where even the group cannot be kept, its rights must not pass to
// the writer's group.
void copy_permissions(const struct stat& old, int descriptor) {
  const bool same_group = ::fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                          ::fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  ::fchmod(descriptor, old.st_mode & (same_group ? 0777 : 0707));
}

// False if the file ends first.
bool read_at(int descriptor, std::int64_t offset, std::span<std::byte> bytes,
             const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t count = ::pread(descriptor, bytes.data(), bytes.size(), offset);
    if (count == 0) return false;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) cannot("read", path);
    bytes = bytes.subspan(count);
    offset += count;
  }
  return true;
}

bool write_at(int descriptor, std::int64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return false;
    bytes = bytes.subspan(count);
    offset += count;
  }
  return true;
}

}  // namespace

void cannot(std::string_view verb, const fs::path& path, int code) {
  throw FileError(
      fmt::format("cannot {} {}: {}", verb, in_quotes(path), std::generic_category().message(code)),
      code);
}

std::string in_quotes(const fs::path& path) { return fmt::format("{:?}", path.string()); }

bool Descriptor::reset(int number) {
  const int old = std::exchange(number_, number);
  return old < 0 || ::close(old) == 0;
}

InputFile::InputFile(fs::path path)
    : path_(std::move(path)),
      absolute_(absolute_path("open", path_)),
      descriptor_(open_to_read(absolute_)) {
  struct stat status {};
  if (!descriptor_.is_open() || ::fstat(descriptor_.get(), &status) != 0) cannot("open", path_);
  require_regular("open", path_, status);
  size_ = status.st_size;
  version_ = version_of(status);
  if (Identity* identity = Witness::identity()) {
    identity->files.push_back({size_,
                               status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
                               is_local(absolute_) ? status.st_ino : 0});
  }
  if (++held_open > kMostHeldOpen) {
    --held_open;
    descriptor_.reset();
  }
}

InputFile::~InputFile() {
  if (descriptor_.is_open()) --held_open;
}

void InputFile::read(std::int64_t offset, std::span<std::byte> bytes) const {
  read_many([&](const ReadBytes& read) { read(offset, bytes); });
}

void InputFile::read_many(const std::function<void(const ReadBytes&)>& function) const {
  const Descriptor reopened(descriptor_.is_open() ? -1 : open_to_read(absolute_));
  const int descriptor = descriptor_.is_open() ? descriptor_.get() : reopened.get();
  if (descriptor < 0) cannot("open", path_);

  const auto require_unchanged = [&] {
    struct stat status {};
    if (::fstat(descriptor, &status) != 0) cannot("read", path_);
    if (version_of(status) != version_) {
      throw FileError(fmt::format("{} has changed since it was opened", in_quotes(path_)));
    }
  };
  function([&](std::int64_t offset, std::span<std::byte> bytes) {
    if (read_at(descriptor, offset, bytes, path_)) return;
    require_unchanged();
    throw FileError(
        fmt::format("{} is truncated: it ends after {} bytes", in_quotes(path_), size_));
  });
  // Looking afterwards also catches a write that overlapped the reads.
  require_unchanged();
}

OutputFile::OutputFile(fs::path target)
    : path_(std::move(target)), target_(follow_links(absolute_path("write", path_))) {
  struct stat old {};
  const bool exists = ::stat(target_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) cannot("write", path_);
  if (exists) {
    // Renaming would replace a device, and would ignore the target's write protection.
    require_regular("write", path_, old);
    if (::access(target_.c_str(), W_OK) != 0) cannot("write", path_);
  }

  const mode_t mode = exists ? 0600 : 0666;
  descriptor_.reset(open_unnamed(target_.parent_path(), mode));
  if (!descriptor_.is_open()) {
    temporary_ = unused_name_beside(target_);
    descriptor_.reset(::open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
    if (!descriptor_.is_open()) cannot("write", path_);
  }
  if (exists) copy_permissions(old, descriptor_.get());
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::append(std::span<const std::byte> bytes) {
  write(appended_, bytes);
  appended_ += std::ssize(bytes);
}

void OutputFile::write(std::int64_t offset, std::span<const std::byte> bytes) {
  const std::lock_guard lock(writing_);
  if (!write_at(descriptor_.get(), offset, bytes)) cannot("write", path_);
}

void OutputFile::reserve([[maybe_unused]] std::int64_t bytes) {
#ifdef FALLOC_FL_KEEP_SIZE
  // If this fails for want of room, the writes will say so.
  if (bytes >= 1 << 20) ::fallocate(descriptor_.get(), FALLOC_FL_KEEP_SIZE, 0, bytes);
#endif
}

void OutputFile::seal() {
  if (temporary_.empty()) {
    // A link cannot replace a file, so the new one takes a passing name first.
    const std::string unnamed = fmt::format("/proc/self/fd/{}", descriptor_.get());
    temporary_ = unused_name_beside(target_);
    if (::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      cannot("write", path_);
    }
  }
  // Network file systems report a full disk as late as this.
  if (!descriptor_.reset()) cannot("write", path_);
}

void OutputFile::commit() {
  seal();
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) cannot("write", path_);
  temporary_.clear();
}

ScratchFile::ScratchFile() : folder_(environment("TMPDIR").value_or("/var/tmp")) {
  std::string name = folder_ / "voxmill-XXXXXX";
  descriptor_.reset(::mkostemp(name.data(), O_CLOEXEC));
  if (!descriptor_.is_open() || ::unlink(name.c_str()) != 0) cannot("spill pixels to", folder_);
}

void ScratchFile::read(std::int64_t offset, std::span<std::byte> bytes) const {
  if (!read_at(descriptor_.get(), offset, bytes, folder_)) cannot("read", folder_, EIO);
}

void ScratchFile::write(std::int64_t offset, std::span<const std::byte> bytes) {
  const std::lock_guard lock(writing_);
  if (!write_at(descriptor_.get(), offset, bytes)) cannot("spill pixels to", folder_);
}

}  // namespace voxmill::os

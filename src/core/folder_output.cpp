#include <fcntl.h>
#include <fmt/format.h>
#include <oneapi/tbb/parallel_for_each.h>
#include <oneapi/tbb/task_arena.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <system_error>
#include <utility>

#include "core/folder.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::os {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRandomLetters = "XXXXXX";

/// How the names of a target's work folders begin.
std::string work_prefix(const fs::path& target) {
  const std::string name = target.filename();
  return name.size() <= 200 ? fmt::format(".{}.voxmill-", name)
                            : fmt::format(".{:x}.voxmill-", std::hash<std::string>()(name));
}

/// Some shared file systems keep locks for each machine apart, so there a lock bears its name.
fs::path lock_in(const fs::path& work) {
  std::array<char, 128> host{};
  if (!is_local(work)) ::gethostname(host.data(), host.size() - 1);
  return work / fmt::format("{}.lock", host.data());
}

std::string random_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

bool is_there(const fs::path& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0;
}

/// Deletes what it can, on all cores, and follows no link.
void remove_tree(const fs::path& root) {
  const auto remove_entry = [](const fs::path& path, tbb::feeder<fs::path>& rest) {
    std::error_code error;
    if (::unlink(path.c_str()) == 0 || !fs::is_directory(fs::symlink_status(path, error))) return;
    for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
      rest.add(entry->path());
    }
  };
  tbb::this_task_arena::isolate([&] { tbb::parallel_for_each(&root, &root + 1, remove_entry); });
  std::error_code ignored;
  fs::remove_all(root, ignored);
}

/// The lock goes last, so that a kill meanwhile leaves what the next run can remove.
void remove_work(const fs::path& work, const fs::path& target, Descriptor& lock) {
  // Between the two renames of `commit`, "old" is the only copy of the target.
  const bool is_midway = is_there(work / "old") && is_there(work / "new");
  if (is_midway && ::rename((work / "old").c_str(), target.c_str()) != 0) return;
  remove_tree(work / "parts");
  remove_tree(work / "new");
  remove_tree(work / "old");
  ::unlink(lock_in(work).c_str());
  lock.reset();
  ::rmdir(work.c_str());
}

void remove_leftovers(const fs::path& target) {
  const std::string prefix = work_prefix(target);
  std::error_code error;
  for (fs::directory_iterator entry(target.parent_path(), error), end; entry != end;
       entry.increment(error)) {
    const fs::path& work = entry->path();
    const std::string name = work.filename();
    struct stat status {};
    if (!name.starts_with(prefix) || name.size() != prefix.size() + kRandomLetters.size() ||
        ::lstat(work.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != ::geteuid()) {
      continue;
    }
    // A writer takes its lock before it makes "new", and holds it for as long as it lives.
    Descriptor lock(::open(lock_in(work).c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
    if (lock.is_open() && ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0 &&
        (is_there(work / "new") || is_there(work / "old"))) {
      remove_work(work, target, lock);
    }
  }
}

// Where the group cannot be kept, its rights must not pass to the writer's group.
void copy_permissions(const struct stat& old, const fs::path& folder) {
  const bool same_group = ::chown(folder.c_str(), static_cast<uid_t>(-1), old.st_gid) == 0;
  ::chmod(folder.c_str(), (old.st_mode & (same_group ? 03777 : 01707)) | S_IRWXU);
}

bool exchange([[maybe_unused]] const fs::path& a, [[maybe_unused]] const fs::path& b) {
#ifdef RENAME_EXCHANGE
  return ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
#else
  return false;
#endif
}

}  // namespace

OutputFolder::OutputFolder(const fs::path& target, const fs::path& shared)
    : path_(target), work_(shared), is_guest_(!shared.empty()) {
  if (!is_guest_) {
    begin();
  } else if (!is_there(work_ / "parts")) {
    throw FileError(
        fmt::format("cannot write {}: {} is not there; every worker must see the "
                    "client's files under the same paths, as the same user",
                    in_quotes(path_), in_quotes(work_)));
  }
}

void OutputFolder::begin() {
  if (path_.native().find('\0') != std::string::npos) cannot("write", path_, EINVAL);
  std::error_code error;
  target_ = is_there(path_) ? fs::canonical(path_, error) : fs::absolute(path_, error);
  if (error) cannot("write", path_, error.value());
  remove_leftovers(target_);

  struct stat old {};
  const bool exists = ::stat(target_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) cannot("write", path_, errno);
  if (exists) {
    if (!S_ISDIR(old.st_mode)) cannot("write", path_, ENOTDIR);
    if (::access(target_.c_str(), W_OK) != 0) cannot("write", path_, errno);
    struct stat parent {};
    if (::stat(target_.parent_path().c_str(), &parent) == 0 && parent.st_dev != old.st_dev) {
      throw FileError(fmt::format("cannot replace {}: it is a mount point", in_quotes(path_)));
    }
  }

  std::string work = target_.parent_path() / work_prefix(target_).append(kRandomLetters);
  if (::mkdtemp(work.data()) == nullptr) cannot("write", path_, errno);
  work_ = work;
  lock_.reset(::open(lock_in(work_).c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600));
  // Where there are no locks, nobody else gets this one either.
  while (lock_.is_open() && ::flock(lock_.get(), LOCK_EX) != 0 && errno == EINTR) continue;
  if (!lock_.is_open() || ::mkdir((work_ / "new").c_str(), 0777) != 0) {
    const int code = errno;
    remove_work(work_, target_, lock_);
    cannot("write", path_, code);
  }
  if (exists) copy_permissions(old, work_ / "new");
}

OutputFolder::~OutputFolder() {
  if (!work_.empty() && !is_guest_) remove_work(work_, target_, lock_);
}

// Guests write in "parts" and then rename, so what a killed one leaves is not in the new folder.
fs::path OutputFolder::share() {
  struct stat fresh {};
  if (::mkdir((work_ / "parts").c_str(), 0777) != 0 || ::stat((work_ / "new").c_str(), &fresh) != 0)
    cannot("write", path_, errno);
  copy_permissions(fresh, work_ / "parts");  // A new file may take its folder's group.
  return work_;
}

// Never the new folder itself: if somebody has deleted that, the write must fail.
void OutputFolder::make_folders(const fs::path& name) {
  fs::path folder = work_ / "new";
  for (const fs::path& part : name) {
    folder /= part;
    if (::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) cannot("write", path_ / name, errno);
  }
}

void OutputFolder::write(const fs::path& name, std::span<const std::byte> bytes) {
  write(name, 1, [&](std::int64_t /*number*/) { return bytes; });
}

void OutputFolder::write(const fs::path& name, std::int64_t count,
                         const std::function<std::span<const std::byte>(std::int64_t)>& part) {
  const fs::path path = work_ / "new" / name;
  const fs::path first = is_guest_ ? work_ / "parts" / random_name() : path;
  const auto in_its_folder = [&](const auto& attempt) {
    if (attempt()) return;
    if (errno == ENOENT) {
      make_folders(name.parent_path());
      if (attempt()) return;
    }
    cannot("write", path_ / name, errno);
  };
  Descriptor file;
  in_its_folder([&] {
    file.reset(::open(first.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    return file.is_open();
  });
  for (std::int64_t k = 0; k < count; ++k) {
    for (std::span<const std::byte> rest = part(k); !rest.empty();) {
      const ssize_t written = ::write(file.get(), rest.data(), rest.size());
      if (written < 0 && errno != EINTR) cannot("write", path_ / name, errno);
      rest = rest.subspan(std::max<ssize_t>(written, 0));
    }
  }
  if (!file.reset()) cannot("write", path_ / name, errno);
  if (is_guest_) in_its_folder([&] { return ::rename(first.c_str(), path.c_str()) == 0; });
}

void OutputFolder::keep(const fs::path& name) {
  const fs::path copy = work_ / "new" / name;
  const auto options = fs::copy_options::recursive | fs::copy_options::copy_symlinks;
  std::error_code error;
  fs::copy(target_ / name, copy, options | fs::copy_options::create_hard_links, error);
  if (!error) return;
  remove_tree(copy);
  fs::copy(target_ / name, copy, options, error);
  if (error) cannot("keep", path_ / name, error.value());
}

void OutputFolder::commit() {
  remove_tree(work_ / "parts");  // A guest that is still at work now fails.
  const fs::path fresh = work_ / "new";
  const auto take_name = [&] { return ::rename(fresh.c_str(), target_.c_str()) == 0; };
  // A rename replaces an empty folder, and nothing else.
  if (!take_name()) {
    if (errno != ENOTEMPTY && errno != EEXIST) cannot("write", path_, errno);
    if (!exchange(fresh, target_) &&
        (::rename(target_.c_str(), (work_ / "old").c_str()) != 0 || !take_name())) {
      cannot("write", path_, errno);
    }
  }
  remove_work(std::exchange(work_, {}), target_, lock_);
}

FolderLock::FolderLock(const fs::path& folder)
    : descriptor_(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  while (descriptor_.is_open() && ::flock(descriptor_.get(), LOCK_EX) != 0 && errno == EINTR)
    continue;
}

}  // namespace voxmill::os

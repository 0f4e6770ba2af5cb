#include "core/folder.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#ifdef __linux__
#include <sys/vfs.h>
#endif

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <system_error>
#include <thread>

#include "core/witness.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::os {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// How far a file server's clock may run ahead of ours.
constexpr auto kMostSkew = 1min;

std::chrono::nanoseconds time_of(const timespec& time) {
  return time.tv_sec * 1s + time.tv_nsec * 1ns;
}

std::chrono::nanoseconds now() { return std::chrono::system_clock::now().time_since_epoch(); }

/// A time that parts the stamps of earlier writes from those of later ones. Files are stamped by a
/// clock that lags by a few milliseconds, so this waits for its next tick.
std::chrono::nanoseconds dividing_time() {
  const auto start = now();
#ifdef CLOCK_REALTIME_COARSE
  timespec coarse{};
  while (::clock_gettime(CLOCK_REALTIME_COARSE, &coarse) == 0 && time_of(coarse) <= start &&
         now() >= start) {
    std::this_thread::sleep_for(200us);
  }
#endif
  return start;
}

/// Zeros if there is no such file.
std::array<std::int64_t, 4> version_of(const fs::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  return {static_cast<std::int64_t>(status.st_dev), static_cast<std::int64_t>(status.st_ino),
          status.st_size, time_of(status.st_mtim).count()};
}

/// The usual case, which is told without a look at the folders above.
bool leads_straight_down(fs::path folder, const fs::path& name) {
  if (name.has_root_path()) return false;
  for (const fs::path& part : name) {
    std::error_code missing;
    if (part == ".." || fs::is_symlink(folder /= part, missing)) return false;
  }
  return true;
}

}  // namespace

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) cannot("list", folder, error.value());
  std::ranges::sort(names);
  return names;
}

bool is_local([[maybe_unused]] const fs::path& path) {
#ifdef __linux__
  // ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs.
  constexpr std::array<std::uint32_t, 7> kLocal{0xef53,     0x58465342, 0x9123683e, 0x2fc12fc1,
                                                0xf2f52010, 0x01021994, 0x794c7630};
  struct statfs system {};
  return ::statfs(path.c_str(), &system) == 0 &&
         std::ranges::count(kLocal, static_cast<std::uint32_t>(system.f_type)) > 0;
#else
  return false;
#endif
}

Confinement::Confinement(const fs::path& folder, bool allow_outside) : folder_(folder) {
  if (allow_outside) return;
  std::error_code error;
  real_ = fs::canonical(folder.empty() ? "." : folder, error);
  if (error) cannot("open", folder, error.value());
}

fs::path Confinement::path_of(const fs::path& name) const {
  fs::path path = folder_ / name;
  if (name.native().find('\0') != std::string::npos) cannot("open", path, EINVAL);
  if (real_.empty() || leads_straight_down(real_, name)) return path;
  std::error_code error;
  const fs::path target = fs::weakly_canonical(real_ / name, error);
  if (error) cannot("open", path, error.value());
  if (std::ranges::mismatch(real_, target).in1 == real_.end()) return path;
  throw FileError(fmt::format("{} leads outside the folder {}; set allow_outside if you trust it",
                              in_quotes(name), in_quotes(real_)));
}

FolderWatch::FolderWatch(const fs::path& anchor) {
  std::error_code error;
  anchor_ = fs::absolute(anchor, error);
  if (error) cannot("open", anchor, error.value());
  folder_ = anchor_.parent_path();
  version_ = version_of(anchor_);
  if (version_ == decltype(version_){}) cannot("open", anchor, errno);
  Identity unwitnessed;
  auto& since = (Witness::identity() != nullptr ? *Witness::identity() : unwitnessed).since;
  if (!since) since = is_local(folder_) ? dividing_time() : now() + kMostSkew;
  start_ = *since;
}

void FolderWatch::check(const fs::path& name) const {
  // To remove an entry stamps the folder that held it.
  fs::path nearest = name;
  struct stat status {};
  while (::stat((folder_ / nearest).c_str(), &status) != 0 && !nearest.empty()) {
    if (::lstat((folder_ / nearest).c_str(), &status) == 0) {
      throw FileError(fmt::format("{} is a link to nothing", in_quotes(folder_ / nearest)));
    }
    nearest = nearest.parent_path();
  }
  // A write sets both stamps. A new link or mode sets one, and a copy may bring any for the other.
  const auto written = std::min(time_of(status.st_mtim), time_of(status.st_ctim));
  if ((written > start_ && written <= now() + kMostSkew) || version_of(anchor_) != version_) {
    throw FileError(fmt::format("{} has changed since it was opened", in_quotes(folder_)));
  }
}

}  // namespace voxmill::os

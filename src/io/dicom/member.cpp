#include "io/dicom/member.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <deque>

#include "core/file.hpp"
#include "core/job.hpp"
#include "core/letters.hpp"
#include "io/dicom/fields.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::io::dicom {
namespace {

namespace fs = std::filesystem;

/// Whether a name is only a common word and a small number, such as IM000012 or slice-3.dcm.
bool tells_nothing(std::string_view name) {
  constexpr std::array<std::string_view, 12> kWords{"",      "i",    "im", "img", "image", "s",
                                                    "slice", "file", "ct", "mr",  "pt",    "z"};
  std::string word;
  int digits = 0;
  for (const unsigned char letter : lower_case(std::string(name))) {
    if (std::isdigit(letter) != 0) {
      digits += digits > 0 || letter != '0' ? 1 : 0;
    } else if (letter != '-' && letter != '_' && letter != '.') {
      word += static_cast<char>(letter);
    }
  }
  if (word.ends_with("dcm") || word.ends_with("ima")) word.resize(word.size() - 3);
  return digits <= 5 && std::ranges::count(kWords, word) > 0;
}

}  // namespace

void Member::guard(const std::function<void()>& function) const {
  try {
    function();
  } catch (const Fault& fault) {
    throw FileError(fmt::format("{} {}", label, fault.what()));
  } catch (const FileError& error) {
    std::string message = error.what();
    const std::string quoted = os::in_quotes(path);
    const std::size_t start = message.find(quoted);
    if (start != std::string::npos) message.replace(start, quoted.size(), label);
    throw FileError(message, error.code);
  }
}

std::vector<Member> members_of(const fs::path& folder, std::size_t most) {
  const std::string quoted = os::in_quotes(folder);
  std::vector<Member> members;
  for (std::deque<fs::path> folders{folder}; !folders.empty(); folders.pop_front()) {
    stop_if_cancelled();
    const bool is_top = folders.front() == folder;
    std::vector<std::pair<std::string, bool>> entries;
    std::error_code error;
    for (fs::directory_iterator entry(folders.front(), error), end; entry != end;
         entry.increment(error)) {
      std::error_code unknown;  // Opening it will say why.
      const bool is_folder = entry->is_directory(unknown);
      if (is_folder ? !entry->is_symlink(unknown) : entry->is_regular_file(unknown) || unknown) {
        entries.emplace_back(entry->path().filename(), is_folder);
      }
    }
    // A disk's own folders, such as lost+found, are closed to most users.
    if (error && (is_top || error != std::errc::permission_denied)) {
      os::cannot(is_top ? "list" : "list a folder in", folder, error.value());
    }
    std::ranges::sort(entries);
    int number = 0;
    for (const auto& [name, is_folder] : entries) {
      if (name.starts_with('.')) continue;
      if (is_folder) {
        folders.push_back(folders.front() / name);
        continue;
      }
      ++number;
      members.push_back({folders.front() / name,
                         fmt::format("{} in {}{}",
                                     tells_nothing(name) ? os::in_quotes(name)
                                                         : fmt::format("file {}, by name,", number),
                                     is_top ? "" : "a folder of ", quoted)});
      if (members.size() == most) return members;
    }
  }
  return members;
}

}  // namespace voxmill::io::dicom

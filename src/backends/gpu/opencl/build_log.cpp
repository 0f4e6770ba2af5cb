#include "backends/gpu/opencl/build_log.hpp"

#include <fmt/format.h>

#include <iomanip>
#include <regex>
#include <sstream>
#include <vector>

namespace voxmill::gpu::opencl {

std::string with_own_lines(const std::string& log, const std::string& source) {
  std::vector<std::string> places{""};
  std::string file = "<kernel>";
  std::istringstream lines(source);
  std::smatch match;
  int number = 1;
  for (std::string line; std::getline(lines, line);) {
    places.push_back(fmt::format("{}:{}", file, number++));
    if (line.starts_with("#line "))
      std::istringstream(line.substr(6)) >> number >> std::quoted(file);
  }
  const std::regex place("<kernel>:(\\d{1,9})");
  std::string done;
  std::string rest = log;
  for (; std::regex_search(rest, match, place); rest = match.suffix()) {
    const std::size_t line = std::stoul(match[1]);
    done += match.prefix().str() + (line < places.size() ? places[line] : match.str());
  }
  return done + rest;
}

}  // namespace voxmill::gpu::opencl

#include "io/slices/name.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/letters.hpp"
#include "io/format.hpp"

namespace voxmill::io::slices {

Name::Name(std::filesystem::path whole) : path(std::move(whole)) {
  constexpr const char* kDigits = "0123456789";
  std::string text = lower_case(path);
  const Format* format = find_format(path.filename());
  std::size_t extension = 0;
  if (format != nullptr) {
    for (const std::string_view each : format->extensions) {
      if (text.ends_with(each)) extension = std::max(extension, each.size());
    }
  }
  text.resize(text.size() - extension);

  std::size_t end = 0;
  for (std::size_t start = 0; (start = text.find_first_of(kDigits, end)) != text.npos;) {
    Number number{.lead = text.substr(end, start - end), .start = start};
    end = std::min(text.find_first_not_of(kDigits, start), text.size());
    const std::size_t first = std::min(text.find_first_not_of('0', start), end - 1);
    number.digits = text.substr(first, end - first);
    number.length = end - start;
    form += number.lead + '\0';
    key += number.lead + '0' + static_cast<char>(number.digits.size()) + number.digits;
    numbers.push_back(std::move(number));
  }
  form += text.substr(end) + '/' + std::string(format != nullptr ? format->name : "");
  key += text.substr(end);
}

bool comes_before(const Name& a, const Name& b) {
  return std::tie(a.key, a.path.native()) < std::tie(b.key, b.path.native());
}

}  // namespace voxmill::io::slices

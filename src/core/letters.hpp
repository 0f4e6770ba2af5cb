// The case of ASCII letters. The C library's follows the locale, and in Turkish "I" is no "i".
#pragma once

#include <string>

namespace voxmill {

inline std::string lower_case(std::string text) {
  for (char& letter : text) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  return text;
}

inline std::string upper_case(std::string text) {
  for (char& letter : text) letter = letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
  return text;
}

}  // namespace voxmill

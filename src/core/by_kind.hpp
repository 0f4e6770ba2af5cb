// A function of an object's own type, whose cases are spread over files.
#pragma once

#include <functional>
#include <typeindex>
#include <unordered_map>

namespace voxmill {

/// `Tag` tells apart functions of one signature. Cases are added while the program starts.
template <class Tag, class Base, class Result, class... Arguments>
class ByKind {
 public:
  template <class Kind>
  struct Case {
    explicit Case(Result (*function)(const Kind&, Arguments...)) {
      cases()[typeid(Kind)] = [function](const Base& object, Arguments... arguments) {
        return function(static_cast<const Kind&>(object), arguments...);
      };
    }
  };

  static Result call(const Base& object, Arguments... arguments) {
    return cases().at(typeid(object))(object, arguments...);
  }

 private:
  static auto& cases() {
    static std::unordered_map<std::type_index, std::function<Result(const Base&, Arguments...)>>
        all;
    return all;
  }
};

}  // namespace voxmill

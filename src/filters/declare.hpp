// How a step enters the registry:
//
//   const Declaration kMean("mean", "Smoothing", "Averages a window.", &mean,
//                           {input("image", "What to smooth.")},
//                           {option("radius", &MeanOptions::radius, "Half the
//                           width.").at_least(0)});
//
// Inputs name the function's own arguments. Options name the members of its last argument, a struct
// whose initialisers are the defaults. The function begins with `kMean.check(options)`.
#pragma once

#include <algorithm>
#include <tuple>

#include "filters/converter.hpp"
#include "voxmill/filters/registry.hpp"

namespace voxmill {

/// A parameter while it is being declared. `read` and `write` reach into the struct of options.
struct Field {
  Parameter parameter;
  std::function<Argument(const void* options)> read;
  std::function<void(void* options, const Argument&)> write;

  Field&& required() &&;
  /// An option that needs no name, so that it may be given by position too.
  Field&& unnamed() &&;
  Field&& of_vectors() &&;
  Field&& at_least(double minimum) &&;
  Field&& between(double minimum, double maximum) &&;
};

Field input(std::string name, std::string help);

template <class Options, class T>
Field option(std::string name, T Options::*member, std::string help) {
  Field field{{.name = std::move(name), .help = std::move(help)}};
  Converter<T>::describe(field.parameter);
  field.read = [member](const void* options) {
    return Converter<T>::to_argument(static_cast<const Options*>(options)->*member);
  };
  field.write = [member](void* options, const Argument& argument) {
    static_cast<Options*>(options)->*member = Converter<T>::from_argument(argument);
  };
  return field;
}

/// Throws "step: name is value, but must be requirement".
[[noreturn]] void refuse(std::string_view step, std::string_view name, std::string_view value,
                         std::string_view requirement);

/// Refuses any number but one of the options in `names`, of which `given` says which were.
void require_one_of(std::string_view step, std::string_view names,
                    std::initializer_list<bool> given);

/// Lists a step that outlives every use of the registry.
void add_step(const Step& step);

template <class Result>
inline constexpr const char* kPythonType = "Any";
template <>
inline constexpr const char* kPythonType<void> = "None";
template <>
inline constexpr const char* kPythonType<Image> = "Image";
template <>
inline constexpr const char* kPythonType<Columns> = "dict[str, Any]";

class Declaration {
 public:
  template <class R, class... A>
  Declaration(std::string name, std::string topic, std::string help, R (*function)(A...),
              std::vector<Field> inputs, std::vector<Field> options = {})
      : step_{std::move(name), std::move(topic), std::move(help)},
        input_count_(inputs.size()),
        fields_(std::move(inputs)) {
    std::ranges::move(options, std::back_inserter(fields_));
    bind(function, std::index_sequence_for<A...>());
    enrol();
  }
  Declaration(const Declaration&) = delete;
  Declaration& operator=(const Declaration&) = delete;

  const std::string& name() const { return step_.name; }

  /// Refuses options that are missing or out of range.
  template <class Options>
  void check(const Options& options) const {
    check_options(&options);
  }

 private:
  template <class R, class... A, std::size_t... i>
  void bind(R (*function)(A...), std::index_sequence<i...> /*positions*/) {
    (describe<std::decay_t<A>>(i), ...);
    step_.python_type = kPythonType<R>;
    step_.call = [this, function](std::span<const Argument> arguments) -> Result {
      // Braces convert the arguments in order, so the first fault is the one reported.
      const std::tuple<std::decay_t<A>...> values{take<std::decay_t<A>>(i, arguments)...};
      if constexpr (std::is_void_v<R>) {
        std::apply(function, values);
        return {};
      } else {
        return to_result(std::apply(function, values));
      }
    };
  }

  template <class T>
  void describe(std::size_t position) {
    if constexpr (Convertible<T>) {
      Converter<T>::describe(fields_[position].parameter);
    } else {
      const T defaults{};
      set_defaults(&defaults);
    }
  }

  template <class T>
  T take(std::size_t position, std::span<const Argument> arguments) const {
    if constexpr (Convertible<T>) {
      try {
        return Converter<T>::from_argument(arguments[position]);
      } catch (const Error&) {
        rethrow_for(position, arguments[position]);
      }
    } else {
      T options{};
      set_options(&options, arguments);
      return options;
    }
  }

  void enrol();
  void set_defaults(const void* defaults);
  void set_options(void* options, std::span<const Argument> arguments) const;
  void check_options(const void* options) const;
  [[noreturn]] void rethrow_for(std::size_t position, const Argument& argument) const;

  Step step_;
  std::size_t input_count_;
  std::vector<Field> fields_;
};

/// A step that returns a struct of its own overloads this, to give a `Record`.
inline Result to_result(Image image) { return image; }
inline Result to_result(Columns table) { return table; }

}  // namespace voxmill

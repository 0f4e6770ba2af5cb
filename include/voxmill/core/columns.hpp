// A table of numbers, such as a row for each object.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "voxmill/core/buffer.hpp"

namespace voxmill {

struct Column {
  std::string name;
  /// Dense and on the host, with the rows along x.
  Buffer values;

  std::int64_t rows() const { return values.shape[kX]; }
  /// `T` is the type of `values`.
  template <class T>
  std::span<const T> as() const {
    return {values.data<T>(), static_cast<std::size_t>(rows())};
  }
  /// The values as float64, whatever their type.
  std::vector<double> numbers() const;
};

/// Columns of one length.
struct Columns {
  std::vector<Column> columns;

  std::int64_t rows() const { return columns.empty() ? 0 : columns[0].rows(); }
  /// Refuses a name that no column has.
  const Column& operator[](std::string_view name) const;
};

}  // namespace voxmill

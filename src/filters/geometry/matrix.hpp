// Matrices as arguments.
#pragma once

#include <algorithm>
#include <cmath>

#include "filters/converter.hpp"
#include "voxmill/filters/transforms.hpp"

namespace voxmill {

template <>
struct Converter<Matrix> {
  static void describe(Parameter& parameter) {
    parameter.takes = "a matrix, or its numbers row by row";
    parameter.python_type = "ArrayLike";
  }

  static Matrix from_argument(const Argument& given) {
    Matrix matrix;
    const Argument::List rows = items_of(given);
    for (const Argument& row : rows) {
      const std::vector<double> entries = Converter<PerAxis<double>>::from_argument(row).values;
      if (entries.size() != items_of(rows[0]).size()) throw ValueError("rows differ in length");
      matrix.entries.insert(matrix.entries.end(), entries.begin(), entries.end());
    }
    if (!rows.empty() && items_of(rows[0]).size() > 1) matrix.rows = std::ssize(rows);
    return matrix;
  }

  static Argument to_argument(const Matrix& matrix) {
    return Converter<PerAxis<double>>::to_argument(matrix.entries);
  }
};

/// Whether `matrix` is finite and can be one of this shape.
inline bool has_shape(const Matrix& matrix, std::int64_t rows, std::int64_t columns) {
  return std::ssize(matrix.entries) == rows * columns &&
         (matrix.rows == 0 || matrix.rows == rows) &&
         std::ranges::all_of(matrix.entries, [](double entry) { return std::isfinite(entry); });
}

inline std::string to_text(const Matrix& matrix) {
  const std::string numbers = "[" + to_text(Converter<Matrix>::to_argument(matrix)) + "]";
  return matrix.rows == 0 ? numbers : numbers + " in " + std::to_string(matrix.rows) + " rows";
}

}  // namespace voxmill

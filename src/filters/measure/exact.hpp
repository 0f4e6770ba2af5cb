#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "backends/shared/label_rows.hpp"

namespace voxmill::measuring {

/// A signed whole number of a given count of 64-bit words; results that do not fit wrap.
class Exact {
 public:
  using Words = std::span<const std::uint64_t>;
  /// Enough for a count times a sum of squares of any float64 values.
  static constexpr int kMostWords = 72;

  explicit Exact(int size) : size_(size) { std::fill_n(words_.begin(), size, 0); }
  Exact(int size, Words words) : Exact(size) { add(words, false, 0); }

  /// Adds the number in `words`, lowest first, times 2 to the `shift`.
  void add(Words words, bool has_sign, int shift) {
    const std::uint64_t beyond = has_sign ? 0 - (words.back() >> 63) : 0;
    std::uint64_t below = 0;
    std::uint64_t carry = 0;
    for (int at = shift / 64, k = 0; at < size_; ++at, ++k) {
      const std::uint64_t word = k < std::ssize(words) ? words[k] : beyond;
      const std::uint64_t term = word << shift % 64 | below >> 1 >> (63 - shift % 64);
      carry = label_rows::add_word(&words_[at], term, carry);
      below = word;
    }
  }

  /// Adds the product of two numbers of this size.
  void add_product(const Exact& a, const Exact& b) {
    for (int i = 0; i < size_; ++i) {
      __uint128_t carry = 0;
      for (int k = 0; i + k < size_ && a.words_[i] != 0; ++k, carry >>= 64) {
        carry += __uint128_t{a.words_[i]} * b.words_[k] + words_[i + k];
        words_[i + k] = static_cast<std::uint64_t>(carry);
      }
    }
  }

  void negate() {
    std::uint64_t carry = 1;
    for (std::uint64_t& word : std::span(words_.data(), size_)) {
      word = ~word;
      carry = label_rows::add_word(&word, 0, carry);
    }
  }

  /// From its two highest words that are more than a sign.
  long double rounded() const {
    const std::uint64_t sign = 0 - (words_[size_ - 1] >> 63);
    int top = size_ - 1;
    while (top > 1 && words_[top] == sign) --top;
    const long double high = sign != 0 ? -1.0L - ~words_[top] : words_[top];
    const long double both = high * 0x1p64L + words_[top - 1];
    return top == 1 ? both : std::ldexp(both, 64 * (top - 1));
  }

  /// `count` squared times the covariance of two things that have these sums. Nothing cancels that
  /// was not exact.
  static long double scatter(std::uint64_t count, const Exact& a, const Exact& b,
                             const Exact& products) {
    Exact result(a.size_);
    result.add_product(a, b);
    result.negate();
    result.add_product({a.size_, {&count, 1}}, products);
    return result.rounded();
  }

 private:
  int size_;
  std::array<std::uint64_t, kMostWords> words_;
};

}  // namespace voxmill::measuring

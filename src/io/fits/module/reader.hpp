// CFITSIO reads through a driver of Voxmill's and never sees a file's name. So no name is taken for
// a URL, a filter or a pipe, and a file that was replaced is noticed.
#pragma once

#include <fitsio.h>

#include <exception>
#include <memory>
#include <mutex>

#include "core/file.hpp"
#include "io/stream.hpp"

namespace voxmill::io::fits {

/// Holds nothing if CFITSIO was built for threads.
std::unique_lock<std::mutex> lock_library();

/// A thread has one at a time.
class Reader {
 public:
  explicit Reader(const os::InputFile& file);

  fitsfile* get() const { return fits_.get(); }
  /// Throws for a status other than 0.
  void check(int status) const;
  /// Sets how much CFITSIO may read from now on.
  void allow(std::int64_t bytes) { allowance_ = bytes; }

 private:
  static void register_driver();
  static void close(fitsfile* fits);
  /// False at the end of the file.
  bool read(std::span<std::byte> bytes);
  void check_divisors(std::string_view block);
  std::int64_t read_at(std::int64_t offset, std::span<std::byte> bytes);

  const os::InputFile& file_;
  bool is_packed_;
  std::int64_t position_ = 0;
  std::int64_t allowance_;
  std::unique_ptr<Stream> stream_;
  std::int64_t streamed_ = 0;
  /// Of the header in hand.
  bool is_rice_ = false;
  bool has_no_block_ = false;
  /// What `read` threw, which must not pass through CFITSIO and its locks.
  std::exception_ptr fault_;
  std::unique_lock<std::mutex> alone_ = lock_library();
  std::unique_ptr<fitsfile, void (*)(fitsfile*)> fits_{nullptr, close};
};

/// CFITSIO passes over a header several times. This allows for 100,000 cards.
inline constexpr std::int64_t kHeaderAllowance = 128 << 20;

}  // namespace voxmill::io::fits

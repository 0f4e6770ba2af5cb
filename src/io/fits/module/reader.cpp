#include "io/fits/module/reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/job.hpp"
#include "io/fits/cards.hpp"
#include "io/format.hpp"

extern "C" {
#include <fitsio2.h>
}

namespace voxmill::io::fits {
namespace {

thread_local Reader* current = nullptr;

// If one of these cards cannot be parsed, CFITSIO goes on with a size that it has never set.
void check_table(const os::InputFile& file, std::string_view block) {
  if (std::ssize(block) < kBlockBytes || !block.starts_with("XTENSION") ||
      Cards(block.substr(0, kCardBytes)).value("XTENSION").find("TABLE") == std::string::npos)
    return;
  for (const char* keyword :
       {"BITPIX", "NAXIS", "NAXIS1", "NAXIS2", "PCOUNT", "GCOUNT", "TFIELDS"}) {
    block.remove_prefix(kCardBytes);
    const std::string_view card =
        block.substr(0, std::min<std::size_t>(block.find('/'), kCardBytes));
    if (!card.starts_with(fmt::format("{:8}=", keyword)) ||
        card.find_first_not_of(" +0123456789", 9) != std::string::npos)
      bad_file(file.path(),
               fmt::format("is damaged: a table's {} is missing or no number", keyword));
  }
  if (Cards(block.substr(0, kCardBytes)).integer("TFIELDS").value_or(1000) > 999)
    bad_file(file.path(), "is damaged: a table's TFIELDS must be at most 999");
}

}  // namespace

std::unique_lock<std::mutex> lock_library() {
  static std::mutex library;
  return fits_is_reentrant() == 0 ? std::unique_lock(library) : std::unique_lock<std::mutex>();
}

void Reader::register_driver() {
  const auto open = [](char* /*name*/, int /*mode*/, int* handle) { return *handle = 0; };
  const auto nothing = [](int /*handle*/) { return 0; };
  const auto size = [](int /*handle*/, LONGLONG* bytes) {
    // How long the data of a gzip file is shows only when it ends.
    const std::int64_t most = current->file_.size() * (current->is_packed_ ? kMostExpansion : 1);
    *bytes = most + padding_after(most);
    return 0;
  };
  const auto seek = [](int /*handle*/, LONGLONG offset) {
    current->position_ = offset;
    return offset < 0 ? SEEK_ERROR : 0;
  };
  const auto read = [](int /*handle*/, void* bytes, long count) {  // NOLINT(google-runtime-int)
    try {
      const std::span span(static_cast<std::byte*>(bytes), static_cast<std::size_t>(count));
      return current->read(span) ? 0 : END_OF_FILE;
    } catch (...) {
      current->fault_ = std::current_exception();
      return READ_ERROR;
    }
  };
  std::string prefix = "voxmill://";
  if (fits_init_cfitsio() != 0 ||
      fits_register_driver(prefix.data(), nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                           open, nullptr, nullptr, nothing, nullptr, size, nothing, seek, read,
                           nullptr) != 0) {
    throw Error("read: CFITSIO cannot be started");
  }
}

Reader::Reader(const os::InputFile& file)
    : file_(file), is_packed_(is_gzip(file)), allowance_(kHeaderAllowance) {
  static std::once_flag registered;
  std::call_once(registered, register_driver);
  current = this;
  fitsfile* fits = nullptr;
  int status = 0;
  // CFITSIO may share the state of files that have one name.
  ffopen(&fits, fmt::format("voxmill://{}", fmt::ptr(this)).c_str(), READONLY, &status);
  fits_.reset(fits);
  check(status);
}

void Reader::close(fitsfile* fits) {
  int status = 0;
  fits_close_file(fits, &status);
}

void Reader::check(int status) const {
  if (fault_) std::rethrow_exception(fault_);
  if (status <= 0) return;
  if (status == END_OF_FILE || status == NO_END) bad_file(file_.path(), "is truncated");
  std::array<char, FLEN_STATUS> words{};
  fits_get_errstatus(status, words.data());
  bad_file(file_.path(), fmt::format("is not a valid FITS file: {}", words.data()));
}

bool Reader::read(std::span<std::byte> bytes) {
  stop_if_cancelled();
  allowance_ -= std::ssize(bytes);
  if (allowance_ < 0) bad_file(file_.path(), "is damaged: a header has more than 100,000 cards");
  const std::int64_t position = std::exchange(position_, position_ + std::ssize(bytes));
  const std::int64_t count = read_at(position, bytes);
  // Some cameras' programs do not fill the last block.
  std::ranges::fill(bytes.subspan(count), std::byte{});
  const std::string_view block(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  check_table(file_, block);
  check_divisors(block);
  return count > 0 && std::ssize(bytes) - count < kBlockBytes;
}

// CFITSIO divides by these as soon as it has read a header.
void Reader::check_divisors(std::string_view block) {
  for (const Card& card : Cards(block).all) {
    const std::string_view keyword = card.keyword();
    const auto is_positive = [&] {
      const double number = card.number().value_or(0);
      return number >= 1 && number <= INT32_MAX;
    };
    if (keyword == "XTENSION") is_rice_ = has_no_block_ = false;
    if (keyword == "ZCMPTYPE") is_rice_ = card.value().starts_with("RICE");
    if (keyword == "ZVAL1") has_no_block_ = !is_positive();
    const bool has_no_tile = is_one_of(keyword, "ZTILE# ZNAXIS1") && !is_positive();
    if (has_no_tile || (is_rice_ && has_no_block_)) {
      bad_file(file_.path(), fmt::format("is damaged: {} must be from 1 to 2^31 - 1",
                                         has_no_tile ? keyword : "ZVAL1"));
    }
  }
}

std::int64_t Reader::read_at(std::int64_t offset, std::span<std::byte> bytes) {
  if (!is_packed_) {
    const auto count = std::clamp<std::int64_t>(file_.size() - offset, 0, std::ssize(bytes));
    if (count > 0) file_.read(offset, bytes.first(count));
    return count;
  }
  if (!stream_ || offset < streamed_) {
    stream_ = open_stream(file_, Packing::gzip);
    streamed_ = 0;
  }
  if (offset > streamed_) stream_->skip(offset - streamed_);
  streamed_ = offset + std::ssize(bytes);
  return stream_->read(bytes);
}

}  // namespace voxmill::io::fits

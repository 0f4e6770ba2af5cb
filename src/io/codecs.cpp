#include "io/codecs.hpp"

#include <libdeflate.h>
#include <zstd.h>

#include <memory>
#include <new>

#include "io/format.hpp"

namespace voxmill::io {
namespace {

/// A codec's state, which costs more to make than a small chunk to code.
template <auto make, auto release>
auto* of_this_thread() {
  thread_local std::unique_ptr<std::remove_pointer_t<decltype(make())>, decltype(release)> state(
      nullptr, release);
  if (!state) state.reset(make());
  if (!state) throw std::bad_alloc();
  return state.get();
}

}  // namespace

Buffer pack_zstd(std::span<const std::byte> plain) {
  ZSTD_CCtx* const context = of_this_thread<&ZSTD_createCCtx, &ZSTD_freeCCtx>();
  ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, kZstdLevel);
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  Buffer packed = allocate_bytes(static_cast<std::int64_t>(ZSTD_compressBound(plain.size())));
  const std::size_t size =
      ZSTD_compress2(context, packed.address(), packed.bytes(), plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) throw Error("write: compression failed");
  packed.shape[kX] = static_cast<std::int64_t>(size);
  return packed;
}

std::int64_t unpack_zstd(std::span<const std::byte> packed, std::span<std::byte> plain) {
  const std::size_t size =
      ZSTD_decompressDCtx(of_this_thread<&ZSTD_createDCtx, &ZSTD_freeDCtx>(), plain.data(),
                          plain.size(), packed.data(), packed.size());
  return ZSTD_isError(size) != 0 ? -1 : static_cast<std::int64_t>(size);
}

std::int64_t unpack_deflate(std::span<const std::byte> packed, std::span<std::byte> plain) {
  const bool is_gzip = !packed.empty() && packed[0] == std::byte{0x1f};
  std::size_t size = 0;
  const libdeflate_result result =
      (is_gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress)(
          of_this_thread<&libdeflate_alloc_decompressor, &libdeflate_free_decompressor>(),
          packed.data(), packed.size(), plain.data(), plain.size(), &size);
  return result == LIBDEFLATE_SUCCESS ? static_cast<std::int64_t>(size) : -1;
}

}  // namespace voxmill::io

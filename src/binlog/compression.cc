#include "binlog/compression.h"

#include <zlib.h>
#include <zstd.h>

#include <memory>

#include "absl/status/status_macros.h"
#include "binlog/cursor.h"

namespace ebbkv::binlog {

bool Inflate(std::string_view& bytes, std::string& scratch) {
  constexpr size_t kBestRatio = 1032;  // Of deflate.
  if (bytes.empty()) return true;
  Cursor cursor(bytes);
  const uint8_t header = cursor.Byte();
  const size_t size = cursor.Big(header & 7);
  bytes = cursor.rest();
  if (header == 0) return true;
  if (header >> 4 != 8 || size > kMaxEventBytes || size > bytes.size() * kBestRatio) return false;

  scratch.resize(size);
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data())),
                  .avail_in = static_cast<uInt>(bytes.size()),
                  .next_out = reinterpret_cast<Bytef*>(scratch.data()),
                  .avail_out = static_cast<uInt>(size)};
  const bool is_bare = (header & 8) != 0;
  if (inflateInit2(&stream, is_bare ? -MAX_WBITS : MAX_WBITS) != Z_OK) return false;
  const bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
  inflateEnd(&stream);
  bytes = scratch;
  return is_whole;
}

absl::Status ForEachInZstd(std::string_view packed,
                           absl::FunctionRef<absl::Status(std::string_view)> visit) {
  constexpr size_t kSizeOffset = 9;
  constexpr size_t kStepBytes = size_t{64} << 10;
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kContext(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_DCtx_reset(kContext.get(), ZSTD_reset_session_only);
  ZSTD_inBuffer in{packed.data(), packed.size(), 0};
  std::string buffer;
  for (bool has_more = true; has_more;) {
    const size_t held = buffer.size();
    ZSTD_outBuffer out{nullptr, held + kStepBytes, held};
    size_t outcome = 0;
    buffer.resize_and_overwrite(out.size, [&](char* bytes, size_t) {
      out.dst = bytes;
      outcome = ZSTD_decompressStream(kContext.get(), &out, &in);
      return out.pos;
    });
    if (ZSTD_isError(outcome) != 0) return Damaged("a compressed transaction");
    has_more = in.pos < in.size || (out.pos == out.size && outcome != 0);

    std::string_view rest = buffer;
    while (rest.size() >= kSizeOffset + 4) {
      const size_t size = Cursor(rest.substr(kSizeOffset)).Little(4);
      if (size == 0 || size > kMaxEventBytes) return Damaged("a compressed transaction");
      if (size > rest.size()) break;
      ABSL_RETURN_IF_ERROR(visit(rest.substr(0, size)));
      rest.remove_prefix(size);
    }
    buffer.erase(0, buffer.size() - rest.size());
  }
  return buffer.empty() ? absl::OkStatus() : Damaged("a compressed transaction");
}

}  // namespace ebbkv::binlog

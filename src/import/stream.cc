#include "import/stream.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "bulk/file.h"
#include "rows/charset.h"

namespace ebbkv::import {
namespace {

using namespace std::string_view_literals;

class FileStream final : public Stream {
 public:
  FileStream(bulk::File file, bulk::Progress& progress)
      : file_(std::move(file)), progress_(progress) {}

  // Before the first Read(), which gives these bytes again. A pipe cannot be rewound.
  absl::StatusOr<std::string_view> Peek(size_t size) {
    peeked_.resize(size);
    ABSL_ASSIGN_OR_RETURN(size, file_.Read(peeked_));
    peeked_.resize(size);
    return peeked_;
  }

  absl::StatusOr<size_t> Read(std::span<char> out) override {
    const size_t again = peeked_.copy(out.data(), out.size());
    peeked_.erase(0, again);
    ABSL_ASSIGN_OR_RETURN(const size_t count, file_.Read(out.subspan(again)));
    progress_.Advance(static_cast<int64_t>(again + count), 0);
    return again + count;
  }

 private:
  bulk::File file_;
  bulk::Progress& progress_;
  std::string peeked_;
};

class DecodedStream : public Stream {
 public:
  DecodedStream(std::unique_ptr<Stream> source, std::string name)
      : source_(std::move(source)), name_(std::move(name)) {}

  absl::StatusOr<size_t> Read(std::span<char> out) final {
    std::span<char> room = out;
    while (!room.empty()) {
      if (ready_.empty()) ABSL_RETURN_IF_ERROR(Decode());
      if (ready_.empty()) break;
      const size_t count = ready_.copy(room.data(), room.size());
      ready_.remove_prefix(count);
      room = room.subspan(count);
    }
    return out.size() - room.size();
  }

 private:
  static constexpr size_t kBufferBytes = size_t{128} << 10;

  // Takes from `in` and fills `out`, as far as it can. An error says what is wrong with the file.
  virtual absl::Status Step(std::string_view& in, std::span<char>& out) = 0;
  virtual bool may_end() const = 0;

  // Leaves `ready_` empty only at the end.
  absl::Status Decode() {
    while (true) {
      std::span<char> room(decoded_);
      const size_t unread = unread_.size();
      if (const absl::Status status = Step(unread_, room); !status.ok()) {
        return absl::InvalidArgumentError(absl::StrCat(name_, " ", status.message()));
      }
      ready_ = {decoded_.data(), room.data()};
      if (!ready_.empty()) return absl::OkStatus();
      if (!unread_.empty() && unread_.size() < unread) continue;
      ABSL_ASSIGN_OR_RETURN(const bool has_more, Refill());
      if (has_more) continue;
      if (unread_.empty() && may_end()) return absl::OkStatus();
      return absl::InvalidArgumentError(absl::StrCat(name_, " is cut short; copy it again"));
    }
  }

  absl::StatusOr<bool> Refill() {
    const size_t kept = unread_.size();
    if (kept > 0) std::char_traits<char>::move(encoded_.data(), unread_.begin(), kept);
    ABSL_ASSIGN_OR_RETURN(const size_t count, source_->Read(std::span(encoded_).subspan(kept)));
    unread_ = {encoded_.data(), kept + count};
    return count > 0;
  }

  std::unique_ptr<Stream> source_;
  const std::string name_;
  std::string encoded_ = std::string(kBufferBytes, '\0');
  std::string decoded_ = std::string(kBufferBytes, '\0');
  std::string_view unread_;
  std::string_view ready_;
};

absl::Status DamagedStream(std::string_view cause) {
  return absl::InvalidArgumentError(
      absl::StrCat("cannot be unpacked (", cause, "); copy it again, or unpack it first"));
}

class GzipStream final : public DecodedStream {
 public:
  GzipStream(std::unique_ptr<Stream> source, std::string name)
      : DecodedStream(std::move(source), std::move(name)) {
    constexpr int kGzipWrapper = 16;
    inflateInit2(&state_, kGzipWrapper + MAX_WBITS);
  }
  ~GzipStream() override { inflateEnd(&state_); }

 private:
  absl::Status Step(std::string_view& in, std::span<char>& out) override {
    if (ended_ && in.empty()) return absl::OkStatus();
    if (ended_) inflateReset(&state_);  // Files that were joined.
    state_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data()));
    state_.avail_in = in.size();
    state_.next_out = reinterpret_cast<Bytef*>(out.data());
    state_.avail_out = out.size();
    const int result = inflate(&state_, Z_NO_FLUSH);
    in.remove_prefix(in.size() - state_.avail_in);
    out = out.last(state_.avail_out);
    ended_ = result == Z_STREAM_END;
    if (ended_ || result == Z_OK || result == Z_BUF_ERROR) return absl::OkStatus();
    return DamagedStream(state_.msg != nullptr ? state_.msg : zError(result));
  }
  bool may_end() const override { return ended_; }

  z_stream state_{};
  bool ended_ = false;
};

class ZstdStream final : public DecodedStream {
 public:
  ZstdStream(std::unique_ptr<Stream> source, std::string name, int64_t memory)
      : DecodedStream(std::move(source), std::move(name)) {
    const int bits = std::bit_width(static_cast<uint64_t>(memory)) - 1;
    ZSTD_DCtx_setParameter(state_, ZSTD_d_windowLogMax, std::min(bits, 31));
  }
  ~ZstdStream() override { ZSTD_freeDStream(state_); }

 private:
  absl::Status Step(std::string_view& in, std::span<char>& out) override {
    if (ended_ && in.empty()) return absl::OkStatus();
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t result = ZSTD_decompressStream(state_, &to, &from);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge) {
      return absl::InvalidArgumentError(
          "needs too much memory to unpack; raise --memory, or pipe it through `zstd -d "
          "--long=31`");
    }
    if (ZSTD_isError(result) != 0) return DamagedStream(ZSTD_getErrorName(result));
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    ended_ = result == 0;
    return absl::OkStatus();
  }
  bool may_end() const override { return ended_; }

  ZSTD_DStream* state_ = ZSTD_createDStream();
  bool ended_ = false;
};

class TranscodedStream final : public DecodedStream {
 public:
  TranscodedStream(std::unique_ptr<Stream> source, std::string name, rows::Converter converter)
      : DecodedStream(std::move(source), std::move(name)), converter_(std::move(converter)) {}

 private:
  absl::Status Step(std::string_view& in, std::span<char>& out) override {
    const size_t before = in.size();
    const bool is_text = converter_.Step(in, out);
    offset_ += before - in.size();
    if (is_text) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("is not in that encoding at byte ", offset_,
                                                   "; give --encoding the one that it is in"));
  }
  bool may_end() const override { return true; }

  rows::Converter converter_;
  size_t offset_ = 0;
};

absl::StatusOr<std::unique_ptr<Stream>> Unpack(std::unique_ptr<FileStream> file,
                                               const std::string& name, int64_t memory) {
  constexpr auto kOtherFormats = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"PK\3\4", "a zip archive or a workbook; unpack it, or save its sheet as CSV"},
      {"\xd0\xcf\x11\xe0", "a workbook; save its sheet as CSV"},
      {"BZh91AY", "packed by bzip2; pipe it through bzcat into `ebbkv import -`"},
      {"\3757zXZ\0"sv, "packed by xz; pipe it through xzcat into `ebbkv import -`"},
      {"PAR1\x15", "a Parquet file; export it as CSV or JSON Lines"},
  });
  ABSL_ASSIGN_OR_RETURN(const std::string_view magic, file->Peek(8));
  if (magic.starts_with("\x1f\x8b")) return std::make_unique<GzipStream>(std::move(file), name);
  // pzstd begins with a frame to skip.
  if (magic.starts_with("\x28\xb5\x2f\xfd") || magic.starts_with("\x50\x2a\x4d\x18")) {
    return std::make_unique<ZstdStream>(std::move(file), name, memory);
  }
  for (const auto& [start, what] : kOtherFormats) {
    if (!magic.starts_with(start)) continue;
    return absl::InvalidArgumentError(absl::StrCat(name, " is ", what));
  }
  return file;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Stream>> OpenStream(const std::string& path,
                                                   std::string_view encoding, int64_t memory,
                                                   bulk::Progress& progress) {
  const std::string name = path == "-" ? "standard input" : path;
  ABSL_ASSIGN_OR_RETURN(bulk::File file, path == "-" ? bulk::File::Duplicate(STDIN_FILENO, name)
                                                     : bulk::File::Open(path, O_RDONLY));
  ABSL_ASSIGN_OR_RETURN(
      std::unique_ptr<Stream> stream,
      Unpack(std::make_unique<FileStream>(std::move(file), progress), name, memory));
  if (encoding.empty()) return stream;
  std::optional<rows::Converter> converter = rows::Converter::From(encoding);
  if (!converter) {
    return absl::InvalidArgumentError(absl::StrCat(
        "there is no encoding '", encoding, "'; give one such as utf-16, windows-1252 or binary"));
  }
  return std::make_unique<TranscodedStream>(std::move(stream), name, *std::move(converter));
}

}  // namespace ebbkv::import

#include "import/piece.h"

#include <utf8_validity.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "rows/json_string.h"
#include "storage/digest.h"

namespace ebbkv::import {

Piece Piece::From(const char* at) const {
  Piece rest = *this;
  const std::string_view passed(text.begin(), at);
  for (size_t i = passed.find(line_end); i != std::string_view::npos;
       i = passed.find(line_end, i + 1)) {
    ++rest.origin.line;
  }
  rest.origin.position += passed.size();
  rest.text.remove_prefix(passed.size());
  return rest;
}

absl::Status Piece::Fault(const char* at, std::string_view message) const {
  return absl::InvalidArgumentError(
      absl::StrCat(DescribeOrigin(*input, From(at).origin), ": ", message));
}

absl::Status Piece::CheckUtf8(const Options& options) const {
  if (!options.encoding.empty()) return absl::OkStatus();
  const size_t valid = utf8_range::SpanStructurallyValid(text);
  if (valid == text.size()) return absl::OkStatus();
  return Fault(
      text.data() + valid,
      "this is not UTF-8; name the file's encoding, as in --encoding windows-1252, or keep "
      "its bytes as they are with --encoding binary");
}

std::string DescribeOrigin(const Input& input, bulk::Origin origin) {
  return absl::StrCat(input.name(), ":", origin.line, " (byte ", origin.offset(), ")");
}

std::string Quoted(std::string_view text) {
  constexpr size_t kShownBytes = 100;
  const std::string_view shown = text.substr(0, kShownBytes);
  return absl::StrCat(
      "'", rows::IsUtf8(shown) ? absl::Utf8SafeCHexEscape(shown) : absl::CHexEscape(shown),
      text.size() > kShownBytes ? "...'" : "'");
}

RowSink::RowSink(const Reading& reading, const Piece& piece, bulk::Sorter::Writer& writer)
    : now_(reading.now),
      writer_(writer),
      rest_(piece),
      key_(reading.keyspace.StoredKey("")),
      prefix_bytes_(key_.size()) {}

absl::Status RowSink::Add(const char* at, std::string_view key, storage::Record record) {
  if (const absl::Status size = bulk::CheckSize(key, record.value); !size.ok()) {
    return rest_.Fault(at, size.message());
  }
  rest_ = rest_.From(at);
  key_.resize(prefix_bytes_);
  key_ += key;
  const uint64_t hash = storage::HashOf(key_, record);
  // An expired row is never loaded, but it may still be a duplicate.
  if (HasPassed(record.deadline, now_)) record.value = {};
  ++rows_;
  return writer_.Add({key_, record, hash}, rest_.origin);
}

}  // namespace ebbkv::import

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "import/catalog.h"
#include "import/sql_format.h"

// Any dump must be read without a crash, and have as many rows wherever it is cut.
namespace ebbkv::import {
namespace {

constexpr std::string_view kSchema =
    "SET TIME_ZONE='+00:00'; CREATE TABLE t (a int PRIMARY KEY, b text, c decimal(5,2), d float, "
    "e bit(9), f blob, g datetime, h timestamp);\n";

// Empty if it is refused.
std::optional<int64_t> CountRows(std::string_view dump, size_t step) {
  const Options options{.database = "d"};
  bulk::Progress progress;
  Reading reading{options, progress, kv::Keyspace::RawV1()};
  Catalog catalog(options.rules);
  const Input input;
  const std::unique_ptr<Format> format = MakeSqlFormat(reading, catalog, input);
  bulk::Sorter::Writer writer("", size_t{256} << 10);

  int64_t rows = 0;
  for (size_t seen = step; !dump.empty();) {
    std::string padded(dump.substr(0, seen));
    const size_t size = padded.size();
    padded.resize(size + Piece::kPadding);
    Piece piece{&input, std::string_view(padded).substr(0, size)};
    const bool is_last = size == dump.size();
    const absl::StatusOr<Format::Cut> cut = format->Take(piece, is_last);
    if (!cut.ok()) return std::nullopt;
    if (cut->bytes > size || (cut->bytes == 0 && is_last)) std::abort();
    seen = cut->bytes == 0 ? 2 * seen : step;
    dump.remove_prefix(cut->bytes);
    if (cut->parser == nullptr) continue;
    piece.text = piece.text.substr(0, cut->bytes);
    RowSink sink(reading, piece, writer);
    if (!cut->parser->Parse(piece, sink).ok()) return std::nullopt;
    rows += sink.rows();
  }
  return format->Finish({&input}).ok() ? std::optional(rows) : std::nullopt;
}

}  // namespace
}  // namespace ebbkv::import

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using ebbkv::import::CountRows;
  if (size == 0) return 0;
  std::string dump(data[0] % 2 == 0 ? ebbkv::import::kSchema : "");
  dump.append(reinterpret_cast<const char*>(data) + 1, size - 1);
  if (CountRows(dump, dump.size()) != CountRows(dump, 1 + data[0] / 2)) std::abort();
  return 0;
}

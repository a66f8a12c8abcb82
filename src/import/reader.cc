#include "import/reader.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/units.h"
#include "bulk/task_group.h"
#include "import/csv_format.h"
#include "import/json_format.h"
#include "import/sql_format.h"
#include "import/stream.h"

namespace ebbkv::import {
namespace {

// The least that is read before a file's format is chosen.
constexpr size_t kHeadBytes = 16;

FileFormat GuessFormat(const Input& input, std::string_view head) {
  if (input.format) return *input.format;
  head = absl::StripLeadingAsciiWhitespace(head);
  if (head.starts_with('{') || head.starts_with('[')) return FileFormat::kJsonLines;
  for (const char* start : {"/*", "--", "CREATE TABLE ", "CREATE DATABASE ", "DROP TABLE ", "USE `",
                            "INSERT INTO ", "SET NAMES ", "SET @"}) {
    if (absl::StartsWithIgnoreCase(head, start)) return FileFormat::kSql;
  }
  return FileFormat::kCsv;
}

absl::Status CheckIsText(const Piece& head) {
  constexpr size_t kTarMagicOffset = 257;
  const std::string_view text = head.text;
  const char* fault = nullptr;
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fault = " is UTF-16; add --encoding utf-16, or save it as UTF-8";
  } else if (text.substr(std::min(kTarMagicOffset, text.size())).starts_with("ustar") &&
             text[kTarMagicOffset - 1] == '\0') {
    fault = " is a tar archive; unpack it, and give the directory";
  }
  return fault == nullptr ? absl::OkStatus()
                          : absl::InvalidArgumentError(head.input->name() + fault);
}

// Cuts one file after another, and has the pieces parsed.
class Cutter {
 public:
  Cutter(Reading& reading, Catalog& catalog, int threads, bulk::Sorter& sorter)
      : reading_(reading),
        catalog_(catalog),
        sorter_(sorter),
        tasks_("parse", threads, 2 * kMiB * (threads + 1)) {}

  absl::Status Read(const Input& input, uint64_t number);
  absl::Status Wait() { return tasks_.Wait(); }

 private:
  using Buffer = std::shared_ptr<char[]>;
  using Cuts = std::vector<std::pair<Piece, std::shared_ptr<const RowParser>>>;

  // Moves `rest_` to a new buffer, with more behind it.
  absl::Status Refill(Stream& stream);
  absl::StatusOr<std::unique_ptr<Format>> ChooseFormat();
  absl::Status CutAll(Format& format, Cuts& cuts);
  absl::Status Parse(const Cuts& cuts);

  Reading& reading_;
  Catalog& catalog_;
  bulk::Sorter& sorter_;
  Buffer buffer_;
  Piece rest_;  // What is not yet cut of `buffer_`.
  bool is_last_ = false;
  bulk::TaskGroup tasks_;
};

absl::Status Cutter::Read(const Input& input, uint64_t number) {
  const std::string& encoding = reading_.options.encoding;
  ABSL_ASSIGN_OR_RETURN(
      const std::unique_ptr<Stream> stream,
      OpenStream(input.path, absl::EqualsIgnoreCase(encoding, "binary") ? "" : encoding,
                 reading_.options.load.memory / 8, reading_.progress));
  rest_ = {.input = &input, .origin = {number << bulk::Origin::kOffsetBits, 1}};
  do {
    ABSL_RETURN_IF_ERROR(Refill(*stream));
  } while (!is_last_ && rest_.text.size() < kHeadBytes);
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Format> format, ChooseFormat());
  while (true) {
    const int64_t weight = std::ssize(rest_.text);
    Cuts cuts;
    const absl::Status status = CutAll(*format, cuts);
    // The rows before a fault may have an earlier one.
    ABSL_RETURN_IF_ERROR(tasks_.Add(
        weight, [this, buffer = buffer_, cuts = std::move(cuts)] { return Parse(cuts); }));
    ABSL_RETURN_IF_ERROR(status);
    if (is_last_) return format->Finish(rest_);
    ABSL_RETURN_IF_ERROR(Refill(*stream));
  }
}

absl::Status Cutter::Refill(Stream& stream) {
  const size_t kept = rest_.text.size();
  if (std::cmp_greater_equal(kept, kMaxRowBytes)) {
    return rest_.Fault(rest_.text.begin(),
                       absl::StrCat("the row does not end within ", FormatBytes(kMaxRowBytes),
                                    "; look for a quote that is not closed"));
  }
  // Doubling keeps a long row from being scanned over and over.
  const size_t size =
      std::min<size_t>(kept + std::max(kept, reading_.options.piece_bytes), kMaxRowBytes);
  Buffer next = std::make_shared_for_overwrite<char[]>(size + Piece::kPadding);
  rest_.text.copy(next.get(), kept);
  buffer_ = std::move(next);
  ABSL_ASSIGN_OR_RETURN(const size_t count, stream.Read({buffer_.get() + kept, size - kept}));
  rest_.text = {buffer_.get(), kept + count};
  std::fill_n(buffer_.get() + rest_.text.size(), Piece::kPadding, '\0');
  is_last_ = rest_.text.size() < size;
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Format>> Cutter::ChooseFormat() {
  if (reading_.options.encoding.empty()) ABSL_RETURN_IF_ERROR(CheckIsText(rest_));
  rest_ = rest_.From(absl::StripPrefix(rest_.text, "\xef\xbb\xbf").begin());
  switch (reading_.options.format.value_or(GuessFormat(*rest_.input, rest_.text))) {
    case FileFormat::kJsonLines:
      return MakeJsonFormat(reading_);
    case FileFormat::kSql:
      return MakeSqlFormat(reading_, catalog_, *rest_.input);
    case FileFormat::kCsv:
      break;
  }
  if (rest_.text.contains('\r') && !rest_.text.contains('\n') && !rest_.text.ends_with('\r')) {
    rest_.line_end = '\r';
  }
  return MakeCsvFormat(reading_);
}

absl::Status Cutter::CutAll(Format& format, Cuts& cuts) {
  while (!rest_.text.empty()) {
    ABSL_ASSIGN_OR_RETURN(Format::Cut cut, format.Take(rest_, is_last_));
    if (cut.bytes == 0) break;
    Piece piece = rest_;
    piece.text = piece.text.substr(0, cut.bytes);
    rest_ = rest_.From(piece.text.end());
    if (cut.parser != nullptr) cuts.emplace_back(piece, std::move(cut.parser));
  }
  return absl::OkStatus();
}

absl::Status Cutter::Parse(const Cuts& cuts) {
  return sorter_.Fill([&](bulk::Sorter::Writer& writer) -> absl::Status {
    for (const auto& [piece, parser] : cuts) {
      RowSink sink(reading_, piece, writer);
      ABSL_RETURN_IF_ERROR(parser->Parse(piece, sink));
      reading_.progress.Advance(0, sink.rows());
    }
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status ReadInputs(const Inputs& inputs, Reading& reading, Catalog& catalog, int threads,
                        bulk::Sorter& sorter) {
  for (const std::string& path : inputs.dump_records) {
    ABSL_RETURN_IF_ERROR(catalog.ReadDumpRecord(path));
  }
  Cutter cutter(reading, catalog, threads, sorter);
  absl::Status status;
  for (size_t i = 0; i < inputs.files.size() && status.ok(); ++i) {
    status = cutter.Read(inputs.files[i], i);
  }
  ABSL_RETURN_IF_ERROR(cutter.Wait());
  ABSL_RETURN_IF_ERROR(status);
  ABSL_RETURN_IF_ERROR(catalog.Check());

  const Options& options = reading.options;
  const std::string named =
      options.ttl_column.empty() ? options.expires_column : options.ttl_column;
  if (named.empty() || reading.saw_deadline_field) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "no row has a field ", Quoted(named), "; check its name. A dump's deadlines need --expire"));
}

}  // namespace ebbkv::import

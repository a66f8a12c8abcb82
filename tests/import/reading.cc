#include "import/reading.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "import/deadlines.h"
#include "import/reader.h"

namespace ebbkv::import {

absl::StatusOr<Parsed> ParseText(std::string_view text, const Options& options) {
  const TempDir dir;
  const std::string path = dir.path() + "/input";
  WriteFile(path, text);
  bulk::Progress progress;
  ABSL_ASSIGN_OR_RETURN(const Inputs inputs, FindInputs({path}, progress));
  Reading reading{options, progress, kv::Keyspace::RawV1(), kStart, kStart};
  Catalog catalog(options.rules);
  bulk::Sorter sorter(dir.path(), 4 * kMiB, 2);
  if (const absl::Status status = ReadInputs(inputs, reading, catalog, 2, sorter); !status.ok()) {
    return absl::InvalidArgumentError(absl::StripPrefix(status.message(), dir.path() + "/"));
  }
  ABSL_RETURN_IF_ERROR(sorter.Finish());
  Parsed rows;
  ABSL_RETURN_IF_ERROR(sorter.Visit(/*with_values=*/true, [&](const bulk::SortedRow& row) {
    const Deadline deadline = row.record.deadline;
    absl::StrAppend(&rows[std::string(kv::Keyspace::ClientKey(row.key))], row.record.value,
                    deadline ? " until " + FormatTime(*deadline) : "");
    return absl::OkStatus();
  }));
  return rows;
}

namespace {

// The first cut is at `piece_bytes`, so each offset has its turn.
absl::StatusOr<Parsed> ParseEachWay(std::string_view text, Options options) {
  absl::StatusOr<Parsed> whole = ParseText(text, options);
  for (options.piece_bytes = 1; options.piece_bytes <= text.size(); ++options.piece_bytes) {
    const absl::StatusOr<Parsed> cut = ParseText(text, options);
    EXPECT_EQ(cut, whole) << "in pieces of " << options.piece_bytes;
    if (cut != whole) break;
  }
  return whole;
}

}  // namespace

Parsed ParseInAllPieces(std::string_view text, Options options) {
  const absl::StatusOr<Parsed> rows = ParseEachWay(text, std::move(options));
  EXPECT_OK(rows.status());
  return rows.value_or(Parsed());
}

std::string RefusalOf(std::string_view text, Options options) {
  return std::string(ParseEachWay(text, std::move(options)).status().message());
}

}  // namespace ebbkv::import

#include "import/export.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "bulk/file.h"
#include "bulk/job.h"
#include "bulk/target.h"
#include "import/export_format.h"
#include "storage/table_file.h"

namespace ebbkv::import {
namespace {

absl::StatusOr<FileFormat> FormatOfOutput(const ExportOptions& options) {
  const std::string ending =
      absl::AsciiStrToLower(std::filesystem::path(options.path).extension().string());
  if (ending == ".gz" || ending == ".zst") {
    return absl::InvalidArgumentError(
        "export does not compress; leave the file out, and pipe the rows into gzip or zstd");
  }
  if (!options.format && (ending == ".tsv" || ending == ".sql")) {
    return absl::InvalidArgumentError(
        absl::StrCat("export writes no ", ending, " files; name it .csv or .jsonl"));
  }
  return options.format.value_or(ending == ".csv" ? FileFormat::kCsv : FileFormat::kJsonLines);
}

// It takes over what an interrupted export has left.
absl::StatusOr<bulk::File> OpenDraft(const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(bulk::File file, bulk::File::Open(path, O_WRONLY | O_CREAT));
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return file;
  if (!file.TryLock()) {
    return absl::FailedPreconditionError(
        absl::StrCat("another export is writing ", path, "; wait for it, or choose another file"));
  }
  ABSL_RETURN_IF_ERROR(bulk::File::Open(path, O_WRONLY | O_TRUNC).status());
  return file;
}

absl::Status WriteRows(const ExportOptions& options, FileFormat format, const bulk::Target& target,
                       bulk::Cluster& cluster, bulk::Progress& progress, bulk::File& file) {
  KeyRange range = target.keyspace.Range();
  range.begin = target.keyspace.StoredKey(options.from);
  if (options.to) range.end = target.keyspace.StoredKey(*options.to);
  v1::ReadRequest request;
  *request.mutable_range() = bulk::ToMessage(range);

  // Import gives the keyspace's default TTL to a row that says nothing.
  const std::string_view no_deadline = target.default_ttl ? "never" : "";
  const auto append = format == FileFormat::kCsv ? AppendCsvRow : AppendJsonRow;
  std::string text(format == FileFormat::kCsv ? kCsvHeader : "");
  const auto add = [&](std::string_view key, const storage::Record& record) {
    append(text, kv::Keyspace::ClientKey(key), record, no_deadline);
    return absl::OkStatus();
  };
  return bulk::ReadPages(cluster, request, [&](const v1::Page& page) -> absl::Status {
    ABSL_RETURN_IF_ERROR(storage::ReadTable(page.table(), add));
    ABSL_RETURN_IF_ERROR(file.Write(text));
    progress.Advance(std::ssize(text), page.keys());
    text.clear();
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<int64_t> Export(const ExportOptions& options, bulk::Cluster& cluster,
                               bulk::Progress& progress) {
  namespace fs = std::filesystem;
  ABSL_ASSIGN_OR_RETURN(const FileFormat format, FormatOfOutput(options));
  ABSL_ASSIGN_OR_RETURN(const bulk::Target target, bulk::Target::Find(cluster, options.keyspace));
  std::error_code ignored;
  const fs::file_status existing = fs::status(options.path, ignored);
  // A pipe or a device must not be replaced.
  const bool is_file =
      options.path != "-" && (!fs::exists(existing) || fs::is_regular_file(existing));
  const std::string path = is_file ? bulk::FullPath(options.path) : options.path;
  const std::string draft = is_file ? path + ".partial" : path;
  ABSL_ASSIGN_OR_RETURN(
      bulk::File file,
      path == "-" ? bulk::File::Duplicate(STDOUT_FILENO, "standard output") : OpenDraft(draft));
  progress.BeginPhase("exporting", 0);
  absl::Status status =
      bulk::Job::Run(cluster, {"export", path}, progress, [&](bulk::Job&) -> absl::Status {
        ABSL_RETURN_IF_ERROR(WriteRows(options, format, target, cluster, progress, file));
        return is_file ? file.Publish(path) : absl::OkStatus();
      });
  if (status.ok()) return progress.state().keys;
  if (is_file) fs::remove(draft, ignored);
  return status;
}

}  // namespace ebbkv::import

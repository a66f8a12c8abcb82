#include "import/inputs.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bulk/sorter.h"

namespace ebbkv::import {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

// Its file name, without the ending of a compressor.
std::string PlainName(const fs::path& path) {
  const fs::path name = path.filename();
  const std::string ending = absl::AsciiStrToLower(name.extension().string());
  const bool is_packed = ending == ".gz" || ending == ".zst" || ending == ".zstd";
  return is_packed ? name.stem() : name;
}

std::optional<FileFormat> FormatByName(const fs::path& path) {
  const std::string ending = absl::AsciiStrToLower(fs::path(PlainName(path)).extension().string());
  if (ending == ".csv" || ending == ".tsv") return FileFormat::kCsv;
  if (ending == ".jsonl" || ending == ".ndjson") return FileFormat::kJsonLines;
  if (ending == ".sql") return FileFormat::kSql;
  return std::nullopt;
}

absl::Status Unreadable(const fs::path& path, const std::error_code& error) {
  return absl::NotFoundError(absl::StrCat("cannot read ", path.string(), ": ", error.message(),
                                          "; check the path and its permissions"));
}

absl::StatusOr<Paths> FilesBelow(const fs::path& directory) {
  Paths files;
  std::error_code error;
  for (fs::recursive_directory_iterator it(directory, error), end; !error && it != end;
       it.increment(error)) {
    if (it->path().filename().string().starts_with('.')) {
      it.disable_recursion_pending();
    } else if (std::error_code ignored; !it->is_directory(ignored)) {
      files.push_back(it->path());
    }
  }
  if (error) return Unreadable(directory, error);
  if (files.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(directory.string(), " has no files; check the path"));
  }
  if (std::ranges::contains(files, directory / "manifest.json") &&
      std::ranges::contains(files, fs::path(".sst"), &fs::path::extension)) {
    return absl::InvalidArgumentError(
        absl::StrCat(directory.string(), " is a backup; give it to `ebbkv restore`"));
  }
  std::ranges::sort(files);
  return files;
}

absl::Status AddFile(const fs::path& path, std::string database_stem, Inputs& inputs) {
  Input input{
      .path = path, .format = FormatByName(path), .database_stem = std::move(database_stem)};
  std::error_code error;
  if (path != "-" && fs::is_regular_file(path, error)) input.bytes = fs::file_size(path, error);
  if (error) return Unreadable(path, error);
  inputs.files.push_back(std::move(input));
  return absl::OkStatus();
}

// mydumper's files, in the order in which they are read.
enum class Part : uint8_t { kDatabase, kTable, kRows, kNeedless, kForeign };

Part PartOf(const std::string& name, const std::set<std::string>& names) {
  if (name == "metadata" || name.starts_with("metadata.partial")) return Part::kNeedless;
  for (const char* ending : {"-schema-view.sql", "-schema-triggers.sql", "-schema-post.sql",
                             "-schema-sequence.sql", "-metadata", "-checksum", ".dat"}) {
    if (name.ends_with(ending)) return Part::kNeedless;
  }
  if (name.ends_with("-schema-create.sql")) return Part::kDatabase;
  if (std::string_view stem = name;
      absl::ConsumeSuffix(&stem, ".sql") && stem.ends_with("-schema")) {
    // A view has a table of its name to stand in for it.
    return names.contains(absl::StrCat(stem, "-view.sql")) ? Part::kNeedless : Part::kTable;
  }
  return name.ends_with(".sql") ? Part::kRows : Part::kForeign;
}

// It looks on the disk, as a shell may have listed only the files that end in .sql.
absl::Status AddDumpRecord(const fs::path& directory, Inputs& inputs, bulk::Progress& progress) {
  const std::string record = directory / "metadata";
  std::error_code ignored;
  if (fs::exists(record, ignored)) {
    inputs.dump_records.push_back(record);
  } else if (fs::exists(record + ".partial", ignored)) {
    return absl::InvalidArgumentError(absl::StrCat(
        record, ".partial shows that mydumper has not finished; wait for it, or dump again"));
  } else {
    progress.Warn(absl::StrCat("there is no ", record,
                               " to show that the dump is whole, or its binlog position"));
  }
  return absl::OkStatus();
}

absl::Status AddDump(Paths files, Inputs& inputs, bulk::Progress& progress) {
  if (files.empty()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(AddDumpRecord(files.front().parent_path(), inputs, progress));
  std::set<std::string> names;
  for (const fs::path& file : files) names.insert(PlainName(file));
  const auto part_of = [&](const fs::path& file) { return PartOf(PlainName(file), names); };
  std::ranges::stable_sort(files, {}, part_of);
  for (const fs::path& file : files) {
    const Part part = part_of(file);
    if (part == Part::kForeign) {
      progress.Warn(absl::StrCat(file.string(), " is no part of the dump, and is left out"));
    }
    if (part > Part::kRows) continue;
    const std::string name = PlainName(file);
    const size_t end = part == Part::kDatabase ? name.rfind("-schema-create") : name.find('.');
    ABSL_RETURN_IF_ERROR(AddFile(file, file.parent_path() / name.substr(0, end), inputs));
  }
  return absl::OkStatus();
}

absl::StatusOr<Paths> Expand(const std::vector<std::string>& paths) {
  Paths files;
  for (const std::string& path : paths) {
    if (std::error_code ignored; path != "-" && fs::is_directory(path, ignored)) {
      ABSL_ASSIGN_OR_RETURN(const Paths below, FilesBelow(path));
      files.insert(files.end(), below.begin(), below.end());
    } else {
      files.emplace_back(path);
    }
  }
  if (files.size() <= bulk::Origin::kMaxFiles) return files;
  return absl::InvalidArgumentError(absl::StrCat("there are more than ", bulk::Origin::kMaxFiles,
                                                 " files; import them in parts"));
}

}  // namespace

bool Inputs::are_files() const {
  return std::ranges::all_of(files, [](const Input& input) { return input.bytes.has_value(); });
}

int64_t Inputs::total_bytes() const {
  int64_t total = 0;
  for (const Input& input : files) total += input.bytes.value_or(0);
  return are_files() ? total : 0;
}

absl::StatusOr<Inputs> FindInputs(const std::vector<std::string>& paths, bulk::Progress& progress) {
  ABSL_ASSIGN_OR_RETURN(const Paths files, Expand(paths));
  // The files of a dump are known by their directory, since a shell may have listed them.
  std::map<fs::path, Paths> dumps;
  for (const fs::path& file : files) {
    const std::string name = PlainName(file);
    const bool is_schema = name.ends_with("-schema.sql") && std::ranges::count(name, '.') > 1;
    if (is_schema || name.ends_with("-schema-create.sql")) dumps[file.parent_path()];
  }
  for (const fs::path& file : files) {
    if (dumps.contains(file.parent_path())) dumps[file.parent_path()].push_back(file);
  }
  Inputs inputs;
  for (const fs::path& file : files) {
    const auto dump = dumps.find(file.parent_path());
    ABSL_RETURN_IF_ERROR(dump == dumps.end()
                             ? AddFile(file, "", inputs)
                             : AddDump(std::exchange(dump->second, {}), inputs, progress));
  }
  return inputs;
}

}  // namespace ebbkv::import

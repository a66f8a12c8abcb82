#include "hudi/table.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ebbkv/options.h"

namespace ebbkv::hudi {
namespace {

constexpr int64_t kMaxSettingsBytes = 64 * kMiB;
// The replica gives the number of a shard two bytes.
constexpr size_t kMaxShards = 65'536;
constexpr int kMaxListings = 3;

using Properties = std::map<std::string, std::string>;

absl::StatusOr<Properties> ReadProperties(const FileSystem& files, const std::string& table) {
  const std::string path = table + "/.hoodie/hoodie.properties";
  const absl::StatusOr<std::string> text = files.Read(path, 0, kMaxSettingsBytes);
  if (absl::IsNotFound(text.status())) {
    return absl::NotFoundError(
        absl::StrCat(table,
                     " is no Hudi table, as it lacks .hoodie/hoodie.properties; "
                     "give the directory that has the table's .hoodie"));
  }
  ABSL_RETURN_IF_ERROR(text.status());
  Properties properties;
  for (const std::string_view line : absl::StrSplit(*text, absl::ByAnyChar("\r\n"))) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(line, absl::MaxSplits('=', 1));
    properties[std::string(absl::StripAsciiWhitespace(parts.first))] =
        absl::StripAsciiWhitespace(parts.second);
  }
  return properties;
}

absl::StatusOr<int> VersionOf(const std::string& table, Properties& properties) {
  const std::string& version = properties["hoodie.table.version"];
  if (version != "6" && version != "8" && version != "9") {
    return absl::UnimplementedError(
        absl::StrCat(table, "/.hoodie/hoodie.properties has table version '", version,
                     "', which this version cannot read; use a table of version 6, 8 or 9"));
  }
  const std::vector<std::string> indexes =
      absl::StrSplit(properties["hoodie.table.metadata.partitions"], absl::ByAnyChar(", "));
  if (std::ranges::contains(indexes, "record_index")) return version.front() - '0';
  return absl::FailedPreconditionError(
      absl::StrCat(table,
                   " has no record_index in hoodie.table.metadata.partitions; enable Hudi's record "
                   "index, and let it be built"));
}

absl::StatusOr<bool> IsPartitioned(const FileSystem& files, const std::string& table) {
  const Extent file{&files, table + "/.hoodie/.index_defs/index.json"};
  const absl::StatusOr<std::string> text = files.Read(file.path, 0, kMaxSettingsBytes);
  if (absl::IsNotFound(text.status())) return false;
  ABSL_RETURN_IF_ERROR(text.status());
  const nlohmann::json json = nlohmann::json::parse(*text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return file.Damaged("it is no JSON object");
  const nlohmann::json::json_pointer flag(
      "/indexDefinitions/record_index/indexOptions/isPartitioned");
  return json.contains(flag) && (json[flag] == "true" || json[flag] == true);
}

// Gives the files of the view's directory, and sets the timelines that they are to be judged by.
absl::StatusOr<std::vector<FileSystem::Entry>> ListWithTimelines(const FileSystem& files,
                                                                 const std::string& table,
                                                                 const std::string& folder,
                                                                 TableView& view) {
  const bool is_nested = view.timelines.version > 6;
  const std::string own_path =
      absl::StrCat(table, "/.hoodie/metadata/.hoodie", is_nested ? "/timeline" : "");
  const std::string data_path = absl::StrCat(table, "/.hoodie/", is_nested ? folder : "");
  for (int attempt = 0; attempt < kMaxListings; ++attempt) {
    // In this order, all that counts has its files, and was pending if the data table lacks it.
    ABSL_ASSIGN_OR_RETURN(const auto own, files.List(own_path));
    ABSL_ASSIGN_OR_RETURN(const auto data, files.List(data_path));
    ABSL_ASSIGN_OR_RETURN(auto entries, files.List(view.directory));
    view.timelines.metadata = Timeline(own);
    view.timelines.data = Timeline(data);
    // A compaction or a clean that the timeline lacks may have cost files that it counts on.
    ABSL_ASSIGN_OR_RETURN(const auto own_again, files.List(own_path));
    const Timeline later(own_again);
    if (later.LastCompaction() == view.timelines.metadata.LastCompaction() &&
        later.LastClean() == view.timelines.metadata.LastClean()) {
      return entries;
    }
  }
  return absl::UnavailableError(
      absl::StrCat("the record index of ", table,
                   " was compacted or cleaned each time it was listed; try again"));
}

// A shard begins with a base, or with the log of 80 bytes that Hudi writes when it makes one.
bool HasBeginning(const FileGroup& group, const Timelines& timelines) {
  return std::ranges::any_of(group, [&](const IndexFile& file) {
    return file.is_log ? file.extent.bytes < kKiB : timelines.CountsBase(file.instant);
  });
}

}  // namespace

absl::StatusOr<TableView> TableView::Take(const FileSystem& files, const std::string& table) {
  ABSL_ASSIGN_OR_RETURN(Properties properties, ReadProperties(files, table));
  TableView view{.directory = table + "/.hoodie/metadata/record_index"};
  ABSL_ASSIGN_OR_RETURN(view.timelines.version, VersionOf(table, properties));
  ABSL_ASSIGN_OR_RETURN(view.is_partitioned, IsPartitioned(files, table));

  const std::string folder =
      properties.try_emplace("hoodie.timeline.path", "timeline").first->second;
  ABSL_ASSIGN_OR_RETURN(const auto entries, ListWithTimelines(files, table, folder, view));

  for (const auto& [name, bytes] : entries) {
    ABSL_ASSIGN_OR_RETURN(std::optional<IndexFile> file,
                          IndexFile::From(name, {&files, view.directory + "/" + name, 0, bytes}));
    if (!file) continue;
    if (file->shard >= kMaxShards) {
      return file->extent.Unknown(absl::StrCat("a shard above ", kMaxShards - 1));
    }
    if (!view.is_partitioned && !file->partition.empty()) {
      return file->extent.Unknown("a partition in its name, though index.json has a global index");
    }
    view.groups[file->partition][file->shard].push_back(*std::move(file));
  }
  if (view.groups.empty() && !view.is_partitioned) {
    return Extent{.path = view.directory}.Damaged("it has no file of the index");
  }
  return view;
}

absl::StatusOr<std::vector<const FileGroup*>> TableView::GroupsOf(
    const std::string& partition) const {
  const auto found = groups.find(partition);
  std::vector<const FileGroup*> shards;
  if (found == groups.end()) return shards;
  const auto counts = [&](const IndexFile& file) {
    return timelines.CountsLog(file.instant) || timelines.CountsBase(file.instant);
  };
  if (is_partitioned &&
      std::ranges::none_of(found->second | std::views::values | std::views::join, counts)) {
    return shards;
  }
  for (const auto& [shard, group] : found->second) {
    if (shard != shards.size()) {
      return Extent{.path = directory}.Damaged(absl::StrCat(
          "it has no file of shard ", shards.size(), partition.empty() ? "" : " of ", partition));
    }
    if (!is_partitioned && timelines.version > 6 && !HasBeginning(group, timelines)) {
      return Extent{.path = directory}.Damaged(
          absl::StrCat("it has later logs of shard ", shard, ", but no base file"));
    }
    shards.push_back(&group);
  }
  return shards;
}

}  // namespace ebbkv::hudi

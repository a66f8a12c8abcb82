// `index` and its subcommands.

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/time.h"
#include "base/units.h"
#include "bulk/file.h"
#include "cli/command_line.h"
#include "cli/common_flags.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "ebbkv/record_index.h"
#include "index/names.h"

namespace ebbkv::cli {
namespace {

struct IndexFlags {
  std::string data = "./ebbkv-index";
  bool json = false;
  std::string table;
  std::map<std::string, std::string> options;  // By the names that RecordIndexOptions::Set() takes.
  std::vector<std::string> partitions;
  std::vector<std::string> keys;
};

using IndexWork = absl::FunctionRef<absl::Status(RecordIndex&, const RecordIndexOptions&)>;

// What is not given stays as the replica has it.
absl::StatusOr<RecordIndexOptions> IndexOptionsOf(const IndexFlags& flags) {
  absl::StatusOr<RecordIndexOptions> options = RecordIndex::OptionsOf(flags.data);
  if (!flags.table.empty() && absl::IsNotFound(options.status())) options = RecordIndexOptions();
  ABSL_RETURN_IF_ERROR(options.status());
  if (!flags.table.empty()) {
    const std::string path(absl::StripPrefix(flags.table, "file://"));
    options->table = path.contains("://") ? path : absl::StripSuffix(bulk::FullPath(path), "/");
  }
  for (const auto& [name, text] : flags.options) ABSL_RETURN_IF_ERROR(options->Set(name, text));
  return options;
}

// It shows progress until `load` has returned.
absl::Status WithIndex(const IndexFlags& flags, bool catches_up, IndexWork load, IndexWork report) {
  ABSL_ASSIGN_OR_RETURN(RecordIndexOptions options, IndexOptionsOf(flags));
  std::optional<ProgressBar> bar(std::in_place);
  options.catch_up = catches_up;
  options.progress = [&bar, told = int64_t{0}](int64_t read, int64_t total) mutable {
    if (!bar) return;
    if (told == 0) bar->progress().BeginPhase("loading", total);
    bar->progress().Advance(read - told, 0);
    told = read == total ? 0 : read;
  };
  ABSL_ASSIGN_OR_RETURN(const auto index, RecordIndex::Open(flags.data, options));
  ABSL_RETURN_IF_ERROR(load(*index, options));
  bar.reset();
  ABSL_RETURN_IF_ERROR(report(*index, options));
  return index->Close();
}

absl::Status Nothing(RecordIndex&, const RecordIndexOptions&) { return absl::OkStatus(); }

// Of a partitioned index: those of --partition, or else all that the table has.
absl::StatusOr<std::vector<std::string>> ChoosePartitions(const IndexFlags& flags,
                                                          RecordIndex& index) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> all, index.ListTablePartitions());
  for (const std::string& partition : flags.partitions) {
    if (std::ranges::contains(all, partition)) continue;
    return absl::NotFoundError(
        absl::StrCat("the index has no partition '", Printable(partition, {}),
                     "'; give a path as the table has it",
                     all.empty() ? "" : ", such as '" + Printable(all.back(), {}) + "'"));
  }
  return flags.partitions.empty() ? all : flags.partitions;
}

absl::Status LoadPartitions(const IndexFlags& flags, RecordIndex& index) {
  if (flags.partitions.empty() && flags.options.contains("days")) return absl::OkStatus();
  std::vector<std::string> partitions = flags.partitions;
  if (index.is_partitioned()) {
    ABSL_ASSIGN_OR_RETURN(partitions, ChoosePartitions(flags, index));
  }
  for (const std::string& partition : partitions) {
    ABSL_RETURN_IF_ERROR(index.LoadPartition(partition));
  }
  return absl::OkStatus();
}

absl::Status PrintIndexStats(const IndexFlags& flags, RecordIndex& index,
                             const RecordIndexOptions& options) {
  ABSL_ASSIGN_OR_RETURN(const RecordIndexStats stats, index.GetStats());
  const int64_t source_bytes = stats.source_base_bytes + stats.source_log_bytes;
  const auto each = [&](int64_t bytes) {
    return stats.records > 0 ? static_cast<double>(bytes) / static_cast<double>(stats.records) : 0;
  };
  const std::string_view codec = index::kCodecNames[std::to_underlying(options.codec)];
  if (flags.json) {
    return PrintJson({{"table", options.table},
                      {"codec", codec},
                      {"partitioned", index.is_partitioned()},
                      {"partitions", index.ListLoadedPartitions()},
                      {"shards", stats.shards},
                      {"records", stats.records},
                      {"bytes", stats.disk_bytes},
                      {"bytes_per_record", each(stats.disk_bytes)},
                      {"source_base_bytes", stats.source_base_bytes},
                      {"source_log_bytes", stats.source_log_bytes},
                      {"source_bytes_per_record", each(source_bytes)},
                      {"shards_loaded", stats.shards_loaded},
                      {"blocks_applied", stats.blocks_applied}});
  }
  const auto size = [&](int64_t bytes) {
    return absl::StrFormat("%s, %.1f bytes a record", FormatBytes(bytes), each(bytes));
  };
  return PrintTable({
      {"Table", Printable(options.table, {})},
      {"Index", index.is_partitioned()
                    ? absl::StrCat("partitioned, with ", stats.partitions, " loaded")
                    : "global"},
      {"Records", absl::StrCat(stats.records, " in ", stats.shards, " shards")},
      {"Replica", absl::StrCat(size(stats.disk_bytes), " (", codec, ")")},
      {"Source",
       absl::StrCat(size(source_bytes), " (", FormatBytes(stats.source_base_bytes),
                    " in base HFiles, ", FormatBytes(stats.source_log_bytes), " in logs)")},
  });
}

absl::Status PrintRecord(const IndexFlags& flags, std::string_view key,
                         const RecordLocation& location) {
  if (!flags.json) {
    return PrintLine(absl::StrCat(Printable(key, {}), "\t", Printable(location.partition, {}), "\t",
                                  Printable(location.file_id, {})));
  }
  Json json;
  SetBytes(json, "key", key, {});
  json.update({{"partition", location.partition},
               {"file_id", location.file_id},
               {"instant_ms", ToUnixMillis(location.instant)}});
  return PrintJson(json);
}

absl::Status LoadIndex(const IndexFlags& flags) {
  return WithIndex(
      flags, /*catches_up=*/true,
      [&](RecordIndex& index, const auto&) { return LoadPartitions(flags, index); },
      std::bind_front(PrintIndexStats, flags));
}

absl::Status RefreshIndex(const IndexFlags& flags) {
  return WithIndex(flags, /*catches_up=*/true, Nothing, std::bind_front(PrintIndexStats, flags));
}

absl::Status ShowIndexStats(const IndexFlags& flags) {
  return WithIndex(flags, /*catches_up=*/false, Nothing, std::bind_front(PrintIndexStats, flags));
}

absl::Status GetFromIndex(const IndexFlags& flags) {
  const RecordIndex::Partition partition =
      flags.partitions.empty() ? RecordIndex::Partition() : flags.partitions.front();
  std::vector<std::optional<RecordLocation>> found;
  const auto look_up = [&](RecordIndex& index, const auto&) -> absl::Status {
    if (index.is_partitioned() && !partition) {
      return absl::InvalidArgumentError(
          "the index is partitioned, so a key is unique only in its partition; add --partition");
    }
    ABSL_ASSIGN_OR_RETURN(
        found, index.MultiGet(std::vector<std::string_view>(flags.keys.begin(), flags.keys.end()),
                              partition));
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(WithIndex(flags, /*catches_up=*/false, look_up, Nothing));
  absl::Status status;
  for (size_t i = 0; i < found.size(); ++i) {
    status.Update(found[i] ? PrintRecord(flags, flags.keys[i], *found[i])
                           : absl::NotFoundError(absl::StrCat(
                                 "the index has no key '", Printable(flags.keys[i], {}),
                                 "'; if it is new, run `ebbkv index refresh`")));
  }
  return status;
}

absl::Status DumpIndex(const IndexFlags& flags) {
  const auto print = [&](std::string_view key, const RecordLocation& location) {
    const bool is_wanted =
        flags.partitions.empty() || std::ranges::contains(flags.partitions, location.partition);
    return is_wanted ? PrintRecord(flags, key, location) : absl::OkStatus();
  };
  const auto dump = [&](RecordIndex& index, const auto&) -> absl::Status {
    if (!index.is_partitioned()) return index.ForEach(print);
    ABSL_ASSIGN_OR_RETURN(const auto partitions, ChoosePartitions(flags, index));
    for (const std::string& partition : partitions) {
      ABSL_RETURN_IF_ERROR(index.ForEach(print, partition));
    }
    return absl::OkStatus();
  };
  return WithIndex(flags, /*catches_up=*/false, Nothing, dump);
}

absl::Status DropFromIndex(const IndexFlags& flags) {
  const auto drop = [&](RecordIndex& index, const auto&) -> absl::Status {
    for (const std::string& partition : flags.partitions) {
      ABSL_RETURN_IF_ERROR(index.DropPartition(partition));
    }
    return absl::OkStatus();
  };
  return WithIndex(flags, /*catches_up=*/false, drop, std::bind_front(PrintIndexStats, flags));
}

void AddIndexOption(const Command<IndexFlags>& command, const std::string& name, const char* shape,
                    const char* help) {
  const auto keep = [&options = command.flags.options, name](const std::string& text) {
    options[name] = text;
  };
  command.app.add_option_function<std::string>("--" + name, keep, help)->type_name(shape);
}

}  // namespace

void AddIndexCommands(CLI::App& parent, Action& chosen) {
  CLI::App& app =
      *parent.add_subcommand("index", "Keep a local replica of a Hudi table's record index")
           ->require_subcommand(1);
  const auto add = [&](const char* verb, const char* help, auto* run) {
    const auto command = AddCommand(app, chosen, verb, help, run);
    command.app.add_option("--data", command.flags.data, "The replica's directory")
        ->type_name("DIR");
    command.app.add_flag("--json", command.flags.json, "Print JSON");
    return command;
  };
  const auto add_partition = [](const Command<IndexFlags>& command, const char* help) {
    return command.app.add_option("--partition", command.flags.partitions, help)
        ->type_name("PATH")
        ->allow_extra_args(false)
        ->default_str("");
  };
  const char* codecs = "none|snappy|lz4|zstd";

  const auto load = add("load", "Build the replica, or catch up with its table", LoadIndex);
  load.app.add_option("table", load.flags.table, "The directory that has its .hoodie")->required();
  AddIndexOption(load, "codec", codecs, "By default zstd");
  AddIndexOption(load, "task", "N/OF", "Only the shards of this writer task, such as 0/4");
  AddIndexOption(load, "threads", "N", "That read shards; by default one for each core");
  add_partition(load, "Of a partitioned index, only these; by default all");
  AddIndexOption(load, "days", "N", "Or only those with a date in the last N days");
  AddIndexOption(load, "ttl", "DURATION", "After which a partition is dropped; by default 7d");
  AddIndexOption(load, "ttl-from", "use|date", "Its last use, or the date in its path");
  add("refresh", "Catch up with the table's commits", RefreshIndex);

  const auto get = add("get", "Show where keys are", GetFromIndex);
  get.app.add_option("key", get.flags.keys, "Record keys")->required()->default_str("");
  add_partition(get, "Theirs, if the index is partitioned")
      ->expected(1)
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  add_partition(add("dump", "Print each key, its partition and its file id", DumpIndex),
                "Only these");
  AddIndexOption(add("stats", "Show its size beside that of the table's own index", ShowIndexStats),
                 "codec", codecs, "Build it again with this one first");
  add_partition(
      add("drop", "Free the disk of some partitions, until they are asked for", DropFromIndex),
      "These")
      ->required();
}

}  // namespace ebbkv::cli

#include "cli/bulk_tools.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <nlohmann/json.hpp>
#include <type_traits>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "backup/backup.h"
#include "base/units.h"
#include "cli/allocator.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "cli/session.h"
#include "cli/with_cluster.h"
#include "feed/replay.h"
#include "import/deadlines.h"
#include "import/export.h"
#include "import/importer.h"

namespace ebbkv::cli {
namespace {

// Runs `work` on the cluster, with a progress bar that is gone by the time it returns.
template <typename Work>
std::invoke_result_t<Work, bulk::Cluster&, bulk::Progress&> OnCluster(const ToolFlags& flags,
                                                                      const Work& work) {
  return WithCluster(flags, [&](bulk::Cluster& cluster) {
    ProgressBar bar;
    return work(cluster, bar.progress());
  });
}

// Below this, the buffers that malloc keeps for each thread would take too much of the limit.
void FitAllocator(const bulk::LoadOptions& load) {
  if (load.memory < kGiB) KeepNoFreedMemory();
}

std::string Counted(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

void AddLineIf(int64_t count, std::string_view noun, std::string_view what, std::string& text) {
  if (count > 0) absl::StrAppend(&text, "\n", what, ": ", Counted(count, noun));
}

absl::StatusOr<import::Outcome> ImportOrCheck(const ImportFlags& flags) {
  const auto work = [&](bulk::Cluster& cluster, bulk::Progress& progress) {
    return import::Import(flags.import, &cluster, progress);
  };
  if (!flags.import.dry_run) return OnCluster(flags, work);
  ToolFlags brief = flags;
  brief.node.timeout = std::min<Millis>(flags.node.timeout, std::chrono::seconds(2));
  if (!absl::IsUnavailable(Connect(brief).status())) return OnCluster(flags, work);
  ProgressBar bar;
  bar.progress().Warn(absl::StrCat("no node answers at ", flags.node.address,
                                   ", so only the files are checked, by this machine's clock"));
  return import::Import(flags.import, nullptr, bar.progress());
}

Json ImportJson(const import::Outcome& outcome, bool is_dry_run) {
  const import::Survey& survey = outcome.survey;
  Json json = {{"dry_run", is_dry_run},           {"keys", survey.keys},
               {"bytes", survey.bytes},           {"expired", survey.expired},
               {"duplicates", survey.duplicates}, {"resumed_keys", outcome.resumed_keys},
               {"tables", outcome.tables},        {"binlog", Json::object()}};
  for (const auto& [dump, position] : outcome.positions) {
    json["binlog"][dump] = Json::parse(position.ToJson());
  }
  for (const import::Survey::Sample& sample : survey.samples) {
    Json& row = json["samples"].emplace_back();
    SetBytes(row, "key", sample.key, {});
    SetBytes(row, "value", sample.value, {});
    if (sample.deadline) row["expires_at"] = FormatTime(*sample.deadline);
  }
  return json;
}

std::string ImportText(const import::Outcome& outcome, bool is_dry_run) {
  constexpr size_t kShownBytes = 200;
  const import::Survey& survey = outcome.survey;
  std::string text = absl::StrCat(is_dry_run ? "Would import " : "Imported ",
                                  Counted(survey.keys, "key"), ", ", FormatBytes(survey.bytes));
  if (outcome.tables > 0) {
    absl::StrAppend(&text, ", from ", Counted(static_cast<int64_t>(outcome.tables), "table"));
  }
  AddLineIf(survey.expired, "row", "Skipped as expired", text);
  AddLineIf(survey.duplicates, "row", "Skipped as duplicates", text);
  AddLineIf(outcome.resumed_keys, "key", "Loaded by an earlier run", text);
  for (const auto& [dump, binlog] : outcome.positions) {
    absl::StrAppend(&text, "\nBinlog position of ", dump, ":");
    if (!binlog.file.empty()) {
      absl::StrAppend(&text, " ", Printable(binlog.file, {}), ":", binlog.position);
    }
    if (!binlog.gtid.empty()) absl::StrAppend(&text, " GTID ", Printable(binlog.gtid, {}));
  }
  if (!survey.samples.empty()) text += "\nSamples:";
  for (const auto& [key, value, deadline] : survey.samples) {
    absl::StrAppend(
        &text, "\n  ", Printable(key, {}), "\t", deadline ? FormatTime(*deadline) : "never", "\t",
        Printable(value.substr(0, kShownBytes), {}), value.size() > kShownBytes ? "..." : "");
  }
  return text;
}

absl::Status PrintManifest(const backup::Manifest& manifest, std::string_view verb,
                           const ToolFlags& flags) {
  using Table = backup::Manifest::Table;
  const int64_t keys = manifest.Total(&Table::keys);
  const int64_t bytes = manifest.Total(&Table::bytes);
  if (flags.json) {
    return PrintJson({{"keys", keys},
                      {"bytes", bytes},
                      {"files", manifest.tables.size()},
                      {"timestamp", absl::StrCat(manifest.timestamp.bits())}});
  }
  return PrintLine(absl::StrCat(verb, " ", Counted(keys, "key"), ", ", FormatBytes(bytes), " in ",
                                Counted(std::ssize(manifest.tables), "file"), ", as of ",
                                FormatTime(manifest.timestamp.time())));
}

Json RestoreJson(const backup::Restored& restored) {
  return {{"keys", restored.keys},
          {"expired", restored.expired},
          {"orphaned", restored.orphaned},
          {"resumed_keys", restored.resumed_keys}};
}

std::string RestoreText(const backup::Restored& restored) {
  std::string text = "Restored " + Counted(restored.keys, "key");
  AddLineIf(restored.expired, "key", "Skipped as expired", text);
  AddLineIf(restored.orphaned, "key", "Skipped as their keyspace was dropped", text);
  AddLineIf(restored.resumed_keys, "key", "Loaded by an earlier run", text);
  return text;
}

absl::StatusOr<feed::ReplayOptions> ReplayOf(const RestoreFlags& flags) {
  if (!flags.until) return feed::ReplayOptions{flags.changes};
  const std::string_view text = absl::StripAsciiWhitespace(*flags.until);
  const absl::StatusOr<Deadline> until =
      text.empty() ? Deadline() : import::DeadlineParser(flags.time_zone, std::nullopt).Parse(text);
  if (until.ok() && *until) return feed::ReplayOptions{flags.changes, *until};
  return absl::InvalidArgumentError(
      absl::StrCat("--until '", text,
                   "' is no time, or could be several; write it as 2031-12-31T23:59:59Z, or as a "
                   "Unix time"));
}

absl::Status CheckRestore(const RestoreFlags& flags, const feed::ReplayOptions& replay) {
  std::optional<ProgressBar> bar(std::in_place);
  ABSL_ASSIGN_OR_RETURN(const backup::Manifest manifest,
                        backup::CheckBackup(flags.restore.directory, bar->progress()));
  std::string verdict = "The backup is whole:";
  if (!replay.paths.empty()) {
    ABSL_ASSIGN_OR_RETURN(const auto plan, feed::PlanReplay(replay, manifest, bar->progress()));
    verdict = absl::StrCat("The changes are whole through ", FormatTime(plan.through.time()), "\n",
                           verdict);
  }
  bar.reset();
  return PrintManifest(manifest, verdict, flags);
}

}  // namespace

absl::Status RunImport(const ImportFlags& flags) {
  FitAllocator(flags.import.load);
  ABSL_ASSIGN_OR_RETURN(const import::Outcome outcome, ImportOrCheck(flags));
  const bool is_dry_run = flags.import.dry_run;
  return flags.json ? PrintJson(ImportJson(outcome, is_dry_run))
                    : PrintLine(ImportText(outcome, is_dry_run));
}

absl::Status RunExport(const ExportFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const client::Span span, SpanOf(flags));
  const import::ExportOptions options{flags.path, flags.keyspace, flags.format, span.from, span.to};
  const absl::StatusOr<int64_t> keys =
      OnCluster(flags, std::bind_front(import::Export, std::cref(options)));
  // The reader of our output may have had enough, as `head` does.
  if (absl::IsCancelled(keys.status())) std::quick_exit(1);
  if (!keys.ok() || flags.path == "-") return keys.status();
  return flags.json ? PrintJson({{"keys", *keys}}) : PrintLine("Exported " + Counted(*keys, "key"));
}

absl::Status RunBackup(const BackupFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const backup::Manifest manifest,
                        OnCluster(flags, std::bind_front(backup::Backup, flags.directory)));
  return PrintManifest(manifest, "Backed up", flags);
}

absl::Status RunRestore(const RestoreFlags& flags) {
  FitAllocator(flags.restore.load);
  ABSL_ASSIGN_OR_RETURN(const feed::ReplayOptions replay, ReplayOf(flags));
  if (flags.dry_run) return CheckRestore(flags, replay);
  if (replay.paths.empty()) {
    ABSL_ASSIGN_OR_RETURN(const backup::Restored restored,
                          OnCluster(flags, std::bind_front(backup::Restore, flags.restore)));
    return flags.json ? PrintJson(RestoreJson(restored)) : PrintLine(RestoreText(restored));
  }
  ABSL_ASSIGN_OR_RETURN(
      const feed::Replayed replayed,
      OnCluster(flags, std::bind_front(feed::RestoreUntil, flags.restore, replay)));
  Json json = RestoreJson(replayed.restored);
  json["changes"] = replayed.changes;
  json["until"] = FormatTime(replayed.until);
  return flags.json ? PrintJson(json)
                    : PrintLine(absl::StrCat(RestoreText(replayed.restored), "\nReplayed ",
                                             Counted(replayed.changes, "change"), ", through ",
                                             FormatTime(replayed.until)));
}

}  // namespace ebbkv::cli

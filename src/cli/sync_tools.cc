// `sync` and its subcommands.

#include <cstdio>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "admin/sync_status.h"
#include "base/units.h"
#include "cli/command_line.h"
#include "cli/common_flags.h"
#include "cli/output.h"
#include "cli/stop_signals.h"
#include "cli/sync_config.h"
#include "cli/with_cluster.h"
#include "client/patience.h"
#include "rows/civil_time.h"
#include "sync/directory.h"
#include "sync/sync.h"
#include "sync/verify.h"

namespace ebbkv::cli {
namespace {

struct RunSyncFlags : SyncFlags {
  bool check = false;
};

struct VerifyFlags : SyncFlags {
  size_t limit = 100;
};

absl::Status RunSync(const RunSyncFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const sync::Options options, SyncOptionsOf(flags));
  const sync::Say say = [&](std::string_view line) {
    const std::string now = FormatTime(FromUnixMillis(absl::ToUnixMillis(absl::Now())));
    const Json json = {{"time", now}, {"message", line}};
    absl::FPrintF(stderr, "%s\n",
                  flags.json ? json.dump(-1, ' ', false, Json::error_handler_t::replace)
                             : absl::StrCat(now, " ", line));
  };
  return RunUntilSignal([&](const absl::Notification& stop) {
    return WithCluster(flags, [&](bulk::Cluster& cluster) -> absl::Status {
      if (!flags.check) return sync::RunSync(options, cluster, stop, say);
      ABSL_RETURN_IF_ERROR(sync::CheckSync(options, cluster, say));
      return PrintOk(flags);
    });
  });
}

absl::Status PrintVerdict(const sync::Verdict& verdict, bool as_json) {
  Json json = {{"tables", verdict.tables},       {"rows", verdict.rows},
               {"differing", verdict.differing}, {"unsettled", verdict.unsettled},
               {"ignored", verdict.ignored},     {"notes", verdict.notes},
               {"differences", Json::array()}};
  std::vector<TableRow> rows = {{"ROW", "KEY", "TABLE"}};
  for (const sync::Verdict::Difference& difference : verdict.differences) {
    Json& entry = json["differences"].emplace_back(
        Json{{"kind", difference.kind}, {"table", difference.table}});
    SetBytes(entry, "key", difference.key, {});
    rows.push_back({std::string(difference.kind), Printable(difference.key, {}),
                    Printable(difference.table, {})});
  }
  if (as_json) return PrintJson(json);
  if (rows.size() > 1) ABSL_RETURN_IF_ERROR(PrintTable(rows));
  for (const std::string& note : verdict.notes) ABSL_RETURN_IF_ERROR(PrintLine("Note: " + note));
  return PrintLine(absl::StrCat(
      "Compared ", verdict.rows, " rows in ", verdict.tables, " tables: ",
      verdict.differing + verdict.ignored == 0 ? "the copy is equal"
                                               : absl::StrCat(verdict.differing, " differ"),
      verdict.ignored > 0
          ? absl::StrCat(", and ", verdict.ignored, " more that --ignore may explain")
          : "",
      verdict.unsettled > 0
          ? absl::StrCat("; ", verdict.unsettled, " kept changing, and were not compared")
          : "",
      "."));
}

absl::Status VerifySync(const VerifyFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const sync::Options options, SyncOptionsOf(flags));
  return WithCluster(flags, [&](bulk::Cluster& cluster) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const sync::Verdict verdict, sync::Verify(options, cluster, flags.limit));
    ABSL_RETURN_IF_ERROR(PrintVerdict(verdict, flags.json));
    if (verdict.differing == 0) return absl::OkStatus();
    return absl::DataLossError(
        "the copy differs from its source; to mend a table, stop the sync and run it with --recopy "
        "DB.TABLE");
  });
}

absl::Status ListSyncs(const ToolFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto list,
                        AskCluster<v1::SyncList>(flags, "Syncs/List", v1::Empty()));
  if (flags.json) return Print(admin::SyncsToJson(list));
  std::vector<TableRow> rows = {
      {"NAME", "STATE", "SOURCE", "PHASE", "TABLES", "ROWS", "LAG", "CHECKPOINT", "TROUBLE"}};
  for (const v1::Sync& sync : list.syncs()) {
    const std::string state(admin::StateOf(sync));
    for (const v1::SyncSource& source : sync.sources()) {
      rows.push_back({sync.name(), state,
                      Printable(source.name().empty() ? source.address() : source.name(), {}),
                      state == "running" ? admin::PhaseOf(source) : "",
                      absl::StrCat(source.tables() - source.tables_to_copy(), "/", source.tables()),
                      absl::StrCat(source.rows()), FormatDuration(admin::LagOf(sync, source)),
                      Printable(admin::Spell(source.checkpoint().place()), {}),
                      Printable(sync.error().empty() ? source.trouble() : sync.error(), {})});
    }
  }
  return PrintTable(rows);
}

absl::Status ListSyncTables(const NameFlags& flags) {
  return WithCluster(flags, [&](bulk::Cluster& cluster) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const sync::TableRecords tables, sync::ReadRecords(cluster, flags.name));
    Json json = Json::array();
    std::vector<TableRow> rows = {{"TABLE", "STATE", "PREFIX", "KEY", "RULES"}};
    for (const v1::SyncTable& table : tables) {
      if (admin::StateOf(table).empty()) continue;
      json.push_back(admin::ToJson(table));
      rows.push_back({Printable(sync::LabelOf(table), {}), std::string(admin::StateOf(table)),
                      Printable(table.prefix(), {}), Printable(absl::StrJoin(table.key(), ","), {}),
                      Printable(absl::StrJoin(table.rules(), "; "), {})});
    }
    return flags.json ? PrintJson({{"tables", json}}) : PrintTable(rows);
  });
}

absl::Status SetSyncPaused(const NameFlags& flags, bool paused) {
  return WithCluster(flags, [&](bulk::Cluster& cluster) -> absl::Status {
    v1::Sync request;
    request.set_name(flags.name);
    request.set_paused(paused);
    ABSL_RETURN_IF_ERROR(cluster.Ask("Syncs/SetPaused", request).status());
    client::Patience patience(flags.node.timeout);
    do {
      ABSL_ASSIGN_OR_RETURN(const auto sync, sync::FindSync(cluster, flags.name));
      if (!sync || admin::StateOf(*sync) != "pausing") return PrintOk(flags);
    } while (patience.Pause());
    return absl::DeadlineExceededError(
        "the sync has been told, but has yet to pause; see `ebbkv sync list`");
  });
}

absl::Status PauseSync(const NameFlags& flags) { return SetSyncPaused(flags, true); }
absl::Status ResumeSync(const NameFlags& flags) { return SetSyncPaused(flags, false); }

absl::Status RemoveSync(const NameFlags& flags) {
  ABSL_RETURN_IF_ERROR(WithCluster(
      flags, [&](bulk::Cluster& cluster) { return sync::RemoveSync(cluster, flags.name); }));
  return PrintOk(flags);
}

absl::StatusOr<Millis> ParseTakeover(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const Millis span, ParseSeconds(text));
  if (span >= std::chrono::seconds(1) && span <= std::chrono::hours(1)) return span;
  return absl::InvalidArgumentError("it is out of range; give 1s to 1h");
}

// Those that `verify` has too, so that the same line serves both.
void AddSyncFlags(CLI::App& app, SyncFlags& flags) {
  SourceSettings& source = flags.source;
  sync::Options& rest = flags.rest;
  app.add_option("--from", source.from,
                 "mysql://USER@HOST:PORT, perhaps with /DATABASE and ?tls-ca=FILE")
      ->type_name("URL");
  app.add_option("--config", flags.config, "TOML, with several sources and their rules")
      ->type_name("FILE");
  app.add_option("--name", flags.name,
                 "By this the cluster keeps its place; by default the address or the file's name")
      ->type_name("NAME");
  CLI::Option* file =
      app.add_option("--password-file", source.password_file, "For MySQL")->type_name("FILE");
  app.add_option("--password-env", source.password_env,
                 "The variable that has it; by default MYSQL_PWD")
      ->type_name("NAME")
      ->excludes(file);
  AddKeyspaceFlag(app, flags.keyspace);
  AddParsed(app, "--follow-by", source.follow_by, ParseFollowBy,
            "By default GTID, if the server has them")
      ->type_name("gtid|file");
  app.add_option("--from-dump", source.dump, "Begin where this imported dump was taken")
      ->type_name("PATH");
  AddParsed(app, "--time-zone", flags.time_zone, rows::ParseTimeZone,
            "For deadlines from a DATETIME; by default UTC")
      ->type_name("ZONE");
  AddParsed(app, "--takeover-after", rest.takeover_after, ParseTakeover,
            "A standby takes over once this process is silent for so long")
      ->type_name("DURATION")
      ->default_str(FormatDuration(rest.takeover_after));
  AddParsed(app, "--memory", rest.memory, ParseMemory, "For sorting the rows of a snapshot")
      ->type_name("SIZE")
      ->default_str(FormatBytes(rest.memory));
  app.add_option("--temp-dir", rest.temp_dir, "Needs room for the largest table")->type_name("DIR");
  AddNodeFlags(app, flags);
  app.option_defaults()->group("Rules; each may be repeated, and TABLES is like 'shop_*.orders'");
  AddRuleFlags(app, source.rules, /*with_events=*/true);
  app.option_defaults()->group("OPTIONS");
}

}  // namespace

void AddSyncCommands(CLI::App& parent, Action& chosen) {
  const auto [app, flags] =
      AddCommand(parent, chosen, "sync", "Keep a live copy of MySQL's tables", RunSync);
  flags.node.timeout = kDaemonTimeout;
  AddSyncFlags(app, flags);
  app.add_flag("--check", flags.check, "Only check the sources and the rules");
  app.add_flag("--restart", flags.rest.restart, "Give up its place, and copy all tables again");
  const auto add_recopy = [&recopy = flags.rest.recopy](const std::vector<std::string>& patterns) {
    for (const std::string& pattern : patterns) {
      const auto rule = rows::Rule::Parse(rows::Rule::Sort::kInclude, pattern);
      if (!rule.ok()) throw CLI::ValidationError("--recopy", std::string(rule.status().message()));
      recopy.push_back(*rule);
    }
  };
  app.add_option_function<std::vector<std::string>>("--recopy", add_recopy,
                                                    "Copy these again first")
      ->type_name("TABLES")
      ->allow_extra_args(false);
  app.require_subcommand(0, 1);

  const auto verify =
      AddCommand(app, chosen, "verify",
                 "Compare the copy with its sources, and name the rows that differ", VerifySync);
  AddSyncFlags(verify.app, verify.flags);
  verify.app.add_option("--limit", verify.flags.limit, "The most rows to name")
      ->check(CLI::Range(0, 200'000));
  const auto list = AddCommand(app, chosen, "list", "Show the syncs and their lag", ListSyncs);
  AddNodeFlags(list.app, list.flags);
  AddNamedCommand(app, chosen, "The sync", "tables", "Show which keys each table has",
                  ListSyncTables);
  AddNamedCommand(app, chosen, "The sync", "pause", "Apply nothing for now", PauseSync);
  AddNamedCommand(app, chosen, "The sync", "resume", "Go on after a pause", ResumeSync);
  AddNamedCommand(app, chosen, "The sync", "remove",
                  "Forget a sync that has been stopped; its rows stay", RemoveSync);
}

}  // namespace ebbkv::cli

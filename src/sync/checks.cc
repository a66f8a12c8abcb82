#include "sync/checks.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "sync/stream.h"
#include "sync/table_mapping.h"

namespace ebbkv::sync {
namespace {

class Findings {
 public:
  void Add(std::string finding) {
    if (!std::ranges::contains(all_, finding)) all_.push_back(std::move(finding));
  }
  // Gives back a failure that is no finding, but the loss of the server.
  absl::Status Take(const absl::Status& outcome) {
    if (absl::IsUnavailable(outcome)) return outcome;
    if (!outcome.ok()) Add(std::string(outcome.message()));
    return absl::OkStatus();
  }

  absl::Status ToStatus() const {
    constexpr size_t kMaxShown = 40;
    if (all_.empty()) return absl::OkStatus();
    if (all_.size() == 1) return absl::InvalidArgumentError(all_.front());
    const size_t shown = std::min(all_.size(), kMaxShown);
    return absl::InvalidArgumentError(absl::StrCat(
        all_.size(), " things have to change:\n  ",
        absl::StrJoin(std::span(all_).first(shown), "\n  "), shown < all_.size() ? "\n  ..." : ""));
  }

 private:
  std::vector<std::string> all_;
};

// MariaDB forgets what SET GLOBAL has set.
std::string HowToSet(const Server& server, std::string_view name, std::string_view value) {
  if (!server.is_mariadb()) return absl::StrCat("run: SET PERSIST ", name, " = ", value, ";");
  return absl::StrCat("put it in the server's configuration, and run: SET GLOBAL ", name, " = ",
                      value, ";");
}

void FindInSettings(const Server& server, FollowBy follow_by, Findings& findings) {
  if (server.Setting("log_bin") != "ON") {
    findings.Add(
        "the server has no binlog; restart it with log_bin = binlog and a server_id in its "
        "configuration");
  }
  for (const auto& [name, wanted] : {std::pair("binlog_format", "ROW"),
                                     {"binlog_row_image", "FULL"},
                                     {"binlog_row_value_options", ""}}) {
    if (server.Setting(name) == wanted) continue;
    findings.Add(absl::StrCat(name, " is ", server.Setting(name),
                              ", so the binlog lacks whole rows; ",
                              HowToSet(server, name, absl::StrCat("'", wanted, "'"))));
  }
  if (follow_by == FollowBy::kGtid && !server.has_gtids()) {
    findings.Add(
        "the server has no GTIDs; give --follow-by file, or run: SET PERSIST "
        "enforce_gtid_consistency = ON; SET GLOBAL gtid_mode = OFF_PERMISSIVE; SET GLOBAL "
        "gtid_mode "
        "= ON_PERMISSIVE; SET PERSIST gtid_mode = ON;");
  }
}

void FindInRetention(const Server& server, Findings& findings) {
  constexpr int64_t kLeastSeconds = 3600;
  int64_t seconds = 0;
  if (!absl::SimpleAtoi(server.Setting("binlog_expire_logs_seconds"), &seconds) || seconds == 0 ||
      seconds >= kLeastSeconds || server.Setting("binlog_expire_logs_auto_purge") == "OFF") {
    return;
  }
  findings.Add(absl::StrCat("the binlog is kept for only ", seconds,
                            " s, which a copy or an outage would outlast; ",
                            HowToSet(server, "binlog_expire_logs_seconds", "604800")));
}

void FindInReplication(const Server& server, Findings& findings) {
  const bool has_new_name = !server.Setting("log_replica_updates").empty();
  const std::string name = has_new_name ? "log_replica_updates" : "log_slave_updates";
  if (server.Setting(name) != "OFF") return;
  // MariaDB's own list of its links needs one more privilege.
  const auto links = server.connection().Ask(
      server.is_mariadb()
          ? "SHOW GLOBAL STATUS WHERE variable_name = 'Slaves_running' AND value > 0"
          : "SHOW REPLICA STATUS");
  if (!links.ok() || links->empty()) return;
  findings.Add(absl::StrCat(
      "the server is a replica whose binlog lacks what it replicates; restart it with ", name,
      " = ON in its configuration"));
}

absl::Status CheckBinlogAccess(const SourceOptions& source, const Server& server) {
  // From the first file, if the user cannot see where the last ends.
  ABSL_ASSIGN_OR_RETURN(Stream stream,
                        Stream::Peek(source.url, server.End().value_or(v1::BinlogPlace())));
  return stream.Next([](const binlog::Event&) { return absl::OkStatus(); });
}

absl::Status CheckIsLogged(const Server& server, const std::string& database) {
  ABSL_ASSIGN_OR_RETURN(const auto status, server.ShowBinlog());
  const std::set<std::string> only = absl::StrSplit(status[2], ',', absl::SkipEmpty());
  const std::set<std::string> ignored = absl::StrSplit(status[3], ',');
  if ((only.empty() || only.contains(database)) && !ignored.contains(database)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the binlog leaves out database ", database,
      "; restart the server without binlog_do_db and binlog_ignore_db, or --exclude it"));
}

// The privilege is checked before the name, so no lock is taken.
absl::Status CheckMayLock(const Server& server, const std::string& database) {
  const std::string nothing = InBackticks({database, "ebbkv checks a privilege"});
  const absl::Status status = server.connection().Ask("LOCK TABLES " + nothing + " READ").status();
  if (!IsDenied(status)) return absl::IsUnavailable(status) ? status : absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "the user cannot hold the tables of ", database,
      " still for a snapshot; run: ", server.Grant("LOCK TABLES", mysql::Quoted(database) + ".*")));
}

// Gives whether a snapshot has to lock it.
absl::StatusOr<bool> CheckTable(const Server& server, const rows::TableName& name,
                                rows::Rules& rules, std::vector<std::string>& risks) {
  ABSL_ASSIGN_OR_RETURN(const Description description, server.Describe(name));
  if (description.state != v1::SyncTable::COPIED) return false;
  const auto read = server.connection().Ask("SELECT * FROM " + InBackticks(name) + " LIMIT 0");
  if (IsDenied(read.status())) {
    return absl::PermissionDeniedError(
        absl::StrCat("the user cannot read the tables of ", name.database,
                     "; run: ", server.Grant("SELECT", mysql::Quoted(name.database) + ".*")));
  }
  ABSL_ASSIGN_OR_RETURN(const rows::Mapping mapping, MapTable(rules, name, description.definition));
  std::ranges::move(RisksOf(mapping), std::back_inserter(risks));
  return !server.is_mariadb() || !description.has_snapshots;
}

// Gives what the user should know all the same. `rules` learn which of them have matched.
absl::StatusOr<std::vector<std::string>> CheckSource(const SourceOptions& source,
                                                     rows::Rules& rules) {
  ABSL_ASSIGN_OR_RETURN(const Server server, Server::Open(source.url));
  Findings findings;
  FindInSettings(server, source.follow_by, findings);
  FindInReplication(server, findings);
  FindInRetention(server, findings);
  const bool has_binlog = server.Setting("log_bin") == "ON";
  if (has_binlog) {
    ABSL_RETURN_IF_ERROR(findings.Take(server.End().status()));
    ABSL_RETURN_IF_ERROR(findings.Take(CheckBinlogAccess(source, server)));
  }

  ABSL_ASSIGN_OR_RETURN(const std::vector<rows::TableName> names, server.ListTables());
  std::vector<std::string> risks;
  std::map<std::string, bool> needs_locks;  // By database.
  for (const rows::TableName& name : names) {
    if (!rules.Includes(name)) continue;
    const absl::StatusOr<bool> needs_lock = CheckTable(server, name, rules, risks);
    // A table that is being altered is checked when it is copied.
    if (!absl::IsUnavailable(needs_lock.status())) findings.Take(needs_lock.status()).IgnoreError();
    needs_locks[name.database] |= needs_lock.value_or(!server.is_mariadb());
  }
  for (const auto& [database, needs_lock] : needs_locks) {
    if (has_binlog) ABSL_RETURN_IF_ERROR(findings.Take(CheckIsLogged(server, database)));
    if (needs_lock) ABSL_RETURN_IF_ERROR(findings.Take(CheckMayLock(server, database)));
  }
  if (const auto status = server.ShowBinlog();
      status.ok() && !((*status)[2] + (*status)[3]).empty()) {
    risks.emplace_back(
        "with binlog_do_db or binlog_ignore_db, the binlog lacks the DDL of a session that uses a "
        "database which it leaves out");
  }
  if (names.empty()) {
    risks.push_back(absl::StrCat("the user sees no table; if the server has some, run: ",
                                 server.Grant("SELECT", "*.*")));
  }
  ABSL_RETURN_IF_ERROR(findings.ToStatus());
  return risks;
}

// A rule for all sources need match in only one of them.
std::set<std::string> FindIdleRules(const std::vector<rows::Rules>& all) {
  std::set<std::string> idle;
  for (const rows::Rules& rules : all) {
    for (const rows::Rule* rule : rules.Unmatched()) idle.insert(rule->ToString());
  }
  for (const rows::Rules& rules : all) {
    const std::vector<const rows::Rule*> unmatched = rules.Unmatched();
    for (const rows::Rule& rule : rules.all()) {
      if (!std::ranges::contains(unmatched, &rule)) idle.erase(rule.ToString());
    }
  }
  return idle;
}

}  // namespace

absl::Status CheckSettings(const Server& server, FollowBy follow_by) {
  Findings findings;
  FindInSettings(server, follow_by, findings);
  FindInReplication(server, findings);
  return findings.ToStatus();
}

absl::Status CheckSources(const Options& options, const std::set<std::string>& begun,
                          const Say& say) {
  std::vector<rows::Rules> matched;
  std::vector<std::string> failures;
  bool has_seen_all = true;
  for (const SourceOptions& source : options.sources) {
    const auto warnings = CheckSource(source, matched.emplace_back(source.rules));
    has_seen_all &= warnings.ok();
    if (begun.contains(source.name()) && absl::IsUnavailable(warnings.status())) continue;
    if (!warnings.ok()) {
      failures.push_back(absl::StrCat(source.label(), ": ", warnings.status().message()));
    }
    for (const std::string& warning : warnings.value_or(std::vector<std::string>())) {
      say(absl::StrCat(source.label(), ": warning: ", warning));
    }
  }
  if (!failures.empty()) return absl::InvalidArgumentError(absl::StrJoin(failures, "\n"));
  if (!has_seen_all) return absl::OkStatus();
  for (const std::string& rule : FindIdleRules(matched)) {
    const std::string fault = rule + " matches no table or column that the user can see";
    if (begun.empty()) {
      return absl::InvalidArgumentError(
          fault + "; check its spelling and letter case, and the user's grants");
    }
    say("warning: " + fault);
  }
  return absl::OkStatus();
}

}  // namespace ebbkv::sync

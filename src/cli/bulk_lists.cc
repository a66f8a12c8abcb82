#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "admin/jobs.h"
#include "base/units.h"
#include "bulk/notes.h"
#include "cli/bulk_tools.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "cli/with_cluster.h"

// `job list` and `schema list`.
namespace ebbkv::cli {
namespace {

std::string HowFar(const v1::Job& job) {
  if (job.state() == v1::Job::DONE) return absl::StrCat(job.keys(), " keys");
  if (job.state() == v1::Job::FAILED) return Printable(job.error(), {});
  const int64_t rate = job.state() == v1::Job::RUNNING ? job.bytes_per_second() : 0;
  return DescribeProgress({job.phase(), job.done_bytes(), job.total_bytes(), rate, job.keys()});
}

std::string NameOfTable(const Json& table) {
  return Printable(table.value("database", "") + "." + table.value("table", ""), {});
}

}  // namespace

absl::Status ListJobs(const ToolFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto list,
                        AskCluster<v1::JobList>(flags, "Bulk/ListJobs", v1::Empty()));
  if (flags.json) return PrintLine(admin::JobsToJson(list));
  std::vector<TableRow> rows = {{"KIND", "STATE", "BEGAN", "PATH", "PROGRESS"}};
  for (const v1::Job& job : list.jobs()) {
    rows.push_back({job.kind(), absl::AsciiStrToLower(v1::Job::State_Name(job.state())),
                    FormatTime(FromUnixMillis(job.began_ms())), Printable(job.subject(), {}),
                    HowFar(job)});
  }
  return PrintTable(rows);
}

absl::Status ListSchemas(const ToolFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const bulk::Notes notes, WithCluster(flags, bulk::ReadNotes));
  Json json = {{"tables", Json::array()}, {"binlog", Json::array()}};
  std::vector<TableRow> tables = {{"KEYSPACE", "TABLE", "IMPORTED AS", "KEY"}};
  std::vector<TableRow> dumps = {{"KEYSPACE", "DUMP", "BINLOG", "GTID"}};
  for (const auto& [name, text] : notes) {
    const std::vector<std::string> parts = absl::StrSplit(name, absl::MaxSplits('/', 2));
    Json note = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (parts.size() < 3 || !note.is_object()) continue;
    note["keyspace"] = parts[1];
    if (parts[0] == "table") {
      tables.push_back({parts[1], NameOfTable(note), NameOfTable(note["target"]),
                        Printable(absl::StrJoin(note.value("key", TableRow()), ","), {})});
      json["tables"].push_back(note);
    } else if (parts[0] == "binlog") {
      note["dump"] = parts[2];
      dumps.push_back({parts[1], Printable(parts[2], {}),
                       absl::StrCat(Printable(note.value("file", ""), {}), ":",
                                    note.value("position", int64_t{0})),
                       Printable(note.value("gtid", ""), {})});
      json["binlog"].push_back(note);
    }
  }
  if (flags.json) return PrintJson(json);
  ABSL_RETURN_IF_ERROR(PrintTable(tables));
  if (dumps.size() == 1) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(PrintLine(""));
  return PrintTable(dumps);
}

}  // namespace ebbkv::cli

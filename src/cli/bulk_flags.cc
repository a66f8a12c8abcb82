#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/units.h"
#include "cli/bulk_tools.h"
#include "cli/command_line.h"
#include "cli/common_flags.h"
#include "rows/civil_time.h"

namespace ebbkv::cli {
namespace {

using import::FileFormat;

absl::StatusOr<Millis> ParseTtlOrNever(std::string_view text) {
  return absl::EqualsIgnoreCase(text, "never") ? import::kForever : ParsePositive(text);
}

absl::StatusOr<char> ParseCharacter(std::string_view text) {
  if (text == "\\t" || absl::EqualsIgnoreCase(text, "tab")) return '\t';
  if (text.size() == 1 && text != "\n" && text != "\r" && text != "\\") return text.front();
  return absl::InvalidArgumentError("give one ASCII character other than a backslash, or tab");
}

absl::StatusOr<std::string> ParseQuote(std::string_view text) {
  if (text.empty() || absl::EqualsIgnoreCase(text, "none")) return "";
  ABSL_ASSIGN_OR_RETURN(const char quote, ParseCharacter(text));
  return std::string(1, quote);
}

absl::StatusOr<std::vector<std::string>> ParseColumns(std::string_view text) {
  return std::vector<std::string>(absl::StrSplit(text, ','));
}

void AddLoadFlags(CLI::App& app, bulk::LoadOptions& load) {
  AddParsed(app, "--memory", load.memory, ParseMemory, "The most that this process uses")
      ->type_name("SIZE")
      ->default_str(FormatBytes(load.memory));
  app.add_flag_callback(
      "--no-verify", [&load] { load.verify = false; },
      "Do not compare checksums, as clients write the same keys meanwhile");
}

void AddFileFlags(CLI::App& app, import::Options& options) {
  app.option_defaults()->group("CSV, TSV and JSON Lines");
  app.add_option("--key-column", options.key_column, "In place of key")->type_name("NAME");
  app.add_option("--value-column", options.value_column, "In place of value")->type_name("NAME");
  CLI::Option* ttl =
      app.add_option("--ttl-column", options.ttl_column, "In place of ttl")->type_name("NAME");
  app.add_option("--expires-column", options.expires_column, "In place of expires_at")
      ->type_name("NAME")
      ->excludes(ttl);
  AddChoice<import::DateOrder>(
      app, "--date-order", options.date_order,
      {{"dmy", import::DateOrder::kDayFirst}, {"mdy", import::DateOrder::kMonthFirst}},
      "For dates such as 03/04/2031");
  AddParsed(app, "--columns", options.columns, ParseColumns,
            "For a file without a header, such as key,value,ttl")
      ->type_name("NAMES");
  AddParsed(app, "--separator", options.separator, ParseCharacter,
            "By default a comma, a tab, ; or |, as the header shows")
      ->type_name("CHAR");
  AddParsed(app, "--quote", options.quote, ParseQuote, "What encloses fields, or none")
      ->type_name("CHAR");
  app.add_flag("--backslash-escapes", options.backslash_escapes,
               R"(Fields have \n, \t and \N, as MySQL writes them)");
}

void AddDumpFlags(CLI::App& app, import::Options& options) {
  app.option_defaults()->group(
      "MySQL dumps; a rule may be repeated, and TABLES is like 'shop_*.orders'");
  AddRuleFlags(app, options.rules, /*with_events=*/false);
  app.add_option("--database", options.database, "For a dump that names none")->type_name("NAME");
}

void AddImportCommand(CLI::App& parent, Action& chosen) {
  const auto [app, flags] = AddCommand(parent, chosen, "import",
                                       "Load CSV, JSON Lines or MySQL dumps in bulk", RunImport);
  import::Options& options = flags.import;
  app.add_option("path", options.paths, "Files or directories, or - for standard input")
      ->required()
      ->default_str("");
  AddKeyspaceFlag(app, options.keyspace);
  app.add_flag("--dry-run", options.dry_run, "Check everything, show samples, and write nothing");
  AddParsed(app, "--ttl", options.ttl, ParseTtlOrNever,
            "For rows without a deadline, or never; by default the keyspace's")
      ->type_name("DURATION");
  AddChoice<import::Duplicates>(app, "--duplicates", options.duplicates,
                                {{"error", import::Duplicates::kError},
                                 {"first", import::Duplicates::kFirst},
                                 {"last", import::Duplicates::kLast}},
                                "Which row counts if the input has a key twice");
  AddChoice<FileFormat>(app, "--format", options.format,
                        {{"csv", FileFormat::kCsv},
                         {"tsv", FileFormat::kCsv},
                         {"jsonl", FileFormat::kJsonLines},
                         {"sql", FileFormat::kSql}},
                        "By default, as a file's name or start shows");
  app.add_option("--encoding", options.encoding, "If not UTF-8: windows-1252, utf-16, binary...")
      ->type_name("NAME");
  AddParsed(app, "--time-zone", options.time_zone, rows::ParseTimeZone,
            "For times that name none; by default UTC")
      ->type_name("ZONE");
  app.add_flag("--restart", options.restart, "Begin anew, though an earlier run did not finish");
  AddLoadFlags(app, options.load);
  app.add_option("--threads", options.threads, "That parse; by default one for each core")
      ->check(CLI::Range(1, 256))
      ->default_str("");
  app.add_option("--temp-dir", options.temp_dir, "Needs room for all the keys and values")
      ->type_name("DIR");
  AddNodeFlags(app, flags);
  AddFileFlags(app, options);
  AddDumpFlags(app, options);
}

void AddBackupCommands(CLI::App& app, Action& chosen) {
  const auto backup =
      AddCommand(app, chosen, "backup", "Copy all keys into a directory", RunBackup);
  backup.app.add_option("dir", backup.flags.directory, "New or empty")->required();
  AddNodeFlags(backup.app, backup.flags);

  const auto [restore, flags] =
      AddCommand(app, chosen, "restore", "Fill an empty cluster from a backup", RunRestore);
  restore.add_option("dir", flags.restore.directory, "The backup")->required();
  restore.add_flag("--dry-run", flags.dry_run, "Only check the backup; it needs no node");
  restore.add_flag("--accept-clock", flags.restore.accept_clock,
                   "Even if the cluster's time is far before the backup's");
  CLI::Option* changes =
      restore
          .add_option("--changes", flags.changes, "A feed's files or directory, to replay over it")
          ->type_name("PATH")
          ->default_str("");
  AddText(restore, "--until", flags.until,
          "The moment to restore; by default the last that they have")
      ->type_name("TIME")
      ->needs(changes);
  AddParsed(restore, "--time-zone", flags.time_zone, rows::ParseTimeZone,
            "If that names none; by default UTC")
      ->type_name("ZONE");
  AddLoadFlags(restore, flags.restore.load);
  AddNodeFlags(restore, flags);
}

}  // namespace

void AddBulkCommands(CLI::App& app, Action& chosen) {
  AddImportCommand(app, chosen);
  const auto [exporter, flags] =
      AddCommand(app, chosen, "export", "Write keys as CSV or JSON Lines", RunExport);
  exporter.add_option("file", flags.path, "Without it, standard output");
  AddChoice<FileFormat>(exporter, "--format", flags.format,
                        {{"csv", FileFormat::kCsv}, {"jsonl", FileFormat::kJsonLines}},
                        "By default csv for a file.csv, and otherwise jsonl");
  AddSpanFlags(exporter, flags);
  exporter.add_flag("--hex", flags.hex, "Those keys are in hexadecimal");
  AddKeyspaceFlag(exporter, flags.keyspace);
  AddNodeFlags(exporter, flags);
  AddBackupCommands(app, chosen);

  const auto add_list = [&](const char* noun, const char* help, auto* run) {
    const auto list = AddCommand(*app.add_subcommand(noun, help)->require_subcommand(1), chosen,
                                 "list", help, run);
    AddNodeFlags(list.app, list.flags);
  };
  add_list("job", "Show recent imports, exports, backups and restores", ListJobs);
  add_list("schema", "Show the imported tables and their binlog positions", ListSchemas);
}

}  // namespace ebbkv::cli

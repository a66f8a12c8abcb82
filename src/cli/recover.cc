#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/units.h"
#include "cli/command_line.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "recovery/assembly.h"

// `recover`.
namespace ebbkv::cli {
namespace {

using recovery::Fate;
using recovery::Piece;

struct RecoverFlags {
  std::vector<std::string> survivors;
  std::string data;
  bool dry_run = false;
  bool json = false;
};

// Neighbours of one fate as one, which is as sure as the least sure of them.
std::vector<Piece> Summarise(const recovery::Plan& plan) {
  std::vector<Piece> summary;
  for (const Piece& piece : plan.pieces) {
    if (summary.empty() || summary.back().is_placement() || summary.back().fate != piece.fate) {
      summary.push_back({.keys = piece.keys, .fate = piece.fate, .sure_until = piece.sure_until});
    }
    summary.back().keys.set_end(piece.keys.end());
    summary.back().sure_until = std::min(summary.back().sure_until, piece.sure_until);
  }
  return summary;
}

std::string_view NameOf(Fate fate) {
  return std::array{"whole", "at-risk", "lost"}[std::to_underlying(fate)];
}

Json PieceJson(const Piece& piece) {
  Json json = {{"placement", piece.is_placement()}};
  SetBytes(json, "start", piece.keys.start(), {});
  SetBytes(json, "end", piece.keys.end(), {});
  json["fate"] = NameOf(piece.fate);
  if (piece.fate == Fate::kAtRisk) json["sure_until_ms"] = ToUnixMillis(piece.sure_until);
  return json;
}

TableRow PieceRow(const Piece& piece) {
  const auto bound = [](const std::string& key) { return key.empty() ? "-" : Printable(key, {}); };
  std::string loss = piece.fate == Fate::kWhole ? "nothing" : "all: no survivor has a replica";
  if (piece.fate == Fate::kAtRisk) loss = "writes after " + FormatTime(piece.sure_until);
  if (piece.is_placement()) return {"(keyspaces, feeds, syncs)", "", loss};
  return {bound(piece.keys.start()), bound(piece.keys.end()), loss};
}

std::vector<std::string> WarningsOf(std::span<const recovery::Survivor> survivors,
                                    std::span<const Piece> summary,
                                    const std::vector<std::string>& renamed) {
  std::vector<std::string> warnings;
  for (const recovery::Survivor& survivor : survivors) {
    if (survivor.logs.ok()) continue;
    const std::string_view fault = survivor.logs.status().message();
    warnings.push_back(absl::StrCat("the Raft log of node ", survivor.node(),
                                    " is left out: ", fault.substr(0, fault.find(';'))));
  }
  if (std::ranges::any_of(summary, [](const Piece& piece) { return piece.fate != Fate::kWhole; })) {
    warnings.emplace_back(
        "where a write is lost, its key has the value from before, even if the write was a delete "
        "or set a TTL; and a transaction across ranges may be there in part");
    warnings.emplace_back(
        "feeds may have sent what is lost, and syncs may have passed it; start each feed with "
        "--restart --snapshot, and check each sync with `ebbkv sync verify`");
  }
  if (!renamed.empty()) {
    warnings.push_back(
        absl::StrCat("some keyspaces have lost their names and default TTLs; "
                     "their keys are now in ",
                     absl::StrJoin(renamed, ", ")));
  }
  return warnings;
}

absl::Status PrintRecovery(const RecoverFlags& flags, std::span<const recovery::Survivor> survivors,
                           const recovery::Plan& plan, const std::vector<std::string>& renamed) {
  const std::vector<Piece> summary = Summarise(plan);
  const std::vector<std::string> warnings = WarningsOf(survivors, summary, renamed);
  std::vector<uint64_t> nodes;
  for (const recovery::Survivor& survivor : survivors) nodes.push_back(survivor.node());
  Json ranges = Json::array();
  std::vector<TableRow> rows = {{"FROM", "TO", "MAY BE LOST"}};
  for (const Piece& piece : summary) {
    ranges.push_back(PieceJson(piece));
    rows.push_back(PieceRow(piece));
  }
  if (flags.json) {
    return PrintJson({{"survivors", nodes}, {"ranges", ranges}, {"warnings", warnings}});
  }
  ABSL_RETURN_IF_ERROR(PrintTable(rows));
  for (const std::string& warning : warnings) {
    ABSL_RETURN_IF_ERROR(PrintLine("warning: " + warning));
  }
  if (flags.dry_run) return PrintLine("No node was made. Leave --dry-run out to recover.");
  return PrintLine(absl::StrCat("Recovered from node ", absl::StrJoin(nodes, " and "), " into ",
                                flags.data,
                                ". Serve it without --join, and join empty nodes to it. Keep the "
                                "old nodes from starting again."));
}

absl::StatusOr<std::vector<std::string>> AssembleWithProgress(const recovery::Plan& plan,
                                                              const std::string& path,
                                                              const Options& options) {
  ProgressBar bar;
  bar.progress().BeginPhase("copying", recovery::EstimateBytes(plan));
  return recovery::Assemble(plan, path, options,
                            [&](int64_t bytes) { bar.progress().Advance(bytes, 0); });
}

absl::Status Recover(const RecoverFlags& flags) {
  if (flags.data.empty() && !flags.dry_run) {
    return absl::InvalidArgumentError(
        "there is nowhere to recover to; give --data a new directory, or look with --dry-run");
  }
  if (!flags.data.empty()) ABSL_RETURN_IF_ERROR(recovery::CheckTarget(flags.data));
  const Options options{.memory_bytes = 128 * kMiB};
  ABSL_ASSIGN_OR_RETURN(const auto survivors, recovery::OpenSurvivors(flags.survivors, options));
  ABSL_ASSIGN_OR_RETURN(const recovery::Plan plan, recovery::MakePlan(survivors));
  std::vector<std::string> renamed;
  if (!flags.dry_run) {
    ABSL_ASSIGN_OR_RETURN(renamed, AssembleWithProgress(plan, flags.data, options));
  }
  return PrintRecovery(flags, survivors, plan, renamed);
}

}  // namespace

void AddRecoverCommand(CLI::App& parent, Action& chosen) {
  const auto [app, flags] = AddCommand(
      parent, chosen, "recover",
      "Make one node from the survivors of a cluster that has lost its majority", Recover);
  app.add_option("survivor", flags.survivors,
                 "The data directory of each node that is left, stopped")
      ->required()
      ->type_name("DIR")
      ->default_str("");
  app.add_option("--data", flags.data, "The new node's directory, which has to hold all keys")
      ->type_name("DIR");
  app.add_flag("--dry-run", flags.dry_run, "Only say what may be lost");
  app.add_flag("--json", flags.json, "Print JSON");
}

}  // namespace ebbkv::cli

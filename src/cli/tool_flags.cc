#include <limits>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/units.h"
#include "cli/command_line.h"
#include "cli/common_flags.h"
#include "cli/input_files.h"
#include "cli/tools.h"

namespace ebbkv::cli {
namespace {

absl::StatusOr<std::vector<Millis>> ParseBuckets(std::string_view text) {
  std::vector<Millis> bounds;
  for (const std::string_view bound : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    ABSL_ASSIGN_OR_RETURN(bounds.emplace_back(), ParsePositive(bound));
  }
  return bounds;
}

absl::StatusOr<int64_t> ParseLimit(std::string_view text) {
  if (int64_t limit = 0; absl::SimpleAtoi(text, &limit) && limit > 0) return limit;
  return absl::InvalidArgumentError(
      absl::StrCat("'", text, "' is not a positive whole number; leave it out for all rows"));
}

CLI::Option* AddTtl(CLI::App& app, const std::string& name, std::optional<Millis>& target,
                    const char* help) {
  return AddParsed(app, name, target, ParsePositive, help)->type_name("DURATION");
}

void AddDataFlags(CLI::App& app, DataFlags& flags) {
  AddKeyspaceFlag(app, flags.keyspace);
  app.add_flag("--hex", flags.hex, "Keys and values are in hexadecimal");
  AddNodeFlags(app, flags);
}

void AddRangeFlags(CLI::App& app, RangeFlags& flags) {
  AddSpanFlags(app, flags);
  AddParsed(app, "--limit", flags.limit, ParseLimit, "The most rows to print")->type_name("N");
  app.add_flag("--keys-only", flags.keys_only, "Leave the values out of the rows");
  AddDataFlags(app, flags);
}

void AddKeyCommands(CLI::App& app, Action& chosen) {
  const auto add_key = [](const auto& command) {
    command.app.add_option("key", command.flags.key, "After --, it may start with a dash")
        ->required();
  };
  const auto get = AddCommand(app, chosen, "get", "Print a key's value", Get);
  add_key(get);
  AddDataFlags(get.app, get.flags);

  const auto put = AddCommand(app, chosen, "put", "Set a key's value", Put);
  add_key(put);
  AddText(put.app, "value", put.flags.value, "Without it, standard input is read");
  AddTtl(put.app, "--ttl", put.flags.ttl,
         "Such as 90s or 12h; without it, the keyspace's default or none");
  AddDataFlags(put.app, put.flags);

  const auto ttl = AddCommand(app, chosen, "ttl", "Print how long a key has left", ShowTtl);
  add_key(ttl);
  AddDataFlags(ttl.app, ttl.flags);

  const auto del = AddCommand(app, chosen, "del", "Delete keys", Delete);
  del.app.add_option("key", del.flags.keys, "One or more")->required()->default_str("");
  AddDataFlags(del.app, del.flags);

  const auto scan = AddCommand(app, chosen, "scan", "Print keys and values in order", Scan);
  scan.app.add_flag("--reverse", scan.flags.reverse, "The same range, last key first");
  AddRangeFlags(scan.app, scan.flags);
}

void AddQueryCommand(CLI::App& parent, Action& chosen) {
  const auto [app, flags] =
      AddCommand(parent, chosen, "query", "Count, filter or add up keys on the node", Query);
  AddParsed(app, "function", flags.function, query::FunctionNamed,
            "count, bytes, expiry, filter, sum, min or max")
      ->required();
  app.add_option("field", flags.field, "For sum, min and max: a JSON field, such as user.age");
  AddText(app, "--match", flags.match, "Only the keys that match this, as in Redis")
      ->type_name("PATTERN");
  AddParsed(app, "--min-ttl", flags.min_ttl, ParseSeconds,
            "Only the keys with this much left, or permanent")
      ->type_name("DURATION");
  AddTtl(app, "--max-ttl", flags.max_ttl, "Only the keys that expire within this");
  app.add_option("--where", flags.where,
                 "Only the JSON values that pass, such as 'age>=18'; may be repeated")
      ->type_name("CONDITION")
      ->allow_extra_args(false)
      ->default_str("");
  AddParsed(app, "--buckets", flags.buckets, ParseBuckets,
            "For expiry: the bounds, such as 1m,1h,1d")
      ->type_name("DURATIONS");
  AddRangeFlags(app, flags);
}

void AddKeyspaceCommands(CLI::App& parent, Action& chosen) {
  CLI::App& app = *parent.add_subcommand("keyspace", "Manage the named keyspaces of API V2")
                       ->require_subcommand(1);
  const auto create = AddCommand(app, chosen, "create", "Make an empty keyspace", CreateKeyspace);
  create.app.add_option("name", create.flags.name, "Letters, digits, - and _")->required();
  AddTtl(create.app, "--default-ttl", create.flags.default_ttl,
         "For keys that are put without a TTL");
  AddNodeFlags(create.app, create.flags);

  const auto list = AddCommand(app, chosen, "list", "Show the keyspaces", ListKeyspaces);
  AddNodeFlags(list.app, list.flags);

  const auto drop = AddCommand(app, chosen, "drop", "Remove a keyspace", DropKeyspace);
  AddParsed(drop.app, "name", drop.flags.name, ParseName, "The keyspace")->required();
  drop.app.add_flag("--yes", drop.flags.yes, "Even if it has keys, which are deleted");
  AddNodeFlags(drop.app, drop.flags);
}

absl::StatusOr<uint64_t> ParseTimestamp(std::string_view text) {
  if (uint64_t timestamp = 0; absl::SimpleAtoi(text, &timestamp)) return timestamp;
  return absl::InvalidArgumentError(absl::StrCat(
      "'", text, "' is not a timestamp; give the number at which a transaction has started"));
}

void AddSafePointCommands(CLI::App& parent, Action& chosen) {
  CLI::App& app =
      *parent.add_subcommand("safe-point", "Keep old snapshots of transactions readable")
           ->require_subcommand(1);
  const auto show = AddCommand(app, chosen, "show", "Show it, and its holds", ShowSafePoint);
  AddNodeFlags(show.app, show.flags);

  const auto hold = AddCommand(app, chosen, "hold", "Keep it from rising", HoldSafePoint);
  hold.app.add_option("name", hold.flags.name, "A hold of this name is replaced")->required();
  AddParsed(hold.app, "--for", hold.flags.duration, ParsePositive, "Then the hold ends by itself")
      ->type_name("DURATION")
      ->default_str(FormatDuration(hold.flags.duration));
  AddParsed(hold.app, "--at", hold.flags.at, ParseTimestamp, "Let it rise as far as this")
      ->type_name("TIMESTAMP");
  AddNodeFlags(hold.app, hold.flags);

  const auto release = AddCommand(app, chosen, "release", "End a hold", ReleaseSafePoint);
  release.app.add_option("name", release.flags.name, "The hold")->required();
  AddNodeFlags(release.app, release.flags);
}

absl::StatusOr<uint64_t> ParseId(std::string_view text) {
  if (uint64_t id = 0; absl::SimpleAtoi(text, &id) && id > 0) return id;
  return absl::InvalidArgumentError(absl::StrCat(
      "'", text,
      "' is not an id; give a number that `ebbkv node list` or `ebbkv region list` shows"));
}

CLI::Option* AddId(CLI::App& app, const std::string& name, uint64_t& target, const char* help) {
  return AddParsed(app, name, target, ParseId, help)->type_name("ID");
}

void AddNodeCommands(CLI::App& parent, Action& chosen) {
  CLI::App& app =
      *parent.add_subcommand("node", "Manage the nodes of a cluster")->require_subcommand(1);
  const auto list = AddCommand(app, chosen, "list", "Show the nodes", ListNodes);
  AddNodeFlags(list.app, list.flags);

  const auto drain = AddCommand(
      app, chosen, "drain", "Move a node's replicas to the others, and then remove it", DrainNode);
  AddId(drain.app, "node", drain.flags.node_id, "The node")->required();
  drain.app.add_flag("--wait", drain.flags.wait, "Return only once it has been removed");
  AddNodeFlags(drain.app, drain.flags);

  const auto hand_over = AddCommand(
      app, chosen, "hand-over", "Move the leaders off the node at --addr, before it is restarted",
      HandOverLeaders);
  AddNodeFlags(hand_over.app, hand_over.flags);

  const auto remove =
      AddCommand(app, chosen, "remove", "Give up a node that is gone for good", RemoveNode);
  AddId(remove.app, "node", remove.flags.node_id, "The node")->required();
  AddNodeFlags(remove.app, remove.flags);
}

void AddRegionCommands(CLI::App& parent, Action& chosen) {
  CLI::App& app =
      *parent.add_subcommand("region", "Manage the regions of a cluster")->require_subcommand(1);
  const auto list = AddCommand(app, chosen, "list", "Show the regions, in key order", ListRegions);
  AddText(list.app, "--key", list.flags.key, "Only the one that holds this key")->type_name("KEY");
  AddDataFlags(list.app, list.flags);

  const auto split = AddCommand(app, chosen, "split", "Split a region in two", SplitRegion);
  AddId(split.app, "region", split.flags.region, "Without --key, it is split in the middle");
  AddText(split.app, "--key", split.flags.key, "The first key of the new region")->type_name("KEY");
  AddDataFlags(split.app, split.flags);

  const auto merge = AddCommand(app, chosen, "merge", "Make a region absorb the next", MergeRegion);
  AddId(merge.app, "region", merge.flags.region, "The first of the two")->required();
  AddNodeFlags(merge.app, merge.flags);

  const auto transfer =
      AddCommand(app, chosen, "transfer", "Hand a region's lead to another node", TransferRegion);
  AddId(transfer.app, "region", transfer.flags.region, "The region")->required();
  AddId(transfer.app, "node,--to", transfer.flags.node_id, "One of its voters")->required();
  AddNodeFlags(transfer.app, transfer.flags);
}

void AddStatusFlags(const Command<StatusFlags>& command) {
  const auto [app, flags] = command;
  AddNodeFlags(app, flags);
  CLI::Option* grpc = app.get_option("--addr")
                          ->description("Ask the node's gRPC address, instead of its HTTP address")
                          ->default_str("")
                          ->each([&flags](const std::string&) { flags.over_grpc = true; });
  AddNodeAddress(app, "--http-addr", flags.http_address, flags.node.tls, "The node's HTTP address")
      ->excludes(grpc);
  AddParsed(app, "--password-file", flags.password, ReadPasswordFile,
            "The node's password, for HTTP")
      ->type_name("FILE");
}

}  // namespace

void AddToolCommands(CLI::App& app, Action& chosen) {
  AddKeyCommands(app, chosen);
  AddQueryCommand(app, chosen);
  AddBulkCommands(app, chosen);
  AddFeedCommands(app, chosen);
  AddSyncCommands(app, chosen);
  AddKeyspaceCommands(app, chosen);
  AddSafePointCommands(app, chosen);
  AddNodeCommands(app, chosen);
  AddRegionCommands(app, chosen);
  const auto status =
      AddCommand(app, chosen, "status",
                 "Show a node's live, dead and overdue bytes, and its problems", ShowStatus);
  AddTtl(status.app, "--wait-healthy", status.flags.wait_healthy,
         "Wait up to this long for every region to have a leader and its replicas, or fail");
  AddStatusFlags(status);
  CLI::App& clock = *app.add_subcommand("clock", "Manage a node's time")->require_subcommand(1);
  AddStatusFlags(AddCommand(clock, chosen, "accept",
                            "Follow a jump of the wall clock; keys that it passes are gone",
                            AcceptClock));
}

}  // namespace ebbkv::cli

#include <algorithm>
#include <thread>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "admin/guard.h"
#include "base/units.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/input_files.h"

namespace ebbkv::cli {
namespace {

void AddBytes(CLI::App& app, const std::string& name, int64_t& target, const char* help) {
  AddParsed(app, name, target, ParseBytes, help)
      ->type_name("SIZE")
      ->default_str(FormatBytes(target));
}

void AddAddress(CLI::App& app, const std::string& name, Address& target, const char* help) {
  AddParsed(app, name, target, Address::Resolve, help)
      ->type_name("HOST:PORT")
      ->default_str(target.ToString());
}

absl::StatusOr<std::optional<Address>> ParseAddressOrOff(std::string_view text) {
  if (absl::EqualsIgnoreCase(text, "off")) return std::nullopt;
  return Address::Resolve(text);
}

// `words` are in the order of the enumeration.
template <typename Enum>
void AddEnum(CLI::App& app, const std::string& name, Enum& target,
             const std::vector<std::string>& words, const char* help) {
  std::vector<std::pair<std::string, Enum>> choices;
  choices.reserve(words.size());
  for (const std::string& word : words) {
    choices.emplace_back(word, static_cast<Enum>(choices.size()));
  }
  AddChoice(app, name, target, choices, help)->default_str(words[std::to_underlying(target)]);
}

void AddDuration(CLI::App& app, const std::string& name, Millis& target, const char* help) {
  AddParsed(app, name, target, ParseDuration, help)
      ->type_name("DURATION")
      ->default_str(FormatDuration(target));
}

CLI::Option* AddRepeated(CLI::App& app, const std::string& name, std::string_view help,
                         std::function<absl::Status(std::string_view)> take) {
  const auto take_all = [name, take = std::move(take)](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const absl::Status status = take(text);
      if (!status.ok()) throw CLI::ValidationError(name, std::string(status.message()));
    }
  };
  return app
      .add_option_function<std::vector<std::string>>(name, take_all,
                                                     absl::StrCat(help, "; may be repeated"))
      ->allow_extra_args(false);
}

// One name, or several with commas between them. A port is left off.
absl::Status AddHosts(std::string_view text, std::vector<std::string>& hosts) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_.*").contains(c);
  };
  for (const std::string_view given : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    hosts.push_back(admin::HostName(absl::StripAsciiWhitespace(given)));
    if (given.contains('/') || !std::ranges::all_of(hosts.back(), allowed)) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", given, "' is not a host name; give one such as ebbkv.example.com"));
    }
  }
  return absl::OkStatus();
}

// "zone=a", or several with commas between them.
absl::Status AddLabels(std::string_view text, std::map<std::string, std::string>& labels) {
  constexpr size_t kMaxValueBytes = 64;
  for (const std::string_view label : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(label, absl::MaxSplits('=', 1));
    const std::string level = absl::AsciiStrToLower(absl::StripAsciiWhitespace(parts.first));
    const std::string_view value = absl::StripAsciiWhitespace(parts.second);
    const auto allowed = [](char c) {
      return absl::ascii_isalnum(c) || std::string_view("-_.").contains(c);
    };
    if ((level != "region" && level != "zone" && level != "host") || value.empty() ||
        value.size() > kMaxValueBytes || !std::ranges::all_of(value, allowed)) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", label, "' is not a label; give region=, zone= or host=, and up to ",
                       kMaxValueBytes, " letters, digits, dots, - and _"));
    }
    if (labels.try_emplace(level, value).first->second != value) {
      return absl::InvalidArgumentError(
          absl::StrCat("there are two values for ", level, "; give one"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> ParseRegionSize(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const int64_t bytes, ParseBytes(text));
  if (bytes >= 16 * kKiB && bytes <= 16 * kGiB) return bytes;
  return absl::InvalidArgumentError("it is out of range; give 16KiB to 16GiB");
}

void AddClusterFlags(CLI::App& app, ServeFlags& flags) {
  coordinator::Settings& cluster = flags.cluster;
  placement::Policy& policy = cluster.policy;
  app.option_defaults()->group("Cluster");
  AddParsed(app, "--join", cluster.join, ParseHostPort,
            "The gRPC address of a node, which may still be alone, to form a cluster with")
      ->type_name("HOST:PORT");
  AddDuration(app, "--join-timeout", flags.join_timeout, "How long to wait for that node");
  AddRepeated(app, "--label", "Replicas are spread over region, zone and host",
              [&cluster](std::string_view text) { return AddLabels(text, cluster.labels); })
      ->type_name("LEVEL=NAME");

  app.option_defaults()->group("Placement (give all nodes the same)");
  app.add_option("--replicas", policy.replicas, "Of each region")->check(CLI::Range(1, 7));
  AddParsed(app, "--region-size", policy.region_bytes, ParseRegionSize, "A larger region is split")
      ->type_name("SIZE")
      ->default_str(FormatBytes(policy.region_bytes));
  AddDuration(app, "--merge-after", policy.merge_after,
              "A small region this old joins a neighbour");
  AddDuration(app, "--replace-after", policy.down_after,
              "The replicas of a node that is down this long are made anew elsewhere");
  app.add_option("--leader-zone", policy.leader_zone, "Leaders go to this zone")->type_name("NAME");
  app.add_flag("--plain-bounds", cluster.plain_bounds,
               "Spare TiKV's API V1 a hop between nodes; API V2 then cannot be used");
}

void AddServeFlags(CLI::App& app, ServeFlags& flags) {
  Options& store = flags.store;
  redis::ServerOptions& redis = flags.redis;
  redis.threads = std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, 8);

  app.add_option("--data", flags.data, "The data directory")->type_name("DIR");
  AddBytes(app, "--memory", store.memory_bytes, "Budget for caches and write buffers");
  AddEnum(app, "--sync", store.sync, {"always", "everysec"},
          "Sync before each reply, or once a second");
  AddEnum(app, "--compression", store.compression, {"none", "lz4", "zstd"}, "For new tables");
  app.add_flag("--accept-clock", store.accept_clock,
               "Start even if the clock is over 180 days past the last use");
  app.add_flag("--accept-wal-damage", store.accept_wal_damage,
               "Start even if the WAL is damaged, losing the writes from the damage on");

  app.option_defaults()->group("Reclaim");
  AddDuration(app, "--reclaim-after", store.reclaim.after, "Dead data is overdue after this long");
  AddParsed(
      app, "--reclaim-slack", store.reclaim.slack, ParseFraction,
      "Overdue data stays under this share of live data, plus 8 MiB; 0 erases every expired value")
      ->type_name("SHARE")
      ->default_str(absl::StrCat(store.reclaim.slack * 100, "%"));
  AddBytes(app, "--reclaim-rate", store.reclaim.bytes_per_second,
           "The most that reclaim rewrites in a second");
  app.add_flag_callback(
      "--no-reclaim", [&store] { store.reclaim.enabled = false; },
      "Leave dead data to ordinary compaction");
  AddDuration(app, "--txn-history", flags.txn_history,
              "How long the snapshots of TiKV's transactions stay readable");

  app.option_defaults()->group("Network");
  AddAddress(app, "--redis-addr", redis.address,
             "Where Redis clients connect; port 0 picks a free one");
  AddParsed(app, "--grpc-addr", flags.grpc_address, ParseAddressOrOff,
            "Where TiKV clients and the tools connect")
      ->type_name("HOST:PORT|off")
      ->default_str(absl::StrCat("127.0.0.1:", kDefaultGrpcPort));
  AddParsed(app, "--advertise-addr", flags.advertise_address, ParseHostPort,
            "The gRPC address that clients and other nodes are sent to")
      ->type_name("HOST:PORT");
  const auto resolve_http = [&flags](std::string_view text) {
    flags.http_hosts.push_back(admin::HostName(text));
    return Address::Resolve(text);
  };
  AddParsed(app, "--http-addr", flags.http_address, resolve_http,
            "Where the dashboard, the REST API and metrics are served")
      ->type_name("HOST:PORT")
      ->default_str(flags.http_address.ToString());
  AddRepeated(app, "--http-host", "A name that browsers reach it by, as in *.example.com",
              [&flags](std::string_view text) { return AddHosts(text, flags.http_hosts); })
      ->type_name("NAME");
  app.add_flag("--any-port", flags.any_port, "Use a free port if the given one is taken");
  app.add_option("--addr-file", flags.address_file,
                 "Holds the addresses in use while the node is ready")
      ->type_name("FILE");

  app.add_option("--threads", redis.threads, "Network threads for Redis")
      ->check(CLI::Range(1, 256));
  app.add_option("--max-connections", redis.max_connections, "For Redis, and as many for gRPC")
      ->check(CLI::Range(1, 1'000'000));
  AddBytes(app, "--max-unread-replies", redis.max_unread_bytes, "For each client");

  AddClusterFlags(app, flags);

  app.option_defaults()->group("Security");
  AddParsed(app, "--password-file", redis.password, ReadPasswordFile,
            "The password for Redis and HTTP")
      ->type_name("FILE");
  AddTlsFlags(app, flags.tls, "The node's certificate; with it, all three ports speak TLS",
              "gRPC clients need a certificate from this authority");
  app.add_flag("--insecure", flags.insecure,
               "Listen beyond loopback without a password or client certificates");

  app.option_defaults()->group("Logs");
  AddEnum(app, "--log-format", flags.log_format, {"text", "json"},
          "Of the lines on standard error");
  AddEnum(app, "--log-level", flags.log_level, {"debug", "info", "warning", "error"},
          "The least that is logged");
}

// Gives the file's values to the flags that the command line left out.
absl::Status ApplyConfigFile(const std::string& path, CLI::App& app) {
  if (path.empty()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::vector<Setting> settings, ReadConfigFile(path));
  for (const auto& [name, value, line] : settings) {
    const std::string place = absl::StrCat(path, " line ", line, ": ");
    CLI::Option* flag = app.get_option_no_throw("--" + name);
    if (flag == nullptr || name == "config" || name == "help" || name == "json") {
      return absl::InvalidArgumentError(absl::StrCat(
          place, "'", name, "' is not a setting; see `ebbkv serve --help` for their names"));
    }
    if (flag->count() > 0) continue;
    try {
      flag->add_result(flag->get_flag_value(name, value))->run_callback();
    } catch (const CLI::Error& error) {
      return absl::InvalidArgumentError(absl::StrCat(place, error.what()));
    }
  }
  return absl::OkStatus();
}

// Adds a command that gives `run` the flags of a node, from the command line and --config.
CLI::App& AddNodeCommand(CLI::App& parent, Action& chosen, const char* name, const char* help,
                         const std::function<absl::Status(ServeFlags)>& run) {
  const auto flags = std::make_shared<ServeFlags>();
  const auto config_file = std::make_shared<std::string>();
  CLI::App& app = *parent.add_subcommand(name, help);
  const Action action = [&app, flags, config_file, run]() -> absl::Status {
    ABSL_RETURN_IF_ERROR(ApplyConfigFile(*config_file, app));
    flags->grpc_address_given = app.count("--grpc-addr") > 0;
    placement::Policy& policy = flags->cluster.policy;
    policy.merge_bytes = policy.region_bytes / 8;
    policy.down_after = std::max(policy.down_after, policy.suspect_after);
    return run(*flags);
  };
  app.callback([&chosen, action] { chosen = action; });
  app.add_option("--config", *config_file, "TOML with these flags' names; flags win")
      ->type_name("FILE");
  AddServeFlags(app, *flags);
  return app;
}

}  // namespace

void AddServeCommands(CLI::App& app, Action& chosen) {
  AddNodeCommand(app, chosen, "serve", "Run a node", Serve);
  const auto json = std::make_shared<bool>();
  AddNodeCommand(app, chosen, "doctor", "Check this host for a node with these flags of `serve`",
                 [json](ServeFlags flags) { return RunDoctor(std::move(flags), *json); })
      .add_flag("--json", *json, "Print JSON")
      ->group("Output");
}

}  // namespace ebbkv::cli

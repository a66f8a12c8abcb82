#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <functional>
#include <thread>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/units.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/input_files.h"

namespace ebbkv::cli {
namespace {

// Adds a flag whose text `parse` turns into `target`, or into a status that says what is wrong.
template <typename T, typename Parse>
CLI::Option* AddParsed(CLI::App& app, const std::string& name, T& target, const Parse& parse,
                       const char* help) {
  const auto assign = [name, &target, parse = std::function(parse)](const std::string& text) {
    auto parsed = parse(text);
    if (!parsed.ok()) throw CLI::ValidationError(name, std::string(parsed.status().message()));
    target = *std::move(parsed);
  };
  return app.add_option_function<std::string>(name, assign, help);
}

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

void AddPassword(CLI::App& app, std::string& target, const char* help) {
  AddParsed(app, "--password-file", target, ReadPasswordFile, help)->type_name("FILE");
}

// `words` are in the order of the enumeration.
template <typename Enum>
void AddChoice(CLI::App& app, const std::string& name, Enum& target,
               const std::vector<std::string>& words, const char* help) {
  const auto parse = [words](const std::string& text) -> absl::StatusOr<Enum> {
    for (size_t i = 0; i < words.size(); ++i) {
      if (absl::EqualsIgnoreCase(text, words[i])) return static_cast<Enum>(i);
    }
    return absl::InvalidArgumentError(
        absl::StrCat("'", text, "' is not a choice; give one of ", absl::StrJoin(words, ", ")));
  };
  AddParsed(app, name, target, parse, help)
      ->type_name(absl::StrJoin(words, "|"))
      ->default_str(words[std::to_underlying(target)]);
}

void AddServeFlags(CLI::App& app, ServeFlags& flags) {
  Options& store = flags.store;
  redis::ServerOptions& redis = flags.redis;
  redis.threads = std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, 8);

  app.add_option("--data", flags.data, "The data directory")->type_name("DIR");
  AddBytes(app, "--memory", store.memory_bytes, "Budget for caches and write buffers");
  AddChoice(app, "--sync", store.sync, {"always", "everysec"},
            "Sync before each reply, or once a second");
  AddChoice(app, "--compression", store.compression, {"none", "lz4", "zstd"}, "For new tables");
  app.add_flag("--accept-clock", store.accept_clock,
               "Start even if the clock is over 180 days past the last use");
  app.add_flag("--accept-wal-damage", store.accept_wal_damage,
               "Start even if the WAL is damaged, losing the writes from the damage on");

  app.option_defaults()->group("Reclaim");
  AddParsed(app, "--reclaim-after", store.reclaim.after, ParseDuration,
            "Dead data is overdue after this long")
      ->type_name("DURATION")
      ->default_str(FormatDuration(store.reclaim.after));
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

  app.option_defaults()->group("Network");
  AddAddress(app, "--redis-addr", redis.address,
             "Where Redis clients connect; port 0 picks a free one");
  AddAddress(app, "--http-addr", flags.http_address, "Where status and metrics are served");
  app.add_flag("--any-port", flags.any_port, "Use a free port if the given one is taken");
  app.add_option("--addr-file", flags.address_file,
                 "Holds the addresses in use while the node is ready")
      ->type_name("FILE");
  AddPassword(app, redis.password, "The password for Redis and HTTP");
  app.add_flag("--insecure", flags.insecure, "Listen beyond loopback without a password");
  app.add_option("--threads", redis.threads, "Network threads")->check(CLI::Range(1, 256));
  app.add_option("--max-connections", redis.max_connections, "Redis connections")
      ->check(CLI::Range(1, 1'000'000));
  AddBytes(app, "--max-unread-replies", redis.max_unread_bytes, "For each client");

  app.option_defaults()->group("Logs");
  AddChoice(app, "--log-format", flags.log_format, {"text", "json"},
            "Of the lines on standard error");
  AddChoice(app, "--log-level", flags.log_level, {"debug", "info", "warning", "error"},
            "The least that is logged");
}

void AddRemoteFlags(CLI::App& app, RemoteFlags& flags) {
  AddAddress(app, "--http-addr", flags.http_address, "The node's HTTP address");
  AddPassword(app, flags.password, "The node's password");
  app.add_flag("--json", flags.json, "Print the status as JSON");
}

// Gives the file's values to the flags that the command line left out.
absl::Status ApplyConfigFile(const std::string& path, CLI::App& app) {
  if (path.empty()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::vector<Setting> settings, ReadConfigFile(path));
  for (const auto& [name, value, line] : settings) {
    const std::string place = absl::StrCat(path, " line ", line, ": ");
    CLI::Option* flag = app.get_option_no_throw("--" + name);
    if (flag == nullptr || name == "config" || name == "help") {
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

int Main(int argc, char** argv) {
  CLI::App app("EbbKV: a key-value database for data that expires.", "ebbkv");
  app.set_version_flag("--version", absl::StrCat("ebbkv ", kVersion));
  app.option_defaults()->always_capture_default();
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return absl::StrCat("error: ", error.what(), "; see --help\n");
  });
  app.require_subcommand(0, 1);
  std::function<absl::Status()> run = [&] {
    absl::PrintF("%s", app.help());
    return absl::InvalidArgumentError("no command was given; try `ebbkv serve` or `ebbkv demo`");
  };
  const auto command = [&](CLI::App& parent, const char* name, const char* help,
                           auto action) -> CLI::App& {
    return *parent.add_subcommand(name, help)->callback([&run, action] { run = action; });
  };

  ServeFlags serve_flags;
  std::string config_file;
  CLI::App& serve = command(app, "serve", "Run a node", [&]() -> absl::Status {
    ABSL_RETURN_IF_ERROR(ApplyConfigFile(config_file, *app.get_subcommand("serve")));
    return Serve(serve_flags);
  });
  serve.add_option("--config", config_file, "TOML with these flags' names; flags win")
      ->type_name("FILE");
  AddServeFlags(serve, serve_flags);

  RemoteFlags remote;
  AddRemoteFlags(
      command(app, "status", "Show a node's live, dead and overdue bytes, and its problems",
              [&] { return ShowStatus(remote); }),
      remote);

  AuditFlags audit_flags;
  CLI::App& audit = command(app, "audit", "Count the same exactly, by reading a data directory",
                            [&] { return RunAudit(audit_flags); });
  audit.add_option("--data", audit_flags.data, "The data directory; its node may be running")
      ->type_name("DIR");
  audit.add_flag("--json", audit_flags.json, "Print JSON");

  CLI::App& clock = *app.add_subcommand("clock", "Manage a node's time")->require_subcommand(1);
  AddRemoteFlags(
      command(clock, "accept", "Follow a jump of the wall clock; keys that it passes are gone",
              [&] { return AcceptClock(remote); }),
      remote);

  DemoFlags demo_flags;
  CLI::App& demo = command(app, "demo", "Watch a scratch store give its disk back",
                           [&] { return RunDemo(demo_flags); });
  demo.add_option("--keys", demo_flags.keys, "How many keys to load")
      ->check(CLI::Range(10, 100'000'000));
  demo.add_option("--seconds", demo_flags.seconds, "The longest TTL")->check(CLI::Range(1, 3600));

  CLI11_PARSE(app, argc, argv);
  const absl::Status status = run();
  if (status.ok()) return 0;
  absl::FPrintF(stderr, "error: %s\n", status.message());
  return 1;
}

}  // namespace
}  // namespace ebbkv::cli

int main(int argc, char** argv) {
  // A closed pipe or a file size limit should be an error that we handle, not the end.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  // Each table and each connection takes a descriptor.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return ebbkv::cli::Main(argc, argv);
}

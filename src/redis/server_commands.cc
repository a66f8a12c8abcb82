#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/glob.h"
#include "base/version.h"
#include "redis/command_table.h"
#include "redis/introspection.h"
#include "redis/service.h"

namespace ebbkv::redis {
namespace {

struct Field {
  Field(std::string_view name, const absl::AlphaNum& value) : name(name), value(value.Piece()) {}

  std::string_view name;
  std::string value;
};
using Fields = std::vector<Field>;

Handled CountKeys(const Call& call) {
  call.Add(kv::Count{call.keyspace().Range()});
  return ReplyNumber;
}

template <bool kAllDatabases>
Handled Flush(const Call& call) {
  const bool names_mode = call.args.size() == 2 && (call.Is(1, "sync") || call.Is(1, "async"));
  if (call.args.size() > 1 && !names_mode) return SyntaxError();
  for (int database = 0; database < kDatabases; ++database) {
    if (kAllDatabases || database == call.client.database) {
      call.Add(kv::DeleteRange{DatabaseKeyspace(database).Range()});
    }
  }
  return ReplyOk;
}

Handled CurrentTime(const Call&) {
  return [](const Outcome& outcome, Reply& reply) {
    const int64_t millis = ToUnixMillis(outcome.now);
    reply.Array(2);
    reply.Bulk(absl::StrCat(millis / 1000));
    reply.Bulk(absl::StrCat(millis % 1000 * 1000));
  };
}

Fields ServerInfo(Service& service) {
  return {{"redis_version", kRedisVersion},
          {"server_name", "ebbkv"},
          {"ebbkv_version", kVersion},
          {"redis_mode", "standalone"},
          {"process_id", getpid()},
          {"tcp_port", service.options.address.port},
          {"uptime_in_seconds", service.UptimeSeconds()},
          {"uptime_in_days", service.UptimeSeconds() / 86'400}};
}

Fields ClientsInfo(Service& service) {
  return {{"connected_clients", service.connections.load()},
          {"maxclients", service.options.max_connections},
          {"blocked_clients", 0}};
}

Fields MemoryInfo(Service& service) {
  return {{"used_memory", service.node.store().MemoryBytes()},
          {"memory_budget", service.node.options().memory_bytes},
          {"maxmemory", 0},
          {"maxmemory_policy", "noeviction"}};
}

Fields StatsInfo(Service& service) {
  const Activity activity = service.GetActivity();
  return {{"total_connections_received", activity.connections_accepted},
          {"total_commands_processed", activity.commands},
          {"rejected_connections", activity.connections_refused}};
}

Fields ReclaimInfo(Service& service) {
  const Usage usage = service.node.RecentUsage();
  return {{"live_bytes", usage.live_bytes},
          {"dead_bytes", usage.dead_bytes},
          {"overdue_bytes", usage.overdue_bytes},
          {"disk_bytes", usage.disk_bytes}};
}

struct InfoSection {
  std::string_view title;
  Fields (*fields)(Service&);
};

// There is no Keyspace section: counting keys takes a scan, which is what DBSIZE is for.
constexpr auto kInfoSections = std::to_array<InfoSection>({
    {"Server", ServerInfo},
    {"Clients", ClientsInfo},
    {"Memory", MemoryInfo},
    {"Persistence", [](Service&) { return Fields{{"loading", 0}}; }},
    {"Stats", StatsInfo},
    {"Replication", [](Service&) { return Fields{{"role", "master"}, {"connected_slaves", 0}}; }},
    {"Cluster", [](Service&) { return Fields{{"cluster_enabled", 0}}; }},
    {"Reclaim", ReclaimInfo},
});

Handled Info(const Call& call) {
  const auto asked = [&](std::string_view name) {
    for (size_t i = 1; i < call.args.size(); ++i) {
      if (call.Is(i, name)) return true;
    }
    return false;
  };
  const bool all = call.args.size() == 1 || asked("all") || asked("default") || asked("everything");
  std::string text;
  for (const auto& [title, fields] : kInfoSections) {
    if (!all && !asked(title)) continue;
    absl::StrAppend(&text, text.empty() ? "" : "\r\n", "# ", title, "\r\n");
    for (const auto& [name, value] : fields(call.service)) {
      absl::StrAppend(&text, name, ":", value, "\r\n");
    }
  }
  return [text = std::move(text)](const Outcome&, Reply& reply) { reply.Verbatim(text); };
}

// Our settings under the names that tools ask Redis for.
Handled ConfigGet(const Call& call) {
  const ServerOptions& server = call.service.options;
  const bool always = call.service.node.options().sync == SyncMode::kAlways;
  Fields settings = {{"appendfsync", always ? "always" : "everysec"},
                     {"appendonly", "yes"},
                     {"bind", server.address.ip},
                     {"cluster-enabled", "no"},
                     {"databases", kDatabases},
                     {"maxclients", server.max_connections},
                     {"maxmemory", 0},
                     {"maxmemory-policy", "noeviction"},
                     {"notify-keyspace-events", ""},
                     {"port", server.address.port},
                     {"proto-max-bulk-len", kMaxValueBytes},
                     {"save", ""},
                     {"timeout", 0}};
  std::erase_if(settings, [&](const Field& setting) {
    return std::ranges::none_of(std::span(call.args).subspan(2), [&](const std::string& pattern) {
      return GlobMatches(absl::AsciiStrToLower(pattern), setting.name);
    });
  });
  return [settings = std::move(settings)](const Outcome&, Reply& reply) {
    reply.Map(settings.size());
    for (const auto& [name, value] : settings) {
      reply.Bulk(name);
      reply.Bulk(value);
    }
  };
}

Handled ConfigSet(const Call&) {
  return Error(
      "CONFIG SET is not supported; change the flags or the configuration file, and restart");
}

using enum CommandSpec::Flag;

constexpr auto kServerCommands = std::to_array<CommandSpec>({
    {"config", -2, 0, kNoKeys, nullptr, "Commands about settings."},
    {"config|get", -3, 0, kNoKeys, ConfigGet, "Gives the settings that match patterns."},
    {"config|help", 2, 0, kNoKeys, SubcommandHelp, "Lists the subcommands."},
    {"config|set", -4, 0, kNoKeys, ConfigSet, "Refused; settings are fixed at start."},
    {"dbsize", 1, kRead | kDivisible, kNoKeys, CountKeys,
     "Counts this database's keys exactly, by scanning."},
    {"flushall", -1, kWrite | kDivisible, kNoKeys, Flush<true>,
     "Deletes the keys of all databases."},
    {"flushdb", -1, kWrite | kDivisible, kNoKeys, Flush<false>, "Deletes this database's keys."},
    {"info", -1, kLongReply, kNoKeys, Info, "Describes the server."},
    {"time", 1, 0, kNoKeys, CurrentTime, "Gives the time that deadlines are judged by."},
});

}  // namespace

std::span<const CommandSpec> ServerCommands() { return kServerCommands; }

}  // namespace ebbkv::redis

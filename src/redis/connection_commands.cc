#include <algorithm>
#include <array>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/numbers.h"
#include "base/password.h"
#include "redis/command_table.h"
#include "redis/introspection.h"
#include "redis/service.h"

namespace ebbkv::redis {
namespace {

constexpr size_t kMaxLabelBytes = 1024;

Formatter ReplyBulk(std::string bytes) {
  return [bytes = std::move(bytes)](const Outcome&, Reply& reply) { reply.Bulk(bytes); };
}

Handled Echo(const Call& call) { return ReplyBulk(call.Take(1)); }

Handled Ping(const Call& call) {
  if (call.args.size() > 2) return ArityError(call.name);
  if (call.args.size() == 2) return Echo(call);
  return [](const Outcome&, Reply& reply) { reply.Simple("PONG"); };
}

Handled Acknowledge(const Call&) { return ReplyOk; }

Handled Select(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(call.client.database, call.Database(1));
  return ReplyOk;
}

absl::Status Authenticate(const Call& call, std::string_view user, std::string_view given) {
  const std::string& password = call.service.options.password;
  if (user != "default" || !(password.empty() || PasswordMatches(given, password))) {
    return absl::UnauthenticatedError(
        "WRONGPASS invalid username-password pair or user is disabled.");
  }
  call.client.authenticated = true;
  return absl::OkStatus();
}

Handled Auth(const Call& call) {
  if (call.args.size() > 3) return SyntaxError();
  const bool names_user = call.args.size() == 3;
  if (!names_user && call.service.options.password.empty()) {
    return Error(
        "AUTH <password> called without any password configured for the default user. Are you "
        "sure your configuration is correct?");
  }
  ABSL_RETURN_IF_ERROR(Authenticate(call, names_user ? call.args[1] : "default", call.args.back()));
  return ReplyOk;
}

// Labels appear in CLIENT LIST, whose fields are separated by spaces.
absl::Status CheckLabel(std::string_view what, std::string_view label) {
  if (!std::ranges::all_of(label, absl::ascii_isgraph)) {
    return Error(absl::StrCat(what, " cannot contain spaces, newlines or special characters."));
  }
  if (label.size() <= kMaxLabelBytes) return absl::OkStatus();
  return Error(absl::StrCat(what, " cannot be over the limit of ", kMaxLabelBytes, " bytes."));
}

Formatter ReplyGreeting(const Client& client) {
  return [id = client.id, protocol = client.protocol](const Outcome&, Reply& reply) {
    reply.Map(7);
    for (const std::string_view text : {"server", "ebbkv", "version"}) reply.Bulk(text);
    reply.Bulk(kRedisVersion);
    reply.Bulk("proto");
    reply.Integer(std::to_underlying(protocol));
    reply.Bulk("id");
    reply.Integer(id);
    for (const std::string_view text : {"mode", "standalone", "role", "master", "modules"}) {
      reply.Bulk(text);
    }
    reply.Array(0);
  };
}

Handled Hello(const Call& call) {
  const Args& args = call.args;
  Protocol protocol = call.client.protocol;
  if (args.size() > 1) {
    const auto version = ParseInteger(args[1]);
    if (!version) return Error("Protocol version is not an integer or out of range");
    if (version != 2 && version != 3) {
      return absl::InvalidArgumentError("NOPROTO unsupported protocol version");
    }
    protocol = static_cast<Protocol>(*version);
  }
  size_t user_index = 0;
  std::string name = call.client.name;
  for (size_t i = 2; i < args.size(); ++i) {
    if (call.Is(i, "auth") && i + 2 < args.size()) {
      user_index = i + 1;
      i += 2;
    } else if (call.Is(i, "setname") && i + 1 < args.size()) {
      name = args[++i];
      ABSL_RETURN_IF_ERROR(CheckLabel("Client names", name));
    } else {
      return Error(absl::StrCat("Syntax error in HELLO option '", Excerpt(args[i]), "'"));
    }
  }
  if (user_index != 0) {
    ABSL_RETURN_IF_ERROR(Authenticate(call, args[user_index], args[user_index + 1]));
  }
  if (!call.client.authenticated) {
    return absl::UnauthenticatedError(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO "
        "<proto> AUTH <user> <pass> option can be used to authenticate the client and select the "
        "RESP protocol version at the same time");
  }
  call.client.protocol = protocol;
  call.client.name = std::move(name);
  return ReplyGreeting(call.client);
}

Handled ClientId(const Call& call) {
  return [id = call.client.id](const Outcome&, Reply& reply) { reply.Integer(id); };
}

Handled ClientGetName(const Call& call) {
  if (call.client.name.empty()) return [](const Outcome&, Reply& reply) { reply.Null(); };
  return ReplyBulk(call.client.name);
}

Handled ClientSetName(const Call& call) {
  ABSL_RETURN_IF_ERROR(CheckLabel("Client names", call.args[2]));
  call.client.name = call.Take(2);
  return ReplyOk;
}

Handled ClientSetInfo(const Call& call) {
  if (!call.Is(2, "lib-name") && !call.Is(2, "lib-ver")) {
    return Error(absl::StrCat("Unrecognized option '", Excerpt(call.args[2]), "'"));
  }
  ABSL_RETURN_IF_ERROR(CheckLabel(call.args[2], call.args[3]));
  (call.Is(2, "lib-name") ? call.client.library_name : call.client.library_version) = call.Take(3);
  return ReplyOk;
}

// Nothing is ever evicted and no access time is kept, so both settings always hold.
Handled ClientSwitch(const Call& call) {
  if (!call.Is(2, "on") && !call.Is(2, "off")) return SyntaxError();
  return ReplyOk;
}

std::string Describe(const Client& client, const Service& service) {
  return absl::StrCat("id=", client.id, " addr=", client.address, " laddr=", client.local_address,
                      " name=", client.name, " age=", service.UptimeSeconds() - client.connected_at,
                      " flags=N db=", client.database,
                      " sub=0 psub=0 user=default resp=", int{std::to_underlying(client.protocol)},
                      " lib-name=", client.library_name, " lib-ver=", client.library_version, "\n");
}

Handled ClientInfo(const Call& call) {
  return [text = Describe(call.client, call.service)](const Outcome&, Reply& reply) {
    reply.Verbatim(text);
  };
}

Handled ClientListAll(const Call& call) {
  const bool all_normal = call.args.size() == 4 && call.Is(2, "type") && call.Is(3, "normal");
  if (call.args.size() > 2 && !all_normal) return Error("CLIENT LIST takes no filters in EbbKV");
  return [&service = call.service](const Outcome&, Reply& reply) {
    std::string text;
    for (const Client& client : service.clients.All()) text += Describe(client, service);
    reply.Verbatim(text);
  };
}

using enum CommandSpec::Flag;

constexpr auto kConnectionCommands = std::to_array<CommandSpec>({
    {"auth", -2, kNoAuth, kNoKeys, Auth, "Gives the password."},
    {"client", -2, 0, kNoKeys, nullptr, "Commands about connections."},
    {"client|getname", 2, 0, kNoKeys, ClientGetName, "Gives this connection's name."},
    {"client|help", 2, 0, kNoKeys, SubcommandHelp, "Lists the subcommands."},
    {"client|id", 2, 0, kNoKeys, ClientId, "Gives this connection's id."},
    {"client|info", 2, kLongReply, kNoKeys, ClientInfo, "Describes this connection."},
    {"client|list", -2, kLongReply, kNoKeys, ClientListAll, "Describes all connections."},
    {"client|no-evict", 3, 0, kNoKeys, ClientSwitch, "Accepted; nothing is ever evicted."},
    {"client|no-touch", 3, 0, kNoKeys, ClientSwitch, "Accepted; no access time is kept."},
    {"client|setinfo", 4, 0, kNoKeys, ClientSetInfo, "Names the client library."},
    {"client|setname", 3, 0, kNoKeys, ClientSetName, "Names this connection."},
    {"echo", 2, 0, kNoKeys, Echo, "Gives its argument back."},
    {"hello", -1, kNoAuth, kNoKeys, Hello, "Chooses RESP2 or RESP3, and can authenticate."},
    {"ping", -1, 0, kNoKeys, Ping, "Gives PONG."},
    {"quit", -1, kNoAuth, kNoKeys, nullptr, "Closes the connection."},
    {"readonly", 1, 0, kNoKeys, Acknowledge, "Accepted; every read is up to date."},
    {"readwrite", 1, 0, kNoKeys, Acknowledge, "Accepted; every read is up to date."},
    {"reset", 1, kNoAuth, kNoKeys, nullptr, "Makes the connection as new."},
    {"select", 2, 0, kNoKeys, Select, "Chooses one of the 16 databases."},
});

}  // namespace

std::span<const CommandSpec> ConnectionCommands() { return kConnectionCommands; }

}  // namespace ebbkv::redis

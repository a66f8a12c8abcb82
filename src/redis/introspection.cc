#include "redis/introspection.h"

#include <array>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "redis/command_table.h"

namespace ebbkv::redis {
namespace {

using Specs = std::vector<const CommandSpec*>;
using enum CommandSpec::Flag;

std::string_view ParentOf(std::string_view name) {
  return name.contains('|') ? name.substr(0, name.find('|')) : "";
}

// With no parent, the commands themselves.
Specs ChildrenOf(std::string_view parent) {
  Specs children;
  for (const CommandSpec& spec : AllCommands()) {
    if (ParentOf(spec.name) == parent) children.push_back(&spec);
  }
  return children;
}

// The commands that the call names, null where unknown, or all if it names none.
absl::StatusOr<Specs> Requested(const Call& call) {
  constexpr size_t kMaxNames = 1024;
  if (call.args.size() <= 2) return ChildrenOf("");
  if (call.args.size() > kMaxNames) return Error("too many command names; give none to get all");
  Specs specs;
  for (const std::string& name : std::span(call.args).subspan(2)) {
    specs.push_back(CommandNamed(name));
  }
  return specs;
}

void WriteInfo(const CommandSpec& spec, Reply& reply) {
  std::vector<std::string_view> flags;
  if (spec.Has(kWrite)) flags.emplace_back("write");
  if (spec.Has(kRead)) flags.emplace_back("readonly");
  if (spec.Has(kNoAuth)) flags.emplace_back("no_auth");
  if (spec.Has(kCountedKeys)) flags.emplace_back("movablekeys");
  const CommandSpec::Keys keys = spec.Has(kCountedKeys) ? kNoKeys : spec.keys;

  reply.Array(10);
  reply.Bulk(spec.name);
  reply.Integer(spec.arity);
  reply.Set(flags.size());
  for (const std::string_view flag : flags) reply.Simple(flag);
  for (const int number : {keys.first, keys.last, keys.step}) reply.Integer(number);
  reply.Set(0);  // ACL categories.
  reply.Set(0);  // Tips.
  reply.Set(0);  // Key specifications.
  const Specs children = ChildrenOf(spec.name);
  reply.Array(children.size());
  for (const CommandSpec* child : children) WriteInfo(*child, reply);
}

void WriteDocs(const Specs& specs, Reply& reply) {
  reply.Map(specs.size());
  for (const CommandSpec* spec : specs) {
    const Specs children = ChildrenOf(spec->name);
    reply.Bulk(spec->name);
    reply.Map(children.empty() ? 2 : 3);
    reply.Bulk("summary");
    reply.Bulk(spec->summary);
    reply.Bulk("group");
    reply.Bulk(spec->group);
    if (children.empty()) continue;
    reply.Bulk("subcommands");
    WriteDocs(children, reply);
  }
}

Handled CommandInfo(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(Specs specs, Requested(call));
  return [specs = std::move(specs)](const Outcome&, Reply& reply) {
    reply.Array(specs.size());
    for (const CommandSpec* spec : specs) spec != nullptr ? WriteInfo(*spec, reply) : reply.Null();
  };
}

Handled Docs(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(Specs specs, Requested(call));
  std::erase(specs, nullptr);
  return [specs = std::move(specs)](const Outcome&, Reply& reply) { WriteDocs(specs, reply); };
}

Handled Count(const Call&) {
  return [](const Outcome&, Reply& reply) { reply.Integer(std::ssize(ChildrenOf(""))); };
}

Handled List(const Call&) {
  return [](const Outcome&, Reply& reply) {
    reply.Array(AllCommands().size());
    for (const CommandSpec& spec : AllCommands()) reply.Bulk(spec.name);
  };
}

Handled GetKeys(const Call& call) {
  const auto args = std::span(call.args).subspan(2);
  const auto spec = FindCommand(args);
  if (!spec.ok()) return Error("Invalid command specified");
  if ((*spec)->keys.step == 0) return Error("The command has no key arguments");
  if (!(*spec)->Accepts(args.size())) {
    return Error("Invalid number of arguments specified for command");
  }
  const auto keys = (*spec)->KeysIn(args);
  return [keys = Args(keys.begin(), keys.end())](const Outcome&, Reply& reply) {
    reply.Array(keys.size());
    for (const std::string& key : keys) reply.Bulk(key);
  };
}

constexpr auto kIntrospectionCommands = std::to_array<CommandSpec>({
    {"command", -1, kLongReply, kNoKeys, CommandInfo, "Describes all commands."},
    {"command|count", 2, 0, kNoKeys, Count, "Counts the commands."},
    {"command|docs", -2, kLongReply, kNoKeys, Docs, "Says what commands do."},
    {"command|getkeys", -3, 0, kNoKeys, GetKeys, "Picks the keys out of a command."},
    {"command|help", 2, 0, kNoKeys, SubcommandHelp, "Lists the subcommands."},
    {"command|info", -2, kLongReply, kNoKeys, CommandInfo,
     "Gives the arity, flags and keys of commands."},
    {"command|list", 2, kLongReply, kNoKeys, List, "Names all commands."},
});

}  // namespace

Handled SubcommandHelp(const Call& call) {
  return [specs = ChildrenOf(ParentOf(call.name))](const Outcome&, Reply& reply) {
    reply.Array(specs.size());
    for (const CommandSpec* spec : specs) {
      const std::string usage =
          absl::StrReplaceAll(absl::AsciiStrToUpper(spec->name), {{"|", " "}});
      reply.Simple(absl::StrCat(usage, ": ", spec->summary));
    }
  };
}

std::span<const CommandSpec> IntrospectionCommands() { return kIntrospectionCommands; }

}  // namespace ebbkv::redis

#include "redis/command_table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/numbers.h"

namespace ebbkv::redis {
namespace {

struct Table {
  struct Entry {
    const CommandSpec* spec = nullptr;
    bool has_subcommands = false;
  };

  Table() {
    const auto add = [&](std::string_view group, std::span<const CommandSpec> part) {
      for (const CommandSpec& spec : part) specs.emplace_back(spec).group = group;
    };
    add("string", StringCommands());
    add("generic", KeyCommands());
    add("generic", ExpiryCommands());
    add("transactions", TransactionCommands());
    add("connection", ConnectionCommands());
    add("server", ServerCommands());
    add("server", IntrospectionCommands());
    for (const CommandSpec& spec : specs) {
      by_name[spec.name].spec = &spec;
      by_name[spec.name.substr(0, spec.name.find('|'))].has_subcommands |= spec.name.contains('|');
    }
  }

  Entry Find(std::string_view name) const {
    std::array<char, 32> lower{};
    if (name.size() > lower.size()) return {};
    std::ranges::transform(name, lower.begin(), absl::ascii_tolower);
    const auto found = by_name.find(std::string_view(lower.data(), name.size()));
    return found == by_name.end() ? Entry() : found->second;
  }

  std::vector<CommandSpec> specs;
  absl::flat_hash_map<std::string_view, Entry> by_name;
};

const Table& TheTable() {
  static const absl::NoDestructor<Table> table;
  return *table;
}

absl::Status UnknownCommand(std::span<const std::string> args) {
  std::string quoted;
  for (const std::string& arg : args.subspan(1)) {
    if (quoted.size() >= kMaxQuoted) break;
    absl::StrAppend(&quoted, "'", Excerpt(arg, kMaxQuoted - quoted.size()), "' ");
  }
  return Error(
      absl::StrCat("unknown command '", Excerpt(args[0]), "', with args beginning with: ", quoted));
}

}  // namespace

int64_t CommandSpec::Weight(std::span<const std::string> args) const {
  int64_t bytes = Has(kLongReply) ? kMiB : 0;
  for (const std::string& arg : args) bytes += std::ssize(arg);
  return bytes;
}

bool CommandSpec::Accepts(size_t arguments) const {
  return arity < 0 ? std::cmp_greater_equal(arguments, -arity) : std::cmp_equal(arguments, arity);
}

std::vector<std::string_view> CommandSpec::KeysIn(std::span<const std::string> args) const {
  const int64_t size = std::ssize(args);
  int64_t last = keys.last < 0 ? size + keys.last : keys.last;
  if (Has(kCountedKeys)) {
    last = keys.first +
           (std::clamp<int64_t>(ParseInteger(args[1]).value_or(0), 0, size) - 1) * keys.step;
  }
  std::vector<std::string_view> found;
  for (int64_t i = keys.first; keys.step > 0 && i <= last && i < size; i += keys.step) {
    found.emplace_back(args[i]);
  }
  return found;
}

std::span<const CommandSpec> AllCommands() { return TheTable().specs; }

const CommandSpec* CommandNamed(std::string_view name) { return TheTable().Find(name).spec; }

absl::StatusOr<const CommandSpec*> FindCommand(std::span<const std::string> args) {
  const auto [spec, has_subcommands] = TheTable().Find(args[0]);
  if (spec == nullptr || args[0].contains('|')) return UnknownCommand(args);
  if (!has_subcommands || args.size() == 1) return spec;
  if (const CommandSpec* sub = CommandNamed(absl::StrCat(spec->name, "|", args[1]))) return sub;
  return Error(absl::StrCat("unknown subcommand '", Excerpt(args[1]), "'. Try ",
                            absl::AsciiStrToUpper(spec->name), " HELP."));
}

}  // namespace ebbkv::redis

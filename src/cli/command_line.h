#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tls/files.h"

// Declares subcommands and their flags to CLI11.
namespace ebbkv::cli {

// What the command line asks for. Parsing sets it.
using Action = std::function<absl::Status()>;

// `serve`, and `doctor`, which has the same flags.
void AddServeCommands(CLI::App& app, Action& chosen);
// All that talk to a running node.
void AddToolCommands(CLI::App& app, Action& chosen);
// Those of them that move many keys at once.
void AddBulkCommands(CLI::App& app, Action& chosen);
void AddFeedCommands(CLI::App& parent, Action& chosen);
void AddSyncCommands(CLI::App& parent, Action& chosen);
void AddIndexCommands(CLI::App& parent, Action& chosen);
void AddCertCommands(CLI::App& parent, Action& chosen);
void AddRecoverCommand(CLI::App& parent, Action& chosen);
// Those that describe all the others, for man and for shells. --help does not show them.
void AddManualCommands(CLI::App& root, Action& chosen);

template <typename Flags>
struct Command {
  CLI::App& app;
  Flags& flags;
};

template <typename Flags>
Command<Flags> AddCommand(CLI::App& parent, Action& chosen, const char* name, const char* help,
                          absl::Status (*run)(const Flags&)) {
  const auto flags = std::make_shared<Flags>();
  const Action action = [flags, run] { return run(*flags); };
  CLI::App& app = *parent.add_subcommand(name, help);
  app.callback([&app, &chosen, action] {
    if (app.get_subcommands().empty()) {
      chosen = action;
    } else if (!app.parse_order().empty()) {
      throw CLI::ValidationError("flags have to come after " +
                                 app.get_subcommands()[0]->get_name());
    }
  });
  return {app, *flags};
}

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

// Adds a flag that takes one of some words, in any letter case.
template <typename Value, typename Target>
CLI::Option* AddChoice(CLI::App& app, const std::string& name, Target& target,
                       const std::vector<std::pair<std::string, Value>>& choices,
                       const char* help) {
  const std::string words =
      absl::StrJoin(choices, "|", [](std::string* out, const auto& it) { *out += it.first; });
  const auto parse = [=](const std::string& text) -> absl::StatusOr<Value> {
    for (const auto& [word, value] : choices) {
      if (absl::EqualsIgnoreCase(text, word)) return value;
    }
    return absl::InvalidArgumentError(
        absl::StrCat("'", text, "' is not a choice; give one of ", words));
  };
  return AddParsed(app, name, target, parse, help)->type_name(words);
}

// Gives --tls-dir, over which the three others win.
inline CLI::Option* AddTlsFlags(CLI::App& app, tls::Files& files, const char* cert_help,
                                const char* ca_help) {
  const auto fill = [&files](const std::string& dir) {
    for (const auto file : {&tls::Files::cert, &tls::Files::key, &tls::Files::ca}) {
      if ((files.*file).empty()) files.*file = tls::Files::In(dir).*file;
    }
  };
  CLI::Option* dir = app.add_option_function<std::string>(
      "--tls-dir", fill, "A folder from `ebbkv cert`, in place of the next three");
  app.add_option("--tls-cert", files.cert, cert_help)->type_name("FILE");
  app.add_option("--tls-key", files.key, "That certificate's private key")->type_name("FILE");
  app.add_option("--tls-ca", files.ca, ca_help)->type_name("FILE");
  return dir->type_name("DIR");
}

}  // namespace ebbkv::cli

#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "tls/files.h"

// Declares subcommands and their flags to CLI11.
namespace ebbkv::cli {

// What the command line asks for. Parsing sets it.
using Action = std::function<absl::Status()>;

void AddServeCommand(CLI::App& app, Action& chosen);
// All that talk to a running node.
void AddToolCommands(CLI::App& app, Action& chosen);
// Those of them that move many keys at once.
void AddBulkCommands(CLI::App& app, Action& chosen);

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
  return {*parent.add_subcommand(name, help)->callback([&chosen, action] { chosen = action; }),
          *flags};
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

inline void AddTlsFlags(CLI::App& app, tls::Files& files, const char* cert_help,
                        const char* ca_help) {
  app.add_option("--tls-cert", files.cert, cert_help)->type_name("FILE");
  app.add_option("--tls-key", files.key, "That certificate's private key")->type_name("FILE");
  app.add_option("--tls-ca", files.ca, ca_help)->type_name("FILE");
}

}  // namespace ebbkv::cli

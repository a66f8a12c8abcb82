#include "cli/common_flags.h"

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "admin/sync_status.h"
#include "base/address.h"
#include "base/units.h"
#include "bulk/loader.h"
#include "cli/command_line.h"

namespace ebbkv::cli {

absl::StatusOr<Millis> ParseSeconds(std::string_view text) {
  double number = 0;
  return absl::SimpleAtod(text, &number) ? ParseDuration(absl::StrCat(text, "s"))
                                         : ParseDuration(text);
}

absl::StatusOr<Millis> ParsePositive(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const Millis duration, ParseSeconds(text));
  if (duration > Millis(0)) return duration;
  return absl::InvalidArgumentError("it is under 1ms; give more, or leave it out");
}

absl::StatusOr<std::string> ParseName(const std::string& text) {
  if (!text.empty()) return text;
  return absl::InvalidArgumentError("the name is empty; give one that `ebbkv keyspace list` shows");
}

CLI::Option* AddText(CLI::App& app, const std::string& name, std::optional<std::string>& target,
                     const char* help) {
  return app.add_option_function<std::string>(
      name, [&target](const std::string& text) { target = text; }, help);
}

CLI::Option* AddNodeAddress(CLI::App& app, const std::string& name, std::string& target,
                            tls::Files& tls, const char* help) {
  const auto parse = [&tls](const std::string& text) {
    tls.demanded |= text.starts_with("https://");
    return ParseHostPort(text);
  };
  return AddParsed(app, name, target, parse, help)->type_name("HOST:PORT")->default_str(target);
}

void AddKeyspaceFlag(CLI::App& app, std::string& keyspace) {
  AddParsed(app, "--keyspace", keyspace, ParseName, "Without it, the keys of Redis' database 0")
      ->type_name("NAME");
}

void AddSpanFlags(CLI::App& app, RangeFlags& flags) {
  CLI::Option* from =
      app.add_option("--from", flags.from, "The first key of the range")->type_name("KEY");
  CLI::Option* to =
      AddText(app, "--to", flags.to, "The key before which it ends")->type_name("KEY");
  AddText(app, "--prefix", flags.prefix, "Only the keys that start with this")->excludes(from, to);
}

void AddNodeFlags(CLI::App& app, ToolFlags& flags) {
  client::Options& node = flags.node;
  app.add_flag("--json", flags.json, "Print JSON");
  app.option_defaults()->group("Connection");
  AddNodeAddress(app, "--addr", node.address, node.tls, "The node's gRPC address");
  AddParsed(app, "--timeout", node.timeout, ParsePositive, "For each request, with its retries")
      ->type_name("DURATION")
      ->default_str(FormatDuration(node.timeout));
  AddTlsFlags(app, node.tls, "Your certificate, if the node asks for one",
              "The authority that signed the node's certificate")
      ->envname("EBBKV_TLS_DIR");
}

void AddNamedCommand(CLI::App& parent, Action& chosen, const char* name_help, const char* verb,
                     const char* help, absl::Status (*run)(const NameFlags&)) {
  const auto [app, flags] = AddCommand(parent, chosen, verb, help, run);
  app.add_option("name,--name", flags.name, name_help)->required();
  AddNodeFlags(app, flags);
}

absl::StatusOr<int64_t> ParseMemory(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const int64_t bytes, ParseBytes(text));
  if (bytes >= bulk::LoadOptions::kMinMemory) return bytes;
  return absl::InvalidArgumentError(
      absl::StrCat("it is too little; give at least ", FormatBytes(bulk::LoadOptions::kMinMemory)));
}

void AddRuleFlags(CLI::App& app, rows::Rules& rules, bool with_events) {
  for (const rows::Rule::Syntax& syntax : rows::kRuleSyntax) {
    if (syntax.sort == rows::Rule::Sort::kIgnore && !with_events) continue;
    const std::string flag = absl::StrCat("--", syntax.name);
    const auto add = [&rules, &syntax, flag](const std::vector<std::string>& texts) {
      for (const std::string& text : texts) {
        const absl::Status status = rules.Add(syntax.sort, text);
        if (!status.ok()) throw CLI::ValidationError(flag, std::string(status.message()));
      }
    };
    app.add_option_function<std::vector<std::string>>(flag, add, std::string(syntax.help))
        ->type_name(std::string(syntax.shape))
        ->allow_extra_args(false);
  }
  const auto name_source = [&rules](const std::string& name) {
    const absl::Status status = admin::CheckSyncName(name);
    if (!status.ok()) throw CLI::ValidationError("--source-name", std::string(status.message()));
    rules.NameSource(name);
  };
  app.add_option_function<std::string>("--source-name", name_source,
                                       "What source() gives, and a shard column begins with")
      ->type_name("NAME");
}

}  // namespace ebbkv::cli

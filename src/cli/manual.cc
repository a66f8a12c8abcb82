#include <algorithm>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/version.h"
#include "cli/command_line.h"
#include "cli/output.h"

// The man page and the shells' completions. Both come from the parser, so they cannot fall behind.
namespace ebbkv::cli {
namespace {

// CLI11 leaves whatever is in no group out of --help.
std::vector<const CLI::App*> ShownCommands(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* it) { return !it->get_group().empty(); });
}

std::vector<const CLI::Option*> ShownOptions(const CLI::App& app) {
  return app.get_options([](const CLI::Option* it) { return !it->get_group().empty(); });
}

// Without the rules that CLI11 appends.
std::string TypeOf(const CLI::Option& option) {
  const std::string name = option.get_type_name();
  return name.substr(
      0, name.starts_with("INT") || name.starts_with("UINT") ? name.find(':') : std::string::npos);
}

bool TakesValue(const CLI::Option& option) { return option.get_expected_max() > 0; }

std::string Roff(std::string_view text) {
  return "\\&" +
         absl::StrReplaceAll(
             text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n", " "}});
}

void AppendOption(const CLI::Option& option, std::string& page) {
  const bool is_flag = option.nonpositional();
  absl::StrAppend(&page, ".TP\n", is_flag ? "\\fB" : "\\fI", Roff(option.get_name()), "\\fR");
  if (is_flag && TakesValue(option)) absl::StrAppend(&page, " \\fI", Roff(TypeOf(option)), "\\fR");
  absl::StrAppend(&page, "\n", Roff(option.get_description()), ".\n");
  if (TakesValue(option) && !option.get_default_str().empty()) {
    absl::StrAppend(&page, "The default is ", Roff(option.get_default_str()), ".\n");
  }
}

void AppendCommands(const CLI::App& parent, const std::string& words, std::string& page) {
  for (const CLI::App* command : ShownCommands(parent)) {
    const std::string name = absl::StrCat(words, " ", command->get_name());
    absl::StrAppend(&page, ".SS \"", Roff(name), "\"\n", Roff(command->get_description()), ".\n");
    for (const CLI::Option* option : ShownOptions(*command)) {
      if (option != command->get_help_ptr()) AppendOption(*option, page);
    }
    AppendCommands(*command, name, page);
  }
}

std::string ManPage(const CLI::App& root) {
  std::string page = absl::StrCat(R"(.TH EBBKV 1 "" "EbbKV )", kVersion, R"(" "User Commands"
.SH NAME
ebbkv \- a key-value database for data that expires
.SH SYNOPSIS
\fBebbkv\fR \fIcommand\fR [\fIflags\fR]
.SH DESCRIPTION
Runs a node of EbbKV, alone or in a cluster, and the tools that work with one.
Every command takes \fB\-\-help\fR, and exits with 0 only if it succeeds.
\fBebbkv \-\-version\fR names the commit and the stored formats.
.SH COMMANDS
)");
  AppendCommands(root, "ebbkv", page);
  return page + R"(.SH ENVIRONMENT
.TP
.B EBBKV_TLS_DIR
The default of \fB\-\-tls\-dir\fR, for the commands that talk to a node.
.SH FILES
.TP
.I /etc/ebbkv/ebbkv.toml
The settings of the service.
.TP
.I /usr/share/doc/ebbkv/
The manual.
)";
}

// Null unless `word` names one that takes the next word.
const CLI::Option* FlagWithValue(const CLI::App& app, const std::string& word) {
  const CLI::Option* flag = word.starts_with("--") ? app.get_option_no_throw(word) : nullptr;
  return flag != nullptr && TakesValue(*flag) ? flag : nullptr;
}

std::vector<std::string> ChoicesOf(const CLI::Option& flag) {
  std::vector<std::string> words = absl::StrSplit(TypeOf(flag), '|');
  std::erase_if(words, [](const std::string& word) { return word != absl::AsciiStrToLower(word); });
  return words;
}

// What may come after `words`.
std::vector<std::string> Candidates(const CLI::App& root, std::span<const std::string> words,
                                    bool wants_flag) {
  const CLI::App* app = &root;
  for (size_t i = 0; i < words.size(); ++i) {
    if (const CLI::Option* flag = FlagWithValue(*app, words[i])) {
      if (++i == words.size()) return ChoicesOf(*flag);
    } else if (const CLI::App* command = app->get_subcommand_no_throw(words[i])) {
      app = command;
    }
  }
  std::vector<std::string> names;
  for (const CLI::App* command : ShownCommands(*app)) names.push_back(command->get_name());
  if (!wants_flag) return names;
  for (const CLI::Option* option : ShownOptions(*app)) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  return names;
}

// The last word is the one that is being typed.
absl::Status Complete(const CLI::App& root, std::span<const std::string> words) {
  std::string lines;
  for (const std::string& name :
       Candidates(root, words.first(words.size() - 1), words.back().starts_with('-'))) {
    if (name.starts_with(words.back())) absl::StrAppend(&lines, name, "\n");
  }
  return Print(lines);
}

}  // namespace

void AddManualCommands(CLI::App& root, Action& chosen) {
  root.add_subcommand("man", "Print the man page")->group("")->callback([&] {
    chosen = [&root] { return Print(ManPage(root)); };
  });
  const auto words = std::make_shared<std::vector<std::string>>();
  CLI::App& complete = *root.add_subcommand("complete", "Complete a command line")->group("");
  complete.add_option("word", *words, "After --, all up to the cursor")->required();
  complete.callback(
      [&root, &chosen, words] { chosen = [&root, words] { return Complete(root, *words); }; });
}

}  // namespace ebbkv::cli

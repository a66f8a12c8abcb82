#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/installation.h"

namespace ebbkv::cli {
namespace {

void AddOfflineCommands(CLI::App& app, Action& chosen) {
  const auto audit =
      AddCommand(app, chosen, "audit",
                 "Count live, dead and overdue bytes exactly, in a data directory", RunAudit);
  audit.app.add_option("--data", audit.flags.data, "The data directory; its node may be running")
      ->type_name("DIR");
  audit.app.add_flag("--json", audit.flags.json, "Print JSON");

  const auto demo =
      AddCommand(app, chosen, "demo", "Watch a scratch store give its disk back", RunDemo);
  demo.app.add_option("--keys", demo.flags.keys, "How many keys to load")
      ->check(CLI::Range(10, 100'000'000));
  demo.app.add_option("--seconds", demo.flags.seconds, "The longest TTL")
      ->check(CLI::Range(1, 3600));

  const auto [playground, flags] = AddCommand(
      app, chosen, "playground", "Run a cluster on this machine, to try it", RunPlayground);
  playground.add_option("--nodes", flags.nodes, "How many processes")->check(CLI::Range(1, 16));
  playground
      .add_option("--data", flags.data, "Keeps their data; without it, all is deleted at the end")
      ->type_name("DIR");
  playground.add_flag("--free-ports", flags.free_ports, "Use any free ports, not the usual ones");
  playground.add_flag("--load", flags.load,
                      "Make traffic with mixed TTLs, to watch on the dashboard");
  playground.add_flag("--json", flags.json, "Print JSON");
  playground.add_option("serve-flags", flags.serve_flags, "After --, flags for each `ebbkv serve`")
      ->default_str("");
}

// CLI11 gives a meaning of its own to words such as [a,b] and [[]], which may be a user's key or
// value, and takes a `--` after the first key for the end of the command. A NUL, which no argument
// can hold, hides such words from it until each option takes it off. It wants them last word first.
std::vector<std::string> Shield(std::span<char*> arguments) {
  std::vector<std::string> words;
  bool flags_ended = false;
  for (std::string word : arguments) {
    if (word == "--" && !std::exchange(flags_ended, true)) continue;
    if (word.ends_with(']') || word == "{}" || word == "++" || word == "%%") word.push_back('\0');
    if (flags_ended) word.insert(0, 1, '\0');
    words.push_back(std::move(word));
  }
  std::ranges::reverse(words);
  return words;
}

std::string Unshield(std::string text) {
  std::erase(text, '\0');
  return text;
}

void UnshieldValues(CLI::App& root) {
  for (std::vector<CLI::App*> apps = {&root}; !apps.empty();) {
    CLI::App& app = *apps.back();
    apps.pop_back();
    for (CLI::Option* option : app.get_options()) option->transform(Unshield);
    std::ranges::copy(app.get_subcommands(nullptr), std::back_inserter(apps));
  }
}

// An error may quote a word that was typed in the wrong place.
std::string WithoutPasswords(std::string text) {
  if (text.contains("not expected") &&
      ((text + " ").contains("--password ") || text.contains("--password="))) {
    return "there is no --password, as others could see it; give --password-file";
  }
  const size_t user = text.find("://");
  const size_t colon = user == std::string::npos ? user : text.find_first_of(":/ ", user + 3);
  const size_t at = text.find('@', colon);
  if (at != std::string::npos && text[colon] == ':' && text.find(' ', colon) > at) {
    text.replace(colon + 1, text.rfind('@', text.find(' ', at)) - colon - 1, "...");
  }
  return text;
}

int Main(std::span<char*> arguments) {
  CLI::App app("EbbKV: a key-value database for data that expires.", "ebbkv");
  app.set_version_flag("--version", DescribeBuild());
  app.option_defaults()->always_capture_default();
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return absl::StrCat("error: ", WithoutPasswords(error.what()), "; see --help\n");
  });
  app.require_subcommand(0, 1);
  Action chosen = [&] {
    absl::PrintF("%s", app.help());
    return absl::InvalidArgumentError("no command was given; try `ebbkv serve` or `ebbkv demo`");
  };
  AddServeCommands(app, chosen);
  AddToolCommands(app, chosen);
  AddOfflineCommands(app, chosen);
  AddIndexCommands(app, chosen);
  AddCertCommands(app, chosen);
  AddRecoverCommand(app, chosen);
  AddManualCommands(app, chosen);
  UnshieldValues(app);

  CLI11_PARSE(app, Shield(arguments));
  const absl::Status status = chosen();
  if (status.ok()) return 0;
  // The reader of our output may have had enough, as `head` does.
  const bool unheard = absl::IsCancelled(status) && std::ferror(stdout) != 0;
  if (!unheard) {
    absl::FPrintF(stderr, "error: %s\n", WithoutPasswords(std::string(status.message())));
  }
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
  ebbkv::cli::SettleBundledLibraries();
  const int code = ebbkv::cli::Main(std::span(argv, argc).subspan(1));
  // gRPC's threads outlive their channels, and the libraries' exit handlers would free what they
  // use.
  static_cast<void>(std::fflush(nullptr));
  std::quick_exit(code);
}

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/scratch.h"
#include "cli/session.h"
#include "cli/stop_signals.h"
#include "cli/traffic.h"
#include "client/admin.h"

namespace ebbkv::cli {
namespace {

namespace fs = std::filesystem;

constexpr Millis kPollPeriod{20};
constexpr std::chrono::minutes kPatience{1};

absl::Status Interrupted() { return absl::AbortedError("interrupted"); }

std::string ForShell(const std::string& word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_./:=,%").contains(c);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

// The user's own win, and so does a file of them.
std::vector<std::string> ServeFlagsOf(const PlaygroundFlags& flags) {
  std::vector<std::string> words = flags.serve_flags;
  const auto is_given = [&](const std::string& name) {
    return std::ranges::any_of(flags.serve_flags, [&](const std::string& word) {
      return word == name || word.starts_with(name + "=");
    });
  };
  if (!flags.load || is_given("--config")) return words;
  for (const auto& [name, value] : Traffic::ServeFlags()) {
    if (!is_given(name)) words.insert(words.end(), {name, value});
  }
  return words;
}

// One `ebbkv serve`, which ends with this object or this process.
class Child {
 public:
  Child(int number, fs::path home) : number_(number), home_(std::move(home)) {}
  Child(const Child&) = delete;
  ~Child() {
    if (!running()) return;
    kill(pid_, SIGTERM);
    kill(pid_, SIGCONT);
    waitpid(pid_, nullptr, 0);
  }

  // Waits until it serves. `join` is empty for the first.
  absl::Status Start(const PlaygroundFlags& flags, const std::string& join,
                     const StopSignals& stop) {
    std::error_code error;
    fs::create_directories(home_, error);
    if (!error) fs::remove(home_ / "addresses", error);
    if (error) {
      return absl::FailedPreconditionError(absl::StrCat(
          "cannot use ", home_.string(), ": ", error.message(), "; give --data another directory"));
    }
    const auto address = [&](int usual) {
      return absl::StrCat("127.0.0.1:", flags.free_ports ? 0 : usual + number_ - 1);
    };
    addresses_ = {{"redis", address(redis::ServerOptions().address.port)},
                  {"grpc", address(kDefaultGrpcPort)},
                  {"http", address(kDefaultHttpPort)}};
    other_flags_ = ServeFlagsOf(flags);
    if (!join.empty()) other_flags_.insert(other_flags_.end(), {"--join", join});
    std::vector<std::string> command = Command();
    command.insert(command.end(), {"--any-port", "--addr-file", home_ / "addresses"});
    ABSL_RETURN_IF_ERROR(Spawn(command));

    while (!fs::exists(home_ / "addresses", error)) {
      if (!running()) return Failure();
      if (stop.WaitFor(kPollPeriod)) return Interrupted();
    }
    std::ifstream file(home_ / "addresses");
    for (std::string line; std::getline(file, line);) {
      const std::pair<std::string, std::string> parts = absl::StrSplit(line, '=');
      addresses_[parts.first] = parts.second;
    }
    return absl::OkStatus();
  }

  bool running() {
    if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = 0;
    return pid_ > 0;
  }

  std::vector<std::string> Command() const {
    std::error_code ignored;
    std::vector<std::string> words = {fs::read_symlink("/proc/self/exe", ignored), "serve",
                                      "--data", home_ / "data"};
    for (const auto& [port, address] : addresses_) {
      words.insert(words.end(), {absl::StrCat("--", port, "-addr"), address});
    }
    words.insert(words.end(), other_flags_.begin(), other_flags_.end());
    return words;
  }

  int number() const { return number_; }
  pid_t pid() const { return pid_; }
  const std::string& address(const char* port) const { return addresses_.at(port); }
  std::string log() const { return home_ / "log"; }

 private:
  absl::Status Spawn(std::vector<std::string>& command) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    const int output = open(log().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (output < 0) return absl::ErrnoToStatus(errno, "cannot write " + log());
    pid_ = fork();
    if (pid_ == 0) {
      // In a group of its own, so that Ctrl-C reaches it only through us.
      setpgid(0, 0);
      prctl(PR_SET_PDEATHSIG, SIGTERM);
      dup2(output, STDOUT_FILENO);
      dup2(output, STDERR_FILENO);
      execv(arguments[0], arguments.data());
      _exit(EXIT_FAILURE);
    }
    const int cause = errno;
    close(output);
    return pid_ > 0 ? absl::OkStatus() : absl::ErrnoToStatus(cause, "cannot start a node");
  }

  absl::Status Failure() const {
    std::ifstream file(log());
    std::string last;
    for (std::string line; std::getline(file, line);) {
      if (!line.empty()) last = line;
    }
    return absl::FailedPreconditionError(
        absl::StrCat("node ", number_, " did not start: ", absl::StripPrefix(last, "error: ")));
  }

  const int number_;
  const fs::path home_;
  std::map<std::string, std::string> addresses_;
  std::vector<std::string> other_flags_;
  pid_t pid_ = 0;
};

using Children = std::vector<std::unique_ptr<Child>>;

absl::Status AwaitHealth(const Child& first, const StopSignals& stop) {
  ABSL_ASSIGN_OR_RETURN(const auto connection,
                        Connect({.node = {.address = first.address("grpc")}}));
  const auto give_up_at = std::chrono::steady_clock::now() + kPatience;
  while (!stop.WaitFor(kPollPeriod)) {
    const auto cluster = client::DescribeCluster(*connection, /*with_regions=*/false);
    if (cluster.ok() && cluster->trouble().empty()) return absl::OkStatus();
    if (std::chrono::steady_clock::now() < give_up_at) continue;
    return cluster.ok() ? absl::UnavailableError(cluster->trouble()) : cluster.status();
  }
  return Interrupted();
}

absl::Status Announce(const Children& children, const PlaygroundFlags& flags) {
  Json json = Json::array();
  constexpr std::string_view kRow = "  %-6s%-9s%-18s%-18s%-18s%s\n";
  std::string table = absl::StrFormat(kRow, "NODE", "PID", "REDIS", "GRPC", "HTTP", "LOG");
  for (const auto& child : children) {
    json.push_back({{"node", child->number()},
                    {"pid", child->pid()},
                    {"redis", child->address("redis")},
                    {"grpc", child->address("grpc")},
                    {"http", child->address("http")},
                    {"log", child->log()}});
    absl::StrAppendFormat(&table, kRow, absl::StrCat(child->number()), absl::StrCat(child->pid()),
                          child->address("redis"), child->address("grpc"), child->address("http"),
                          child->log());
  }
  if (flags.json) return PrintJson(json);
  const Child& first = *children.front();
  const std::string& redis = children.back()->address("redis");
  return Print(absl::StrFormat(
      "EbbKV is ready.\n\n%s\nThe dashboard is at http://%s/, and on each other node.\n\n"
      "Try:\n  redis-cli -p %s SET k v EX 60\n  %s region list --addr %s\n"
      "  kill -9 %d\n\nCtrl-C stops all nodes%s.\n",
      table, first.address("http"), redis.substr(redis.rfind(':') + 1), program_invocation_name,
      first.address("grpc"), children.back()->pid(),
      flags.data.empty() ? ", and deletes their data" : ""));
}

void Watch(const Children& children, const StopSignals& stop) {
  while (!stop.WaitFor(10 * kPollPeriod)) {
    for (const auto& child : children) {
      if (child->pid() == 0 || child->running()) continue;
      const auto quote = [](std::string* out, const std::string& word) { *out += ForShell(word); };
      absl::FPrintF(stderr, "\nNode %d has ended. To start it again:\n  %s\n", child->number(),
                    absl::StrJoin(child->Command(), " ", quote));
    }
  }
}

}  // namespace

absl::Status RunPlayground(const PlaygroundFlags& flags) {
  const StopSignals stop;
  std::error_code error;
  std::string home = flags.data;
  if (home.empty()) {
    ABSL_ASSIGN_OR_RETURN(home, MakeScratchDirectory("playground"));
  }
  const absl::Cleanup remove_scratch = [&] {
    if (flags.data.empty()) fs::remove_all(home, error);
  };

  Children children;
  for (int number = 1; number <= flags.nodes; ++number) {
    const std::string join = children.empty() ? "" : children.front()->address("grpc");
    children.push_back(
        std::make_unique<Child>(number, fs::absolute(home, error) / absl::StrCat("node-", number)));
    ABSL_RETURN_IF_ERROR(children.back()->Start(flags, join, stop));
  }
  ABSL_RETURN_IF_ERROR(AwaitHealth(*children.front(), stop));
  std::unique_ptr<Traffic> traffic;
  if (flags.load) {
    std::vector<std::string> addresses;
    for (const auto& child : children) addresses.push_back(child->address("grpc"));
    ABSL_ASSIGN_OR_RETURN(traffic, Traffic::Start(addresses));
  }
  ABSL_RETURN_IF_ERROR(Announce(children, flags));
  Watch(children, stop);
  return absl::OkStatus();
}

}  // namespace ebbkv::cli

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/units.h"
#include "bulk/file.h"
#include "cli/certified_host.h"
#include "cli/command_line.h"
#include "cli/input_files.h"
#include "cli/output.h"
#include "client/admin.h"
#include "tls/authority.h"

// `cert`.
namespace ebbkv::cli {
namespace {

constexpr std::chrono::days kAuthorityLifetime{3650};
constexpr std::chrono::days kRenewWithin{30};

struct CertFlags {
  std::string dir = "ebbkv-certs";
  std::string name;
  std::vector<std::string> hosts;
  Millis valid_for = std::chrono::days(730);
  bool renew = false;
  bool json = false;
};

Time WallNow() { return Time(std::chrono::floor<Millis>(Clock::System().Wall())); }

bool Exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

absl::Status MakeFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("cannot make ", path, ": ", error.message(), "; choose another --dir"));
}

enum class Readers : uint8_t { kOwner, kAll };

absl::Status Save(const std::string& path, std::string_view pem, Readers readers) {
  using enum std::filesystem::perms;
  const std::string draft = path + ".new";
  ABSL_ASSIGN_OR_RETURN(auto file, bulk::File::Open(draft, O_WRONLY | O_CREAT | O_TRUNC));
  std::error_code ignored;
  std::filesystem::permissions(
      draft,
      owner_read | owner_write | (readers == Readers::kAll ? group_read | others_read : none),
      ignored);
  ABSL_RETURN_IF_ERROR(file.Write(pem));
  return file.Publish(path);
}

absl::StatusOr<tls::Credentials> LoadPair(const std::string& cert, const std::string& key) {
  tls::Credentials pair;
  ABSL_ASSIGN_OR_RETURN(pair.cert, ReadText(cert, kMiB));
  ABSL_ASSIGN_OR_RETURN(pair.key, ReadText(key, kMiB));
  return pair;
}

// The folder of an authority, which this process alone may change meanwhile.
struct CertFolder {
  // Makes the authority, unless there is one.
  static absl::StatusOr<CertFolder> Open(const std::string& path, Millis lifetime) {
    ABSL_RETURN_IF_ERROR(MakeFolder(path));
    ABSL_ASSIGN_OR_RETURN(auto lock, bulk::File::Open(path, O_RDONLY));
    for (client::Patience patience(std::chrono::seconds(30)); !lock.TryLock();) {
      if (patience.Pause()) continue;
      return absl::AbortedError(absl::StrCat("another process is using ", path, "; try again"));
    }
    const std::string cert = path + "/ca.crt";
    const std::string key = path + "/ca.key";
    const bool is_new = !Exists(cert) && !Exists(key);
    if (is_new) {
      ABSL_ASSIGN_OR_RETURN(const auto made, tls::Authority::Create(WallNow(), lifetime));
      ABSL_RETURN_IF_ERROR(Save(key, made.key, Readers::kOwner));
      ABSL_RETURN_IF_ERROR(Save(cert, made.cert, Readers::kAll));
    }
    const auto own = LoadPair(cert, key);
    const auto authority = own.ok() ? tls::Authority::Load(*own) : own.status();
    if (authority.ok()) return CertFolder{std::move(lock), *authority, own->cert, is_new};
    const std::string_view fault = authority.status().message();
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot sign with ", cert, " and ", key, ": ", fault.substr(0, fault.find(';')),
        "; put both back, or start a new authority in another --dir"));
  }

  bulk::File lock;
  tls::Authority authority;
  std::string cert;
  bool is_new;
};

absl::Status Tell(const CertFlags& flags, const std::string& dir, const std::string& cert,
                  bool changed, std::string_view use) {
  ABSL_ASSIGN_OR_RETURN(const Time end, tls::EndOf(cert));
  if (flags.json) return PrintJson({{"dir", dir}, {"changed", changed}, {"ends", FormatTime(end)}});
  return PrintLine(absl::StrCat(changed ? "Made " : "Kept ", dir, ", which is good until ",
                                FormatTime(end).substr(0, 10), ". ", use));
}

absl::Status Certify(const CertFlags& flags, const tls::Subject& subject, std::string_view use) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_.:@").contains(c);
  };
  if (subject.name.empty() || subject.name.starts_with('.') ||
      !std::ranges::all_of(subject.name, allowed)) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(subject.name, {}),
                     "' cannot name a folder or a host; use letters, digits, dots, - and _"));
  }
  ABSL_ASSIGN_OR_RETURN(const auto folder, CertFolder::Open(flags.dir, kAuthorityLifetime));
  const std::string dir = absl::StrCat(flags.dir, "/", subject.name);
  const tls::Files files = tls::Files::In(dir);
  auto pair = LoadPair(files.cert, files.key);
  if (pair.ok() && !flags.renew && tls::Names(pair->cert, "localhost") == subject.hosts.empty()) {
    return absl::AlreadyExistsError(
        absl::StrCat(dir, " has a ", subject.hosts.empty() ? "node's" : "client's",
                     " certificate; choose another name, or add --renew to replace it"));
  }
  const Time soon = WallNow() + std::min<Millis>(kRenewWithin, flags.valid_for / 3);
  const bool keeps = !flags.renew && pair.ok() && folder.authority.HasIssued(*pair, subject, soon);
  if (!keeps) {
    ABSL_ASSIGN_OR_RETURN(pair, folder.authority.Issue(subject, WallNow(), flags.valid_for));
    ABSL_RETURN_IF_ERROR(MakeFolder(dir));
    ABSL_RETURN_IF_ERROR(Save(files.key, pair->key, Readers::kOwner));
    ABSL_RETURN_IF_ERROR(Save(files.cert, pair->cert, Readers::kAll));
  }
  const bool trusts = ReadText(files.ca, kMiB).value_or("") == folder.cert;
  if (!trusts) ABSL_RETURN_IF_ERROR(Save(files.ca, folder.cert, Readers::kAll));
  return Tell(flags, dir, pair->cert, !keeps || !trusts, absl::StrCat(use, " --tls-dir ", dir));
}

absl::Status CertifyNode(const CertFlags& flags) {
  tls::Subject subject{flags.name};
  for (const std::string& list : flags.hosts) {
    for (const std::string_view host : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
      subject.hosts.push_back(CertifiedHost(host));
    }
  }
  for (const std::string& host : subject.hosts) {
    if (host != "0.0.0.0" && host != "::") continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "nobody dials ", host, "; give the names and addresses that others reach it by"));
  }
  if (subject.hosts.empty()) {
    return absl::InvalidArgumentError("no host was given; give the node's name or IP address");
  }
  if (subject.name.empty()) subject.name = absl::StripPrefix(subject.hosts.front(), "*.");
  // For the tools and probes on its own host.
  subject.hosts.insert(subject.hosts.end(), {"localhost", "127.0.0.1", "::1"});
  return Certify(flags, subject, "Copy it to the node, and serve with");
}

absl::Status CertifyClient(const CertFlags& flags) {
  return Certify(flags, {flags.name}, "The tools take it with");
}

absl::Status MakeAuthority(const CertFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto folder, CertFolder::Open(flags.dir, flags.valid_for));
  return Tell(flags, flags.dir, folder.cert, folder.is_new, "Keep its ca.key off the nodes");
}

absl::StatusOr<Millis> ParseLifetime(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const Millis lifetime, ParseDuration(text));
  if (lifetime >= std::chrono::seconds(1) && lifetime <= std::chrono::years(100)) return lifetime;
  return absl::InvalidArgumentError("it is out of range; give 1s to 36500d");
}

void AddCertFlags(const Command<CertFlags>& command) {
  const auto [app, flags] = command;
  app.add_option("--dir", flags.dir,
                 "Has the authority, which is made if need be, and a folder for "
                 "each certificate")
      ->type_name("DIR");
  AddParsed(app, "--valid-for", flags.valid_for, ParseLifetime, "Of a new certificate")
      ->type_name("DURATION")
      ->default_str(FormatDuration(flags.valid_for));
  app.add_flag("--json", flags.json, "Print JSON");
}

}  // namespace

void AddCertCommands(CLI::App& parent, Action& chosen) {
  CLI::App& app =
      *parent.add_subcommand("cert", "Make certificates for TLS")->require_subcommand(1);
  const auto ca = AddCommand(app, chosen, "ca", "Make the authority alone", MakeAuthority);
  ca.flags.valid_for = kAuthorityLifetime;
  AddCertFlags(ca);

  const auto node = AddCommand(app, chosen, "node", "Make or renew one node's", CertifyNode);
  node.app.add_option("host", node.flags.hosts, "Each name and IP address that it is reached by")
      ->required()
      ->default_str("");
  node.app.add_option("--name", node.flags.name, "Of its folder; by default, the first host")
      ->type_name("NAME");

  const auto client = AddCommand(app, chosen, "client", "Make or renew a client's", CertifyClient);
  client.app.add_option("name", client.flags.name = "client", "Of the client, and its folder");
  for (const auto& command : {node, client}) {
    command.app.add_flag("--renew", command.flags.renew,
                         "Even if the one that is there has over 30 days left");
    AddCertFlags(command);
  }
}

}  // namespace ebbkv::cli

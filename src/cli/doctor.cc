#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/units.h"
#include "cli/certified_host.h"
#include "cli/commands.h"
#include "cli/input_files.h"
#include "cli/output.h"
#include "cli/serve_checks.h"
#include "doctor/findings.h"
#include "storage/data_dir.h"
#include "tls/authority.h"

namespace ebbkv::cli {
namespace {

using doctor::Finding;
using doctor::Level;

doctor::Needs NeedsOf(const ServeFlags& flags) {
  doctor::Needs needs{flags.data,
                      flags.store.memory_bytes,
                      flags.redis.max_connections,
                      {{"--redis-addr", flags.redis.address, flags.any_port},
                       {"--http-addr", flags.http_address, flags.any_port}},
                      flags.store.accept_clock};
  if (flags.grpc_address) {
    needs.ports.push_back(
        {"--grpc-addr", *flags.grpc_address, flags.any_port || !flags.grpc_address_given});
  }
  return needs;
}

// Where the other nodes will call it, if the flags say.
std::string AdvertisedHost(const ServeFlags& flags) {
  if (flags.advertise_address.empty()) {
    return flags.grpc_address && !flags.grpc_address->IsWildcard() ? flags.grpc_address->ip : "";
  }
  return CertifiedHost(flags.advertise_address);
}

Finding JudgeCertificate(const ServeFlags& flags, Time now) {
  constexpr std::chrono::days kSoon{30};
  const std::string cert = ReadText(flags.tls.cert, kMiB).value_or("");
  const Time end = tls::EndOf(cert).value_or(Time());
  const std::string host = AdvertisedHost(flags);
  const std::string remedy =
      absl::StrCat("make a new one with `ebbkv cert node ", host.empty() ? "HOST" : host, "`");
  const std::string ends = absl::StrCat(" on ", FormatTime(end).substr(0, 10));
  if (end < now) return {"security", Level::kFailure, "the certificate ended" + ends, remedy};
  if (!flags.tls.ca.empty() && !tls::IsTrustedBy(cert, flags.tls.ca)) {
    return {"security", flags.cluster.join.empty() ? Level::kWarning : Level::kFailure,
            absl::StrCat("the certificate is not from an authority in ", flags.tls.ca,
                         ", so nodes with that file would refuse it"),
            remedy};
  }
  if (!host.empty() && !tls::Names(cert, host)) {
    return {"security", flags.cluster.join.empty() ? Level::kWarning : Level::kFailure,
            absl::StrCat("the certificate does not name ", host, ", which other nodes would dial"),
            remedy};
  }
  if (end < now + kSoon) {
    return {"security", Level::kWarning, "the certificate ends" + ends, remedy};
  }
  return {"security", Level::kOk, "TLS is on, and the certificate ends" + ends};
}

Finding JudgeSecurity(const ServeFlags& flags, const absl::Status& secured, Time now) {
  if (!secured.ok()) return Finding::Of("security", Level::kFailure, secured);
  const bool exposed = std::ranges::any_of(
      NeedsOf(flags).ports, [](const doctor::Port& port) { return !port.address.IsLoopback(); });
  if (exposed && (flags.tls.cert.empty() || flags.redis.password.empty())) {
    return {"security", Level::kWarning,
            "it listens beyond loopback without both TLS and a password",
            "give --password-file, and --tls-dir a folder from `ebbkv cert node`"};
  }
  if (!flags.tls.cert.empty()) return JudgeCertificate(flags, now);
  return {"security", Level::kOk, "it listens on loopback only"};
}

Finding JudgeSettings(const ServeFlags& flags) {
  std::error_code ignored;
  const bool is_member = std::filesystem::exists(storage::DataDir::RaftPath(flags.data), ignored);
  const bool joins = !flags.cluster.join.empty();
  absl::Status status = CheckSettings(flags);
  if (joins || is_member) status.Update(CheckFitForCluster(flags));
  if (!status.ok()) return Finding::Of("settings", Level::kFailure, status);
  if (joins && !is_member && AdvertisedHost(flags).empty()) {
    return {"settings", Level::kFailure,
            "--grpc-addr does not say where the other nodes reach this one",
            "add --advertise-addr"};
  }
  if (joins && !is_member && storage::DataDir::CheckFormat(flags.data).ok()) {
    return {"settings", Level::kWarning,
            absl::StrCat(flags.data, " has been used alone, so it can join only if it has no keys"),
            "give --data an empty directory, or leave --join out and let the others join this one"};
  }
  return {"settings", Level::kOk, "they go together"};
}

absl::Status PrintFindings(const std::vector<Finding>& findings, bool as_json) {
  Json json = Json::array();
  std::string text;
  for (const auto& [check, level, message, remedy] : findings) {
    const char* name = std::array{"ok", "warning", "failure"}[std::to_underlying(level)];
    json.push_back({{"check", check}, {"level", name}, {"message", message}, {"remedy", remedy}});
    absl::StrAppendFormat(&text, "%-9s%-10s%s\n", name, check, message);
    if (!remedy.empty()) absl::StrAppendFormat(&text, "%-19sRemedy: %s\n", "", remedy);
  }
  return as_json ? PrintJson(json) : Print(text);
}

}  // namespace

absl::Status RunDoctor(ServeFlags flags, bool json) {
  flags.store.log = [](LogLevel, std::string_view) {};
  const absl::Status secured = Secure(flags);
  IgnoreJoinOfItself(flags);
  const doctor::Needs needs = NeedsOf(flags);
  const doctor::Survey survey = doctor::TakeSurvey(needs);
  std::vector<Finding> findings = doctor::Judge(needs, survey);
  findings.push_back(JudgeSecurity(flags, secured, survey.wall));
  findings.push_back(JudgeSettings(flags));
  ABSL_RETURN_IF_ERROR(PrintFindings(findings, json));
  const auto failures = std::ranges::count(findings, Level::kFailure, &Finding::level);
  if (failures == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      failures, failures == 1 ? " check has" : " checks have", " failed; see the remedies"));
}

}  // namespace ebbkv::cli

#include "doctor/findings.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/time_keeper.h"
#include "base/units.h"
#include "ebbkv/options.h"

namespace ebbkv::doctor {
namespace {

using absl::StrCat;
using enum Level;

constexpr Millis kSlowSync{10};
// A leader that is silent for twice this is replaced.
constexpr Millis kStallingSync{250};
constexpr int64_t kLeastFreeBytes = 256 * kMiB;
constexpr int64_t kAmpleFreeBytes = 2 * kGiB;
constexpr int64_t kLeastOpenFiles = 1024;
// For the program itself, and for clients' requests and replies.
constexpr int64_t kMemoryOnTop = 256 * kMiB;

Finding JudgeDirectory(const Needs& needs, const Survey& survey) {
  if (!survey.directory.ok()) return Finding::Of("data", kFailure, survey.directory);
  if (!survey.syncs.ok()) {
    return {"data", kFailure, std::string(survey.syncs.status().message()),
            "run this as the node's user, give that user the directory, or choose another --data"};
  }
  constexpr const char* kMove = "put --data on a local disk";
  if (survey.medium == Medium::kMemory) {
    return {"data", kWarning, StrCat(needs.data, " is in memory, so a reboot loses it"), kMove};
  }
  if (survey.medium == Medium::kNetwork) {
    return {"data", kWarning,
            StrCat(needs.data, " is on a network file system, whose syncs and locks may not hold"),
            kMove};
  }
  return {"data", kOk, StrCat(needs.data, survey.node_runs ? " is being served" : " is usable")};
}

Finding JudgeSyncs(const Survey& survey) {
  if (!survey.syncs.ok()) {
    return {"fsync", kWarning, "not measured", "mend the data directory, and run this again"};
  }
  using Fractional = std::chrono::duration<double, std::milli>;
  const auto [median, worst] = *survey.syncs;
  const std::string measured = absl::StrFormat(
      "median %.2f ms, worst %.2f ms", Fractional(median).count(), Fractional(worst).count());
  constexpr const char* kRemedy = "use an SSD that nothing else keeps busy";
  if (median > kStallingSync) {
    return {"fsync", kFailure, measured + ", so a cluster would keep losing its leaders", kRemedy};
  }
  if (median > kSlowSync || worst > kStallingSync) {
    return {"fsync", kWarning, measured + ", and each write waits for one", kRemedy};
  }
  return {"fsync", kOk, measured};
}

Finding JudgeDisk(const Survey& survey) {
  const std::string measured = StrCat(FormatBytes(survey.free_bytes), " of ",
                                      FormatBytes(survey.capacity_bytes), " is free");
  constexpr const char* kRemedy = "free some of it, or put --data on a larger disk";
  if (survey.free_bytes < kLeastFreeBytes) {
    return {"disk", kFailure, measured + ", so writes would soon be refused", kRemedy};
  }
  if (survey.free_bytes < std::max(kAmpleFreeBytes, survey.capacity_bytes / 10)) {
    return {"disk", kWarning, measured + ", which leaves little room for compaction", kRemedy};
  }
  return {"disk", kOk, measured};
}

Finding JudgeFiles(const Needs& needs, const Survey& survey) {
  // A node keeps a quarter of them from its clients.
  const int64_t wanted = std::max(kLeastOpenFiles, (needs.connections + 2) / 3 * 4);
  const std::string measured = StrCat("up to ", survey.open_files, " may be open");
  if (survey.open_files >= wanted) return {"files", kOk, measured};
  return {"files", survey.open_files < kLeastOpenFiles ? kFailure : kWarning,
          StrCat(measured, ", too few for the tables and ", needs.connections, " connections"),
          StrCat("raise the hard limit to ", wanted,
                 " or more, with LimitNOFILE= under systemd or else ulimit -Hn")};
}

Finding JudgeMemory(const Needs& needs, const Survey& survey) {
  const std::string measured = StrCat("--memory is ", FormatBytes(needs.memory_bytes), " of ",
                                      FormatBytes(survey.memory_bytes));
  const std::string remedy =
      StrCat("lower --memory to ", FormatBytes(survey.memory_bytes / 2), ", or add memory");
  if (needs.memory_bytes >= survey.memory_bytes) {
    return {"memory", kFailure, measured + ", so the node would be killed as its cache fills",
            remedy};
  }
  if (needs.memory_bytes / 10 * 13 + kMemoryOnTop > survey.memory_bytes) {
    return {"memory", kWarning, measured + ", which leaves little for clients' requests", remedy};
  }
  return {"memory", kOk, measured};
}

Finding JudgeClock(const Needs& needs, const Survey& survey) {
  const std::string shows = StrCat("it shows ", FormatTime(survey.wall));
  const Time used = survey.last_written.value_or(survey.wall);
  if (survey.wall - used > TimeKeeper::kMaxDowntime && !needs.accepts_clock) {
    return {"clock", kFailure,
            StrCat(shows, ", over 180 days after the data was last written, at ", FormatTime(used)),
            "correct the clock or, if it is right, add --accept-clock"};
  }
  constexpr const char* kRemedy = "run chrony or systemd-timesyncd, and let it reach its servers";
  if (used - survey.wall > std::chrono::minutes(1)) {
    return {"clock", kWarning,
            StrCat(shows, ", before the data was last written, at ", FormatTime(used)), kRemedy};
  }
  if (!survey.clock_is_synchronised) {
    return {"clock", kWarning, shows + ", but nothing keeps it right, and deadlines go by it",
            kRemedy};
  }
  return {"clock", kOk, shows + ", and is synchronised"};
}

Finding JudgePort(const Port& port, const absl::Status& bound, bool node_runs) {
  const std::string named = StrCat(port.flag, " ", port.address.ToString());
  if (bound.ok()) return {"ports", kOk, named + " is free"};
  const bool taken = absl::IsAlreadyExists(bound);
  if (taken && node_runs) return {"ports", kOk, named + " is taken, as the node is running"};
  Finding finding = Finding::Of("ports", taken && port.may_move ? kWarning : kFailure, bound);
  finding.message = StrCat(port.flag, ": ", finding.message);
  return finding;
}

}  // namespace

Finding Finding::Of(std::string check, Level level, const absl::Status& fault) {
  std::pair<std::string, std::string> parts =
      absl::StrSplit(fault.message(), absl::MaxSplits("; ", 1));
  return {std::move(check), level, std::move(parts.first), std::move(parts.second)};
}

std::vector<Finding> Judge(const Needs& needs, const Survey& survey) {
  std::vector<Finding> findings = {
      JudgeDirectory(needs, survey), JudgeSyncs(survey),         JudgeDisk(survey),
      JudgeFiles(needs, survey),     JudgeMemory(needs, survey), JudgeClock(needs, survey)};
  for (size_t i = 0; i < needs.ports.size(); ++i) {
    findings.push_back(JudgePort(needs.ports[i], survey.ports[i], survey.node_runs));
  }
  return findings;
}

}  // namespace ebbkv::doctor

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "admin/api.h"
#include "admin/jobs.h"
#include "admin/json.h"

namespace ebbkv::admin {

std::string JobsToJson(const v1::JobList& list) {
  Json jobs = Json::array();
  for (const v1::Job& job : list.jobs()) {
    jobs.push_back({{"id", job.id()},
                    {"kind", job.kind()},
                    {"subject", job.subject()},
                    {"state", absl::AsciiStrToLower(v1::Job::State_Name(job.state()))},
                    {"error", job.error()},
                    {"phase", job.phase()},
                    {"done_bytes", job.done_bytes()},
                    {"total_bytes", job.total_bytes()},
                    {"bytes_per_second", job.bytes_per_second()},
                    {"keys", job.keys()},
                    {"began_ms", job.began_ms()},
                    {"updated_ms", job.updated_ms()}});
  }
  return Dump({{"jobs", std::move(jobs)}});
}

Answer ListJobs(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const v1::JobList list, ReadJobs(call.reporter.node().keys()));
  return JobsToJson(list);
}

}  // namespace ebbkv::admin

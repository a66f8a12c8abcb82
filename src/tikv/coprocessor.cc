#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/glob.h"
#include "base/units.h"
#include "query/answer.h"
#include "query/evaluation.h"
#include "tikv/operation.h"

// RawCoprocessor: runs a built-in function over ranges for a bounded time.
namespace ebbkv::tikv {
namespace {

// Each is over within 16,384 records or 10 ms, expired ones included.
constexpr int kMaxSteps = 16;
constexpr int64_t kMaxQueryBytes = 64 * kKiB;

class FunctionCall final : public Reading {
 public:
  FunctionCall(std::vector<KeyRange> ranges, std::unique_ptr<query::Evaluation> evaluation,
               kvrpcpb::RawCoprocessorResponse& response)
      : Reading(std::move(ranges)), evaluation_(std::move(evaluation)), response_(response) {}

  bool Visit(const Item& item) override {
    evaluation_->Add(item);
    return !evaluation_->full();
  }

 private:
  bool WantsAnotherStep() override { return !evaluation_->full() && ++steps_ <= kMaxSteps; }

  void Complete() override {
    v1::Answer& answer = evaluation_->answer();
    if (!remaining().empty()) answer.set_resume(kv::Keyspace::ClientKey(remaining()[0].begin));
    response_.set_data(query::ToJson(answer));
  }

  std::unique_ptr<query::Evaluation> evaluation_;
  kvrpcpb::RawCoprocessorResponse& response_;
  int steps_ = 0;
};

// The keys of `ranges` that are `within`, in order and each once, so that one key can say where to
// resume.
std::vector<KeyRange> Normalize(std::vector<KeyRange> ranges, KeyRange within) {
  std::ranges::sort(ranges, {}, &KeyRange::begin);
  for (KeyRange& range : ranges) {
    range = range.Intersect(within);
    if (!range.empty()) within.begin = range.end;
  }
  return ranges;
}

}  // namespace

Planned Plan(Scope& scope, kvrpcpb::RawCoprocessorRequest& request,
             kvrpcpb::RawCoprocessorResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const query::Function function, query::FunctionNamed(request.copr_name()));
  ABSL_RETURN_IF_ERROR(query::CheckVersion(request.copr_version_req()));
  if (std::ssize(request.data()) > kMaxQueryBytes) {
    return absl::InvalidArgumentError(absl::StrCat("the query is over the limit of ",
                                                   FormatBytes(kMaxQueryBytes), "; shorten it"));
  }
  v1::Query query;
  ABSL_RETURN_IF_ERROR(query::FromJson(request.data(), query));
  ABSL_ASSIGN_OR_RETURN(auto ranges, ClippedRanges(scope, request.ranges()));

  KeyRange wanted = scope.keyspace().Range(GlobPrefix(query.match()));
  wanted.begin = std::max(wanted.begin, scope.keyspace().StoredKey(query.resume()));
  ABSL_ASSIGN_OR_RETURN(auto evaluation, query::Evaluation::Start(function, std::move(query)));
  return Operation{.reading = std::make_unique<FunctionCall>(Normalize(std::move(ranges), wanted),
                                                             std::move(evaluation), response)};
}

}  // namespace ebbkv::tikv

#include "query/evaluation.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/glob.h"
#include "ebbkv/options.h"
#include "query/answer.h"

namespace ebbkv::query {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::minutes;

constexpr size_t kMaxPatternBytes = 1024;
constexpr int kMaxConditions = 32;
constexpr int kMaxBounds = 256;
// Well under the 4 MiB that Rust's client decodes, even as JSON.
constexpr int64_t kFullRowBytes = kMiB;
constexpr int64_t kRowOverheadBytes = 48;

constexpr auto kDefaultBounds = std::to_array<Millis>(
    {minutes(1), minutes(10), hours(1), hours(6), days(1), days(7), days(30)});

absl::Status Require(bool holds, const auto&... message) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(absl::StrCat(message...));
}

absl::Status Check(Function function, const v1::Query& query) {
  const std::string_view name = NameOf(function);
  const auto& bounds = query.bounds_ms();
  for (const absl::Status& status : {
           Require(query.match().size() <= kMaxPatternBytes, "the pattern is over the limit of ",
                   kMaxPatternBytes, " bytes; shorten it"),
           Require(query.where_size() <= kMaxConditions, "there are over ", kMaxConditions,
                   " conditions; give fewer"),
           Require(!query.has_max_ttl_ms() || query.min_ttl_ms() <= query.max_ttl_ms(),
                   "the least TTL is above the greatest, so nothing could match; swap them"),
           Require(!TakesField(function) || !query.field().empty(), name,
                   " needs a field; name one, such as user.age"),
           Require(TakesField(function) || query.field().empty(), name,
                   " takes no field; to test one, give a condition"),
           Require(function == Function::kExpiry || bounds.empty(), name,
                   " has no buckets; leave them out, or use expiry"),
           Require(bounds.size() <= kMaxBounds &&
                       std::ranges::adjacent_find(bounds, std::greater_equal()) == bounds.end(),
                   "the buckets' bounds must ascend; give up to ", kMaxBounds, ", shortest first"),
           Require(function == Function::kFilter || (!query.has_limit() && !query.keys_only()),
                   name, " returns no rows to limit or trim; leave that out, or use filter"),
           Require(!query.has_limit() || query.limit() > 0,
                   "the limit must be positive; leave it out for all rows"),
       }) {
    ABSL_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Evaluation>> Evaluation::Start(Function function, v1::Query query) {
  ABSL_RETURN_IF_ERROR(Check(function, query));
  std::unique_ptr<Evaluation> evaluation(new Evaluation(function, std::move(query)));
  for (const std::string& text : evaluation->query_.where()) {
    ABSL_ASSIGN_OR_RETURN(evaluation->conditions_.emplace_back(), Condition::Parse(text));
  }
  return evaluation;
}

Evaluation::Evaluation(Function function, v1::Query query)
    : function_(function), query_(std::move(query)), field_pointer_(PointerTo(query_.field())) {
  if (function != Function::kExpiry) return;
  if (query_.bounds_ms().empty()) {
    for (const Millis bound : kDefaultBounds) query_.add_bounds_ms(bound.count());
  }
  for (const int64_t bound : query_.bounds_ms()) answer_.add_buckets()->set_up_to_ms(bound);
  answer_.add_buckets();
  answer_.mutable_permanent();
}

void Evaluation::Add(const kv::Traversal::Item& item) {
  // Thousands of evaluations may be waiting for their next step.
  const absl::Cleanup unload = [this] { document_.Unload(); };
  if (!Selects(item)) return;
  if (TakesField(function_) && !AddNumber()) {
    answer_.set_skipped(answer_.skipped() + 1);
    return;
  }
  answer_.set_count(answer_.count() + 1);
  if (function_ == Function::kBytes) {
    answer_.set_key_bytes(answer_.key_bytes() + std::ssize(item.key));
    answer_.set_value_bytes(answer_.value_bytes() + std::ssize(item.value));
  } else if (function_ == Function::kExpiry) {
    v1::Answer::Bucket& bucket = BucketFor(item.ttl);
    bucket.set_keys(bucket.keys() + 1);
    bucket.set_bytes(bucket.bytes() + std::ssize(item.key) + std::ssize(item.value));
  } else if (function_ == Function::kFilter) {
    AddRow(item);
  }
}

bool Evaluation::full() const {
  return row_bytes_ >= kFullRowBytes || (query_.has_limit() && answer_.count() >= query_.limit());
}

bool Evaluation::Selects(const kv::Traversal::Item& item) {
  if (item.ttl && item.ttl->count() < query_.min_ttl_ms()) return false;
  if (query_.has_max_ttl_ms() && (!item.ttl || item.ttl->count() > query_.max_ttl_ms())) {
    return false;
  }
  if (query_.has_match() && !GlobMatches(query_.match(), item.key)) return false;
  if (TakesField(function_) || !conditions_.empty()) document_.Load(item.value);
  return std::ranges::all_of(conditions_,
                             [&](const Condition& c) { return c.HoldsFor(document_); });
}

v1::Answer::Bucket& Evaluation::BucketFor(std::optional<Millis> ttl) {
  if (!ttl) return *answer_.mutable_permanent();
  const auto& bounds = query_.bounds_ms();
  const auto index = std::ranges::lower_bound(bounds, ttl->count()) - bounds.begin();
  return *answer_.mutable_buckets(static_cast<int>(index));
}

void Evaluation::AddRow(const kv::Traversal::Item& item) {
  v1::Answer::Row& row = *answer_.add_rows();
  row.set_key(item.key);
  if (!query_.keys_only()) row.set_value(item.value);
  if (item.ttl) row.set_ttl_ms(item.ttl->count());
  row_bytes_ += kRowOverheadBytes + std::ssize(row.key()) + std::ssize(row.value());
}

bool Evaluation::AddNumber() {
  const std::optional<JsonValue> field = document_.At(field_pointer_);
  const Number* number = field ? std::get_if<Number>(&*field) : nullptr;
  if (number != nullptr) Accumulate(function_, *number, answer_);
  return number != nullptr;
}

}  // namespace ebbkv::query

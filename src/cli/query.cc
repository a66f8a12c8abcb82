#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/session.h"
#include "query/answer.h"

// `query`.
namespace ebbkv::cli {
namespace {

using query::Function;
using Bucket = v1::Answer::Bucket;

v1::Query QueryOf(const QueryFlags& flags) {
  v1::Query query;
  query.set_field(flags.field);
  if (flags.match) query.set_match(*flags.match);
  if (flags.min_ttl) query.set_min_ttl_ms(flags.min_ttl->count());
  if (flags.max_ttl) query.set_max_ttl_ms(flags.max_ttl->count());
  query.mutable_where()->Assign(flags.where.begin(), flags.where.end());
  for (const Millis bound : flags.buckets) query.add_bounds_ms(bound.count());
  if (flags.limit) query.set_limit(*flags.limit);
  query.set_keys_only(flags.keys_only);
  return query;
}

absl::Status PrintRow(const v1::Answer::Row& row, const QueryFlags& flags) {
  const auto ttl = row.has_ttl_ms() ? std::optional(Millis(row.ttl_ms())) : std::nullopt;
  if (!flags.json) {
    return PrintLine(absl::StrCat(RowText(row.key(), row.value(), flags), "\t", TtlText(ttl)));
  }
  Json json = RowJson(row.key(), row.value(), flags);
  json["ttl_ms"] = TtlJson(ttl);
  return PrintJson(json);
}

absl::Status PrintBytes(const v1::Answer& answer, bool json) {
  if (json) {
    return PrintJson({{"count", answer.count()},
                      {"key_bytes", answer.key_bytes()},
                      {"value_bytes", answer.value_bytes()}});
  }
  return PrintLine(absl::StrCat(FormatBytes(answer.key_bytes() + answer.value_bytes()), " in ",
                                answer.count(), " keys (keys ", FormatBytes(answer.key_bytes()),
                                ", values ", FormatBytes(answer.value_bytes()), ")"));
}

Json ExpiryJson(const v1::Answer& answer) {
  Json buckets = Json::array();
  for (const Bucket& bucket : answer.buckets()) {
    buckets.push_back({{"up_to_ms", bucket.has_up_to_ms() ? Json(bucket.up_to_ms()) : Json()},
                       {"keys", bucket.keys()},
                       {"bytes", bucket.bytes()}});
  }
  const Bucket& permanent = answer.permanent();
  return {{"count", answer.count()},
          {"buckets", buckets},
          {"permanent", {{"keys", permanent.keys()}, {"bytes", permanent.bytes()}}}};
}

std::string ExpiryTable(const v1::Answer& answer) {
  std::string table = absl::StrFormat("%-14s%12s%12s", "EXPIRES", "KEYS", "BYTES");
  const auto add = [&](std::string_view label, const Bucket& bucket) {
    absl::StrAppendFormat(&table, "\n%-14s%12d%12s", label, bucket.keys(),
                          FormatBytes(bucket.bytes()));
  };
  for (const Bucket& bucket : answer.buckets()) {
    add(bucket.has_up_to_ms() ? "up to " + FormatDuration(Millis(bucket.up_to_ms())) : "later",
        bucket);
  }
  add("never", answer.permanent());
  return table;
}

absl::Status PrintNumber(const v1::Answer& answer, const QueryFlags& flags) {
  if (!std::isfinite(answer.real())) {
    return absl::OutOfRangeError("the sum is too large for a double; add up a narrower range");
  }
  Json value = flags.function == Function::kSum ? Json(0) : Json();
  if (const auto number = query::NumberIn(answer)) std::visit([&](auto n) { value = n; }, *number);
  if (!flags.json && answer.skipped() > 0) {
    absl::FPrintF(stderr, "note: %d of %d keys have no number in %s\n", answer.skipped(),
                  answer.skipped() + answer.count(), flags.field);
  }
  if (!flags.json) return PrintJson(value);
  return PrintJson({{"value", value}, {"count", answer.count()}, {"skipped", answer.skipped()}});
}

}  // namespace

absl::Status Query(const QueryFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const client::Span span, SpanOf(flags));
  ABSL_ASSIGN_OR_RETURN(const Session session, Session::Open(flags));
  const auto print_row = [&](const v1::Answer::Row& row) { return PrintRow(row, flags); };
  ABSL_ASSIGN_OR_RETURN(const v1::Answer answer,
                        session.keys.Query(flags.function, QueryOf(flags), span, print_row));
  switch (flags.function) {
    case Function::kCount:
      return PrintJson(flags.json ? Json{{"count", answer.count()}} : Json(answer.count()));
    case Function::kBytes:
      return PrintBytes(answer, flags.json);
    case Function::kExpiry:
      return flags.json ? PrintJson(ExpiryJson(answer)) : PrintLine(ExpiryTable(answer));
    case Function::kFilter:
      return absl::OkStatus();
    case Function::kSum:
    case Function::kMin:
    case Function::kMax:
      return PrintNumber(answer, flags);
  }
  std::unreachable();
}

}  // namespace ebbkv::cli

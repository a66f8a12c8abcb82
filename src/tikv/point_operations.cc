#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "kv/region.h"
#include "tikv/errors.h"
#include "tikv/operation.h"

// The requests that become commands: reads of single keys, and all writes.
namespace ebbkv::tikv {
namespace {

using kvrpcpb::KvPair;
using std::chrono::seconds;

// Rust's client sends all the keys of a batch in one request.
constexpr int kMaxKeys = 256 * 1024;
// TiKV's limit is 8 MiB for all of a write. Ours leaves room for the key of the largest value.
constexpr int64_t kMaxWriteBytes = kMaxValueBytes + kMaxKeyBytes;

// As in TiKV, a TTL too long to hold is not an error. This is over 100 million years.
template <typename Unit>
Millis Ttl(uint64_t count) {
  constexpr uint64_t kLongest = Millis::max() / 2 / Unit(1);
  return Unit(std::min(count, kLongest));
}

bool IsTooLarge(const kv::Key& key) {
  return std::ssize(kv::Keyspace::ClientKey(key.stored)) > kMaxKeyBytes;
}

// Gathers the commands of one write, within TiKV's limits.
class Write {
 public:
  explicit Write(Scope& scope) : scope_(scope) {}

  // Checks and counts a key that is to be written, with its value if it has one.
  absl::StatusOr<kv::Key> Key(std::string_view key, std::string_view value = "") {
    ABSL_ASSIGN_OR_RETURN(kv::Key ours, scope_.Key(key));
    ABSL_RETURN_IF_ERROR(CheckKeySize(ours));
    bytes_ += std::ssize(key) - std::ssize(scope_.prefix()) + std::ssize(value);
    if (std::ssize(value) > kMaxValueBytes || bytes_ > kMaxWriteBytes) {
      return EntryTooLarge(bytes_, scope_.route());
    }
    return ours;
  }

  absl::Status Put(std::string_view key, std::string& value, Millis ttl) {
    ABSL_ASSIGN_OR_RETURN(kv::Key ours, Key(key, value));
    Add(kv::Put{std::move(ours), std::move(value), scope_.ExpiryAfter(ttl)});
    return absl::OkStatus();
  }

  absl::Status Delete(std::string_view key) {
    ABSL_ASSIGN_OR_RETURN(kv::Key ours, Key(key));
    Add(kv::Erase{std::move(ours)});
    return absl::OkStatus();
  }

  void Add(kv::Command command) { operation_.request.commands.push_back(std::move(command)); }

  Operation Finish(absl::AnyInvocable<void(kv::Request&)> respond = nullptr) {
    operation_.request.guards = scope_.WriteGuards();
    operation_.respond = std::move(respond);
    return std::move(operation_);
  }

 private:
  Scope& scope_;
  Operation operation_{.writes = true};
  int64_t bytes_ = 0;
};

// As in TiKV, a key that is too large to write is simply not found.
template <typename Response>
Planned ReadOne(Scope& scope, std::string_view key, bool with_value, Response& response,
                auto fill) {
  ABSL_ASSIGN_OR_RETURN(kv::Key ours, scope.Key(key));
  Operation operation;
  if (!IsTooLarge(ours)) {
    operation.request.commands.emplace_back(kv::Get{std::move(ours), with_value});
  }
  operation.respond = [&response, fill](kv::Request& answered) {
    if (!answered.results.empty() && answered.results[0].found) {
      fill(answered.results[0], answered.now);
    } else {
      response.set_not_found(true);
    }
  };
  return operation;
}

}  // namespace

absl::Status CheckKeySize(const kv::Key& key) {
  if (!IsTooLarge(key)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("KeyTooLarge: a key of ", key.stored.size() - 1,
                                                 " bytes is over the limit of ", kMaxKeyBytes,
                                                 "; use a shorter key"));
}

absl::Status CheckCount(int count, int limit, std::string_view what) {
  if (count <= limit) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("a request with ", count, " ", what,
                                                 " is over the limit of ", limit, "; split it up"));
}

Planned Plan(Scope& scope, kvrpcpb::RawGetRequest& request, kvrpcpb::RawGetResponse& response) {
  return ReadOne(scope, request.key(), /*with_value=*/true, response,
                 [&](kv::Result& result, Time) { response.set_value(std::move(result.value)); });
}

Planned Plan(Scope& scope, kvrpcpb::RawGetKeyTTLRequest& request,
             kvrpcpb::RawGetKeyTTLResponse& response) {
  return ReadOne(scope, request.key(), /*with_value=*/false, response,
                 [&](const kv::Result& result, Time now) {
                   const Millis left = result.deadline.value_or(now) - now;
                   response.set_ttl(std::chrono::ceil<seconds>(left).count());
                   response.set_ttl_ms(left.count());
                 });
}

Planned Plan(Scope& scope, kvrpcpb::RawBatchGetRequest& request,
             kvrpcpb::RawBatchGetResponse& response) {
  ABSL_RETURN_IF_ERROR(CheckCount(request.keys_size(), kMaxKeys, "keys"));
  if (std::cmp_greater(request.keys_size(), kv::Region::kMaxPointReads) && !scope.in_cluster()) {
    std::vector<KeyRange> ranges;
    for (const std::string& key : request.keys()) {
      ABSL_ASSIGN_OR_RETURN(const kv::Key ours, scope.Key(key));
      ranges.push_back({ours.stored, Successor(ours.stored)});
    }
    return PlanLookups(scope, std::move(ranges), response);
  }
  Operation operation;
  std::vector<std::string> keys;
  for (std::string& key : *request.mutable_keys()) {
    ABSL_ASSIGN_OR_RETURN(kv::Key ours, scope.Key(key));
    if (IsTooLarge(ours)) continue;
    operation.request.commands.emplace_back(kv::Get{std::move(ours)});
    keys.push_back(std::move(key));
  }
  operation.respond = [&response, keys = std::move(keys)](kv::Request& answered) mutable {
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!answered.results[i].found) continue;
      KvPair& pair = *response.add_pairs();
      pair.set_key(std::move(keys[i]));
      pair.set_value(std::move(answered.results[i].value));
    }
  };
  return operation;
}

Planned Plan(Scope& scope, kvrpcpb::RawPutRequest& request, kvrpcpb::RawPutResponse&) {
  const Millis ttl =
      request.ttl_ms() != 0 ? Ttl<Millis>(request.ttl_ms()) : Ttl<seconds>(request.ttl());
  Write write(scope);
  ABSL_RETURN_IF_ERROR(write.Put(request.key(), *request.mutable_value(), ttl));
  return write.Finish();
}

Planned Plan(Scope& scope, kvrpcpb::RawBatchPutRequest& request, kvrpcpb::RawBatchPutResponse&) {
  const int pairs = request.pairs_size();
  const int ttls = request.ttls_size();
  ABSL_RETURN_IF_ERROR(CheckCount(pairs, kMaxKeys, "pairs"));
  if (ttls > 1 && ttls != pairs) {
    return absl::InvalidArgumentError(absl::StrCat("TtlLenNotEqualsToPairs: there are ", ttls,
                                                   " TTLs for ", pairs,
                                                   " pairs; give none, one, or one for each pair"));
  }
  Write write(scope);
  for (int i = 0; i < pairs; ++i) {
    KvPair& pair = *request.mutable_pairs(i);
    const uint64_t ttl = ttls == 0 ? 0 : request.ttls(i % ttls);
    ABSL_RETURN_IF_ERROR(write.Put(pair.key(), *pair.mutable_value(), Ttl<seconds>(ttl)));
  }
  return write.Finish();
}

Planned Plan(Scope& scope, kvrpcpb::RawCASRequest& request, kvrpcpb::RawCASResponse& response) {
  Write write(scope);
  ABSL_ASSIGN_OR_RETURN(kv::Key key, write.Key(request.key(), request.value()));
  const bool expects_none = request.previous_not_exist();
  std::string& expected = *request.mutable_previous_value();
  if (!request.delete_()) {
    write.Add(kv::Put{.key = std::move(key),
                      .value = std::move(*request.mutable_value()),
                      .expiry = scope.ExpiryAfter(Ttl<seconds>(request.ttl())),
                      .when = expects_none ? kv::When::kAbsent : kv::When::kEqual,
                      .with_old_value = true,
                      .expected = std::move(expected)});
  } else if (expects_none) {
    write.Add(kv::Get{std::move(key)});
  } else {
    write.Add(kv::Delete{std::move(key), /*with_old_value=*/true, std::move(expected)});
  }
  return write.Finish([&response, expects_none](kv::Request& answered) {
    kv::Result& result = answered.results[0];
    response.set_succeed(expects_none ? !result.found : result.applied);
    response.set_previous_not_exist(!result.found);
    response.set_previous_value(std::move(result.value));
  });
}

Planned Plan(Scope& scope, kvrpcpb::RawDeleteRequest& request, kvrpcpb::RawDeleteResponse&) {
  Write write(scope);
  ABSL_RETURN_IF_ERROR(write.Delete(request.key()));
  return write.Finish();
}

Planned Plan(Scope& scope, kvrpcpb::RawBatchDeleteRequest& request,
             kvrpcpb::RawBatchDeleteResponse&) {
  ABSL_RETURN_IF_ERROR(CheckCount(request.keys_size(), kMaxKeys, "keys"));
  Write write(scope);
  for (const std::string& key : request.keys()) ABSL_RETURN_IF_ERROR(write.Delete(key));
  return write.Finish();
}

Planned Plan(Scope& scope, kvrpcpb::RawDeleteRangeRequest& request,
             kvrpcpb::RawDeleteRangeResponse&) {
  return PlanDeleteRange(scope, request.start_key(), request.end_key());
}

// The range is not clipped: a client that sends one with no end takes it for done.
Planned PlanDeleteRange(Scope& scope, const std::string& begin, const std::string& end) {
  if (!end.empty() && begin > end) {
    return absl::InvalidArgumentError(
        "Invalid KeyRanges: the range ends before it starts; swap its ends");
  }
  // A bound may be the successor of the longest key.
  if (std::max(begin.size(), end.size()) > 2 * kMaxKeyBytes) {
    return absl::InvalidArgumentError(
        "KeyTooLarge: a bound of the range is over twice the limit on keys; shorten it");
  }
  ABSL_RETURN_IF_ERROR(scope.Key(begin).status());
  ABSL_ASSIGN_OR_RETURN(KeyRange range, scope.Range(begin, end));
  Write write(scope);
  write.Add(kv::DeleteRange{std::move(range)});
  return write.Finish();
}

}  // namespace ebbkv::tikv

#include "client/raw_kv.h"

#include <keyspacepb.pb.h>

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/coding.h"
#include "base/units.h"
#include "client/regions.h"
#include "query/answer.h"

namespace ebbkv::client {
namespace {

constexpr Method kLoadKeyspace{"/keyspacepb.Keyspace/LoadKeyspace"};
constexpr Method kGet{"/tikvpb.Tikv/RawGet"};
constexpr Method kGetKeyTtl{"/tikvpb.Tikv/RawGetKeyTTL"};
constexpr Method kScan{"/tikvpb.Tikv/RawScan"};
constexpr Method kCoprocessor{"/tikvpb.Tikv/RawCoprocessor"};
constexpr Method kPut{.path = "/tikvpb.Tikv/RawPut", .writes = true};
constexpr Method kBatchDelete{.path = "/tikvpb.Tikv/RawBatchDelete", .writes = true};

// Few enough that the longest keys fit in one write.
constexpr size_t kKeysPerDelete = 512;
constexpr int64_t kPageRows = 4096;
constexpr int64_t kPageBytes = kMiB;

absl::Status KeyNotFound() {
  return absl::NotFoundError(
      "the key was not found; it has expired, been deleted, or never been put");
}

absl::Status CheckKey(std::string_view key) {
  if (std::ssize(key) <= kMaxKeyBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("a key of ", key.size(),
                                                 " bytes is over the limit of ",
                                                 FormatBytes(kMaxKeyBytes), "; use a shorter key"));
}

void Aim(const KeyRange& range, kvrpcpb::RawScanRequest& request) {
  request.set_start_key(request.reverse() ? range.end : range.begin);
  request.set_end_key(request.reverse() ? range.begin : range.end);
}

}  // namespace

Span Span::WithPrefix(std::string prefix) {
  if (prefix.find_first_not_of('\xff') == std::string::npos) return {std::move(prefix)};
  auto [from, to] = KeyRange::WithPrefix(std::move(prefix));
  return {std::move(from), std::move(to)};
}

RawKv::RawKv(Connection& connection, std::string prefix)
    : prefix_(std::move(prefix)),
      regions_(std::make_unique<Regions>(connection, prefix_.empty() ? kvrpcpb::V1 : kvrpcpb::V2)) {
}
RawKv::RawKv(RawKv&&) noexcept = default;
RawKv::~RawKv() = default;

absl::StatusOr<RawKv> RawKv::Open(Connection& connection, const std::string& keyspace) {
  if (keyspace.empty()) return RawKv(connection, "");
  keyspacepb::LoadKeyspaceRequest request;
  request.set_name(keyspace);
  keyspacepb::LoadKeyspaceResponse response;
  ABSL_RETURN_IF_ERROR(connection.Ask(kLoadKeyspace, request, response));
  if (response.header().has_error()) {
    return absl::NotFoundError(response.header().error().message());
  }
  std::string prefix;
  AppendBigEndian(prefix, response.keyspace().id());
  prefix[0] = 'r';
  return RawKv(connection, std::move(prefix));
}

KeyRange RawKv::Encode(const Span& span) const {
  const std::string end = AfterAllKeys();
  return {prefix_ + span.from, prefix_ + std::min(span.to.value_or(end), end)};
}

template <typename Response, typename Request>
absl::StatusOr<Response> RawKv::SendForKey(const Method& method, std::string_view key,
                                           Request request) const {
  ABSL_RETURN_IF_ERROR(CheckKey(key));
  request.set_key(absl::StrCat(prefix_, key));
  Response response;
  ABSL_RETURN_IF_ERROR(regions_->Send(method, request.key(), Direction::kForward, request, response,
                                      [](const KeyRange&) {}));
  return response;
}

absl::StatusOr<std::string> RawKv::Get(std::string_view key) const {
  ABSL_ASSIGN_OR_RETURN(auto response,
                        SendForKey<kvrpcpb::RawGetResponse>(kGet, key, kvrpcpb::RawGetRequest()));
  if (response.not_found()) return KeyNotFound();
  return std::move(*response.mutable_value());
}

absl::StatusOr<std::optional<Millis>> RawKv::Ttl(std::string_view key) const {
  ABSL_ASSIGN_OR_RETURN(const auto response, SendForKey<kvrpcpb::RawGetKeyTTLResponse>(
                                                 kGetKeyTtl, key, kvrpcpb::RawGetKeyTTLRequest()));
  if (response.not_found()) return KeyNotFound();
  return response.ttl_ms() == 0 ? std::nullopt : std::optional(Millis(response.ttl_ms()));
}

absl::Status RawKv::Put(std::string_view key, std::string value, std::optional<Millis> ttl) const {
  // On the wire, 0 would mean no TTL.
  if (ttl && *ttl < Millis(1)) {
    return absl::InvalidArgumentError("the TTL is under 1ms; give a longer one, or none");
  }
  kvrpcpb::RawPutRequest request;
  request.set_value(std::move(value));
  request.set_ttl_ms(ttl.value_or(Millis(0)).count());
  // For a store that knows only TiKV's field.
  request.set_ttl(std::chrono::ceil<std::chrono::seconds>(ttl.value_or(Millis(0))).count());
  return SendForKey<kvrpcpb::RawPutResponse>(kPut, key, std::move(request)).status();
}

absl::Status RawKv::Delete(std::vector<std::string> keys) const {
  for (std::string& key : keys) {
    ABSL_RETURN_IF_ERROR(CheckKey(key));
    key.insert(0, prefix_);
  }
  std::ranges::sort(keys);
  for (std::span left(keys); !left.empty();) {
    const std::span batch = left.first(std::min(left.size(), kKeysPerDelete));
    kvrpcpb::RawBatchDeleteRequest request;
    kvrpcpb::RawBatchDeleteResponse response;
    const auto fit = [&](const KeyRange& region) {
      request.mutable_keys()->Assign(batch.begin(), std::ranges::lower_bound(batch, region.end));
    };
    ABSL_RETURN_IF_ERROR(
        regions_->Send(kBatchDelete, batch[0], Direction::kForward, request, response, fit));
    left = left.subspan(request.keys_size());
  }
  return absl::OkStatus();
}

absl::Status RawKv::Scan(const ScanOptions& options, PairVisitor visit) const {
  kvrpcpb::RawScanRequest request;
  request.set_key_only(options.keys_only);
  request.set_enough_bytes(kPageBytes);
  request.set_reverse(options.direction == Direction::kReverse);
  KeyRange range = Encode(options.span);
  KeyRange part;
  const auto fit = [&](const KeyRange& region) { Aim(part = range.Intersect(region), request); };

  for (int64_t wanted = options.limit; wanted > 0 && !range.empty();) {
    request.set_limit(std::min(wanted, kPageRows));
    kvrpcpb::RawScanResponse page;
    ABSL_RETURN_IF_ERROR(regions_->Send(kScan, request.reverse() ? range.end : range.begin,
                                        options.direction, request, page, fit));
    for (const kvrpcpb::KvPair& pair : page.kvs()) {
      ABSL_RETURN_IF_ERROR(
          visit(std::string_view(pair.key()).substr(prefix_.size()), pair.value()));
    }
    wanted -= page.kvs_size();
    if (std::cmp_less(page.kvs_size(), request.limit()) && !page.had_enough()) {
      range.ResumeAfter(part, options.direction);
    } else {
      range.ResumeAfter(page.kvs().rbegin()->key(), options.direction);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Answer> RawKv::Query(query::Function function, v1::Query query, const Span& span,
                                        RowVisitor visit) const {
  kvrpcpb::RawCoprocessorRequest request;
  request.set_copr_name(query::NameOf(function));
  request.set_copr_version_req(query::kVersionRequirement);
  kvrpcpb::KeyRange& part = *request.add_ranges();
  KeyRange range = Encode(span);
  const auto fit = [&](const KeyRange& region) {
    part.set_start_key(range.begin);
    part.set_end_key(std::min(range.end, region.end));
  };

  // Even a range with no keys is asked about, so that the answer has its usual shape.
  if (range.empty()) range.begin = range.end = prefix_ + '\0';
  v1::Answer total;
  do {
    request.set_data(query::ToJson(query));
    kvrpcpb::RawCoprocessorResponse response;
    ABSL_RETURN_IF_ERROR(
        regions_->Send(kCoprocessor, range.begin, Direction::kForward, request, response, fit));
    v1::Answer answer;
    ABSL_RETURN_IF_ERROR(query::FromJson(response.data(), answer));
    for (const v1::Answer::Row& row : answer.rows()) ABSL_RETURN_IF_ERROR(visit(row));
    query::Merge(function, answer, total);
    if (query.has_limit()) {
      if (answer.rows_size() >= query.limit()) break;
      query.set_limit(query.limit() - answer.rows_size());
    }
    range.begin = answer.has_resume() ? prefix_ + answer.resume() : part.end_key();
  } while (!range.empty());
  return total;
}

}  // namespace ebbkv::client

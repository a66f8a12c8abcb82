#include "admin/bulk_service.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/status/status_macros.h"
#include "admin/bulk_reads.h"
#include "admin/jobs.h"
#include "base/coding.h"
#include "storage/table_file.h"

namespace ebbkv::admin {
namespace {

using kv::Keyspace;

// A digest has this long to read its range.
constexpr std::chrono::seconds kDigestLead{5};

absl::Status CheckOneKeyspace(const KeyRange& range) {
  const std::string& first = range.begin;
  if (storage::Scope().Contains(first) && range.end <= Keyspace::Of(first).Range().end) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("the keys are not those of one keyspace; upgrade the tool");
}

absl::StatusOr<kv::Result> CallInOneRegion(kv::Node& node, kv::Request& request) {
  node.keys().Call(request);
  if (kv::IsMisrouted(request.status)) return absl::AbortedError(request.status.message());
  ABSL_RETURN_IF_ERROR(request.status);
  return std::move(request.results.front());
}

}  // namespace

absl::Status BulkService::Describe(v1::Description& out) {
  ABSL_ASSIGN_OR_RETURN(const Stamp now, transactions_.courier().TakeTimestamp());
  out.set_timestamp(now.bits());
  out.set_compression(std::to_underlying(node_.options().compression));
  out.set_region_bytes(node_.alone() ? 0 : coordinator_.settings().policy.region_bytes);
  return absl::OkStatus();
}

absl::Status BulkService::Ingest(v1::IngestRequest& request, v1::Range& ingested) {
  ABSL_ASSIGN_OR_RETURN(storage::LoadedTable table,
                        storage::InspectTable(std::move(*request.mutable_table())));
  ABSL_RETURN_IF_ERROR(CheckOneKeyspace(table.range));
  ingested.set_begin(table.range.begin);
  kv::Request write;
  if (request.has_expires_ms()) write.expires = FromUnixMillis(request.expires_ms());
  if (const std::optional<uint32_t> id = Keyspace::IdOf(table.range.begin)) {
    if (!keyspaces_.Find(*id).ok()) ABSL_RETURN_IF_ERROR(keyspaces_.Reload());
    ABSL_RETURN_IF_ERROR(keyspaces_.Find(*id).status());
    placement::Keyspaces::GuardWrite(*id, write);
  }
  write.commands.emplace_back(kv::Ingest{std::move(table), request.run()});
  ABSL_ASSIGN_OR_RETURN(const kv::Result result, CallInOneRegion(node_, write));
  ingested.set_end(result.value);
  return absl::OkStatus();
}

absl::Status BulkService::Digest(const v1::DigestRequest& request, v1::DigestReply& reply) {
  const kv::Digest digest{
      {request.range().begin(), request.range().end()}, node_.Now() + kDigestLead, request.limit()};
  ABSL_RETURN_IF_ERROR(CheckOneKeyspace(digest.range));
  kv::Request read{.commands = {digest}};
  ABSL_ASSIGN_OR_RETURN(const kv::Result result, CallInOneRegion(node_, read));
  reply.set_at_ms(ToUnixMillis(digest.at));
  reply.set_keys(result.number);
  reply.set_sum(ByteReader(result.value).Read<uint64_t>());
  reply.set_complete(!result.resume && std::max(read.now, node_.Now()) <= digest.at);
  return absl::OkStatus();
}

absl::Status BulkService::EraseReceipts(const v1::Keys& keys) {
  kv::Request write{.divisible = true};
  for (const std::string& key : keys.keys()) {
    if (!Keyspace::Receipts().Range().Contains(key)) {
      return absl::InvalidArgumentError("a key is not that of a receipt; upgrade the tool");
    }
    write.commands.emplace_back(kv::Erase{{Keyspace::Receipts(), Keyspace::ClientKey(key)}});
  }
  node_.keys().Call(write);
  return write.status;
}

void BulkService::AddJobRoutes(rpc::Router& router) {
  kv::Gateway& keys = node_.keys();
  jobs_.Add<v1::Empty, v1::Description>(router, "Bulk/Describe",
                                        [this](const auto&, auto& out) { return Describe(out); });
  jobs_.Add<v1::JobStart, v1::Job>(router, "Bulk/BeginJob", [&keys](const auto& start, auto& job) {
    return Assign(BeginJob(keys, start), job);
  });
  jobs_.Add<v1::Job, v1::Empty>(router, "Bulk/UpdateJob",
                                [&keys](const auto& job, auto&) { return UpdateJob(keys, job); });
  jobs_.Add<v1::Empty, v1::JobList>(router, "Bulk/ListJobs", [&keys](const auto&, auto& list) {
    return Assign(ReadJobs(keys), list);
  });
  jobs_.Add<v1::Notes, v1::Empty>(
      router, "Bulk/PutNotes", [&keys](const auto& notes, auto&) { return PutNotes(keys, notes); });
  jobs_.Add<v1::Note, v1::Notes>(router, "Bulk/ListNotes", [&keys](const auto& last, auto& notes) {
    return Assign(ReadNotes(keys, last.name()), notes);
  });
}

void BulkService::AddRoutes(rpc::Router& router) {
  const auto open_view = [this](const v1::Range& places, v1::View& view) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const Stamp now, transactions_.courier().TakeTimestamp());
    ABSL_ASSIGN_OR_RETURN(const uint64_t id, views_.Open({places.begin(), places.end()}, now));
    view.set_id(id);
    return absl::OkStatus();
  };
  const auto close_view = [this](const v1::View& view, v1::Empty&) {
    views_.Close(view.id());
    return absl::OkStatus();
  };
  const auto read = [this](const v1::ReadRequest& request, v1::Page& page) {
    if (request.has_view()) return ReadView(views_, request, page);
    return request.has_timestamp() ? ReadSnapshot(transactions_, request, page)
                                   : ReadLive(node_, request, page);
  };
  tables_.Add<v1::IngestRequest, v1::Range>(router, "Bulk/Ingest",
                                            std::bind_front(&BulkService::Ingest, this));
  tables_.Add<v1::DigestRequest, v1::DigestReply>(router, "Bulk/Digest",
                                                  std::bind_front(&BulkService::Digest, this));
  tables_.Add<v1::Keys, v1::Page>(router, "Bulk/Lookup", std::bind_front(Lookup, std::ref(node_)));
  tables_.Add<v1::Keys, v1::Empty>(router, "Bulk/EraseReceipts",
                                   [this](const auto& keys, auto&) { return EraseReceipts(keys); });
  tables_.Add<v1::Range, v1::View>(router, "Bulk/OpenView", open_view);
  tables_.Add<v1::View, v1::Empty>(router, "Bulk/CloseView", close_view);
  tables_.Add<v1::ReadRequest, v1::Page>(router, "Bulk/Read", read);
  tables_.Add<v1::Empty, v1::Empty>(router, "Bulk/CheckEmpty", [this](const auto&, auto&) {
    return CheckEmpty(node_, "restore into");
  });
  AddJobRoutes(router);
}

}  // namespace ebbkv::admin

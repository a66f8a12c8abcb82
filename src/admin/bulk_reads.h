#pragma once

#include <ebbkv_bulk.pb.h>

#include "absl/status/status.h"
#include "admin/views.h"
#include "kv/node.h"
#include "txn/service.h"

// The methods of proto/ebbkv_bulk.proto that give pages. They wait.
namespace ebbkv::admin {

absl::Status ReadLive(kv::Node& node, const v1::ReadRequest& request, v1::Page& page);
absl::Status ReadView(Views& views, const v1::ReadRequest& request, v1::Page& page);
absl::Status ReadSnapshot(txn::Service& transactions, const v1::ReadRequest& request,
                          v1::Page& page);
absl::Status Lookup(kv::Node& node, const v1::Keys& keys, v1::Page& page);

// FailedPrecondition if any keyspace has a key. Its message ends with `remedy` and "a new one".
absl::Status CheckEmpty(kv::Node& node, std::string_view remedy);

}  // namespace ebbkv::admin

#include "admin/sync_service.h"

#include <ebbkv_admin.pb.h>

namespace ebbkv::admin {

void SyncService::AddRoutes(rpc::Router& router) {
  workers_.Add<v1::SyncReport, v1::Sync>(
      router, "Syncs/Claim",
      [this](const auto& claim, auto& out) { return Assign(syncs_.Claim(claim), out); });
  workers_.Add<v1::SyncReport, v1::Sync>(
      router, "Syncs/Report",
      [this](const auto& report, auto& out) { return Assign(syncs_.Report(report), out); });
  workers_.Add<v1::Empty, v1::SyncList>(
      router, "Syncs/List", [this](const auto&, auto& out) { return Assign(syncs_.List(), out); });
  workers_.Add<v1::SyncTablesRequest, v1::SyncTables>(
      router, "Syncs/ListTables",
      [this](const auto& asked, auto& out) { return Assign(syncs_.ListTables(asked), out); });
  workers_.Add<v1::Sync, v1::SyncRules>(
      router, "Syncs/ReadRules",
      [this](const auto& sync, auto& out) { return Assign(syncs_.ReadRules(sync.name()), out); });
  workers_.Add<v1::Sync, v1::Empty>(router, "Syncs/SetPaused", [this](const auto& sync, auto&) {
    return syncs_.SetPaused(sync.name(), sync.paused());
  });
  workers_.Add<v1::Sync, v1::Empty>(router, "Syncs/Remove", [this](const auto& sync, auto&) {
    return syncs_.Remove(sync.name());
  });
}

}  // namespace ebbkv::admin

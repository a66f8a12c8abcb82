#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "admin/api.h"
#include "admin/arguments.h"
#include "admin/json.h"
#include "admin/sync_status.h"

namespace ebbkv::admin {
namespace {

Answer SetSyncPaused(const Call& call, bool paused) {
  ABSL_ASSIGN_OR_RETURN(const auto arguments, Arguments::Of(call.request, {"name"}));
  ABSL_RETURN_IF_ERROR(call.syncs.SetPaused(arguments.Text("name"), paused));
  return Dump(Json::object());
}

}  // namespace

Answer ListSyncs(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const v1::SyncList list, call.syncs.List());
  return SyncsToJson(list);
}

Answer ListSyncTables(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const auto arguments,
                        Arguments::Of(call.request, {"name", "after", "limit"}));
  ABSL_ASSIGN_OR_RETURN(const auto after, arguments.Bytes("after"));
  ABSL_ASSIGN_OR_RETURN(const int64_t limit, arguments.Number("limit", 1, 1000, 100));
  v1::SyncTablesRequest request;
  request.set_name(arguments.Text("name"));
  request.set_after(after.value_or(""));
  request.set_limit(limit);
  ABSL_ASSIGN_OR_RETURN(const v1::SyncTables page, call.syncs.ListTables(request));
  Json tables = Json::array();
  for (const v1::SyncTable& table : page.tables()) {
    if (!StateOf(table).empty()) tables.push_back(ToJson(table));
  }
  return Dump({{"tables", std::move(tables)},
               {"next", page.next().empty() ? Json() : Json(absl::Base64Escape(page.next()))}});
}

Answer PauseSync(const Call& call) { return SetSyncPaused(call, true); }
Answer ResumeSync(const Call& call) { return SetSyncPaused(call, false); }

}  // namespace ebbkv::admin

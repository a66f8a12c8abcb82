#include <keyspacepb.pb.h>
#include <meta_storagepb.pb.h>
#include <pdpb.pb.h>

#include <algorithm>
#include <memory>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "etcdserverpb.pb.h"
#include "tikv/errors.h"
#include "tikv/greeting.h"
#include "tikv/routes.h"

namespace ebbkv::tikv {
namespace {

using placement::RegionMap;
using Node = cluster::pb::Node;
using Roster = cluster::pb::Roster;
using rpc::Arity;

// Clients choose features by the store's version. This is the TiKV whose protocol we serve.
constexpr std::string_view kTikvVersion = "8.5.0";

void Fail(auto& response, pdpb::ErrorType type, std::string_view message) {
  response.mutable_header()->mutable_error()->set_type(type);
  response.mutable_header()->mutable_error()->set_message(message);
}

// The answers that need no waiting. `dialled` is the address by which the client reached us.
struct Directory {
  const placement::Placement& placement;
  const Advertisement& advertisement;
  std::string_view dialled;

  std::string GrpcAddress() const {
    if (!advertisement.grpc.empty()) return advertisement.grpc;
    // A client leaves out the port that is usual for its scheme.
    if (dialled.contains(':') && !dialled.ends_with(']')) return std::string(dialled);
    return absl::StrCat(dialled, advertisement.tls ? ":443" : ":80");
  }

  // Rust and Python never drop a route to a store that they could not connect to. Any voter that is
  // up will pass their requests on, or send them to the next leader.
  void Fill(const RegionMap::Found& route, auto& reply) const {
    if (route == nullptr) return;
    Describe(*route, *reply.mutable_region());
    const auto is_up = [&](const auto& peer) { return placement.members.IsUp(peer.store_id); };
    const auto stand_in = std::ranges::find_if(route->voters, is_up);
    const bool keep = is_up(route->leader) || stand_in == route->voters.end();
    Describe(keep ? route->leader : *stand_in, *reply.mutable_leader());
  }

  // A node alone has no roster, so it makes one up.
  std::shared_ptr<const Roster> GetRoster() const {
    if (auto roster = placement.members.roster(); roster->revision() != 0) return roster;
    const std::string grpc = GrpcAddress();
    const Address& http = advertisement.http;
    auto roster = std::make_shared<Roster>();
    Node& node = *roster->add_nodes();
    node.set_id(placement::Members::kFounder);
    node.set_address(grpc);
    node.set_http_address(http.IsWildcard()
                              ? absl::StrCat(grpc.substr(0, grpc.rfind(':') + 1), http.port)
                              : http.ToString());
    return roster;
  }

  static void DescribeStore(const Node& node, metapb::Store& store) {
    store.set_id(node.id());
    store.set_address(node.address());
    store.set_status_address(node.http_address());
    store.set_version(kTikvVersion);
    // Each of TiKV's two sets of states has ours in the same order.
    store.set_state(static_cast<metapb::StoreState>(node.intent()));
    store.set_node_state(
        static_cast<metapb::NodeState>(metapb::Serving + static_cast<int>(node.intent())));
    for (const auto& [key, value] : node.labels()) {
      metapb::StoreLabel& label = *store.add_labels();
      label.set_key(key);
      label.set_value(value);
    }
  }

  // Every node answers for placement, so while its leader is away this one stands in.
  void GetMembers(const pdpb::GetMembersRequest&, pdpb::GetMembersResponse& response) const {
    const placement::Members& members = placement.members;
    const uint64_t leader = members.IsUp(members.leader()) ? members.leader() : members.self();
    const auto roster = GetRoster();
    for (const Node& node : roster->nodes()) {
      if (placement::IsRemoved(node)) continue;
      pdpb::Member& member = *response.add_members();
      member.set_name(roster->revision() == 0 ? "ebbkv" : absl::StrCat("ebbkv-", node.id()));
      member.set_member_id(node.id());
      member.add_client_urls(
          absl::StrCat(advertisement.tls ? "https://" : "http://", node.address()));
      if (node.id() == leader || !response.has_leader()) {
        *response.mutable_leader() = *response.mutable_etcd_leader() = member;
      }
    }
  }

  void MemberList(const etcdserverpb::MemberListRequest&,
                  etcdserverpb::MemberListResponse& response) const {
    pdpb::GetMembersResponse all;
    GetMembers({}, all);
    for (const pdpb::Member& member : all.members()) {
      auto& listed = *response.add_members();
      listed.set_id(member.member_id());
      listed.set_name(member.name());
      *listed.mutable_client_urls() = member.client_urls();
    }
  }

  void GetStore(const pdpb::GetStoreRequest& request, pdpb::GetStoreResponse& response) const {
    const auto roster = GetRoster();
    if (const Node* node = placement::NodeIn(*roster, request.store_id())) {
      DescribeStore(*node, *response.mutable_store());
    } else {
      // Go's client looks for these words.
      Fail(response, pdpb::UNKNOWN,
           absl::StrCat("invalid store ID ", request.store_id(), ", not found"));
    }
  }

  void GetAllStores(const pdpb::GetAllStoresRequest& request,
                    pdpb::GetAllStoresResponse& response) const {
    const auto roster = GetRoster();
    for (const Node& node : roster->nodes()) {
      if (request.exclude_tombstone_stores() && placement::IsRemoved(node)) continue;
      DescribeStore(node, *response.add_stores());
    }
  }

  RegionMap::Found RegionBefore(std::string_view key) const {
    const RegionMap::Found route = placement.regions.Locate(key);
    return route == nullptr ? nullptr : placement.regions.Before(*route);
  }

  void GetRegion(const pdpb::GetRegionRequest& request, pdpb::GetRegionResponse& response) const {
    Fill(placement.regions.Locate(request.region_key()), response);
  }

  void GetPrevRegion(const pdpb::GetRegionRequest& request,
                     pdpb::GetRegionResponse& response) const {
    Fill(RegionBefore(request.region_key()), response);
  }

  void GetRegionById(const pdpb::GetRegionByIDRequest& request,
                     pdpb::GetRegionResponse& response) const {
    Fill(placement.regions.Find(request.region_id()), response);
  }

  void QueryRegion(const pdpb::QueryRegionRequest& request,
                   pdpb::QueryRegionResponse& response) const {
    const RegionMap& regions = placement.regions;
    const auto include = [&](const RegionMap::Found& route) -> uint64_t {
      if (route == nullptr) return 0;
      const auto [entry, added] = response.mutable_regions_by_id()->try_emplace(route->region_id);
      if (added) Fill(route, entry->second);
      return route->region_id;
    };
    for (const uint64_t id : request.ids()) include(regions.Find(id));
    for (const std::string& key : request.keys()) {
      response.add_key_id_map(include(regions.Locate(key)));
    }
    for (const std::string& key : request.prev_keys()) {
      response.add_prev_key_id_map(include(RegionBefore(key)));
    }
  }

  // Adds the regions of `range` that come after those in `response`, up to a positive `limit`.
  void AddRegions(const auto& range, int limit, auto& response) const {
    const std::string& end = range.end_key();
    const auto& added = response.regions();
    std::string key = range.start_key();
    if (!added.empty()) {
      const std::string& reached = added.rbegin()->region().end_key();
      if (reached.empty()) return;
      key = std::max(key, reached);
    }
    while ((end.empty() || key < end) && (limit <= 0 || added.size() < limit)) {
      const RegionMap::Found route = placement.regions.Locate(key);
      if (route == nullptr) {
        Fail(response, pdpb::UNKNOWN, "a region has yet to report; try again");
        return;
      }
      Fill(route, *response.add_regions());
      key = route->published.end;
      if (key.empty()) return;
    }
  }

  void ScanRegions(const pdpb::ScanRegionsRequest& request,
                   pdpb::ScanRegionsResponse& response) const {
    AddRegions(request, request.limit(), response);
    for (const pdpb::Region& region : response.regions()) {
      *response.add_region_metas() = region.region();
      *response.add_leaders() = region.leader();
    }
  }

  void BatchScanRegions(const pdpb::BatchScanRegionsRequest& request,
                        pdpb::BatchScanRegionsResponse& response) const {
    if (!std::ranges::is_sorted(request.ranges(), {}, &pdpb::KeyRange::start_key)) {
      Fail(response, pdpb::UNKNOWN, "invalid key range: the ranges are out of order; sort them");
      return;
    }
    for (const auto& range : request.ranges()) AddRegions(range, request.limit(), response);
  }

  void LoadKeyspace(const keyspacepb::LoadKeyspaceRequest& request,
                    keyspacepb::LoadKeyspaceResponse& response) const {
    const auto keyspace = placement.keyspaces.Find(request.name());
    if (!keyspace.ok()) {
      Fail(response, absl::IsNotFound(keyspace.status()) ? pdpb::ENTRY_NOT_FOUND : pdpb::UNKNOWN,
           keyspace.status().message());
      return;
    }
    if (placement.regions.plain()) {
      Fail(response, pdpb::UNKNOWN,
           "API V2 cannot read this cluster's bounds; restart its nodes without --plain-bounds");
      return;
    }
    response.mutable_keyspace()->set_id(keyspace->id);
    response.mutable_keyspace()->set_name(keyspace->name);
  }
};

struct Registrar {
  rpc::Router& router;
  const placement::Placement& placement;
  const Advertisement& advertisement;

  template <typename Request, typename Response>
  void Add(const char* path, void (Directory::*answer)(const Request&, Response&) const,
           Arity arity = Arity::kUnary) const {
    Add<Request, Response>(path, arity, std::mem_fn(answer));
  }

  template <typename Request, typename Response>
  void Add(const char* path, Arity arity, auto answer) const {
    router.Add<Request, Response>(path, arity, [*this, answer](auto& call) {
      const absl::Status status = Greet(placement.members.cluster(), call);
      const Directory directory{placement, advertisement, call.stream().authority()};
      if (status.ok()) answer(directory, call.request, call.response);
      call.Reply(status);
    });
  }
};

void ServeTso(placement::Placement& placement,
              rpc::Call<pdpb::TsoRequest, pdpb::TsoResponse>& call) {
  if (const absl::Status status = Greet(placement.members.cluster(), call); !status.ok()) {
    call.Reply(status);
    return;
  }
  placement.timestamps.Take(call.request.count(), [&call](const absl::StatusOr<Stamp>& last) {
    if (last.ok()) {
      call.response.set_count(call.request.count());
      call.response.mutable_timestamp()->set_physical(ToUnixMillis(last->time()));
      call.response.mutable_timestamp()->set_logical(last->counter());
    }
    call.Reply(last.status());
  });
}

}  // namespace

void AddPlacementRoutes(rpc::Router& router, placement::Placement& placement,
                        const Advertisement& advertisement) {
  const Registrar pd{router, placement, advertisement};
  pd.Add("/pdpb.PD/GetMembers", &Directory::GetMembers);
  pd.Add("/pdpb.PD/GetStore", &Directory::GetStore);
  pd.Add("/pdpb.PD/GetAllStores", &Directory::GetAllStores);
  pd.Add("/pdpb.PD/GetRegion", &Directory::GetRegion);
  pd.Add("/pdpb.PD/GetPrevRegion", &Directory::GetPrevRegion);
  pd.Add("/pdpb.PD/GetRegionByID", &Directory::GetRegionById);
  pd.Add("/pdpb.PD/QueryRegion", &Directory::QueryRegion, Arity::kStream);
  pd.Add("/pdpb.PD/ScanRegions", &Directory::ScanRegions);
  pd.Add("/pdpb.PD/BatchScanRegions", &Directory::BatchScanRegions);
  pd.Add("/etcdserverpb.Cluster/MemberList", &Directory::MemberList);
  pd.Add("/keyspacepb.Keyspace/LoadKeyspace", &Directory::LoadKeyspace);

  pd.Add<pdpb::GetClusterInfoRequest, pdpb::GetClusterInfoResponse>(
      "/pdpb.PD/GetClusterInfo", Arity::kUnary,
      [](auto&, auto&, auto& response) { response.add_servicemodes(pdpb::PD_SVC_MODE); });
  pd.Add<pdpb::SplitRegionsRequest, pdpb::SplitRegionsResponse>(
      "/pdpb.PD/SplitRegions", Arity::kUnary, [](auto& directory, auto&, auto& response) {
        Fail(response, pdpb::UNKNOWN,
             directory.GetRoster()->revision() == 0
                 ? "a node that runs alone does not split; it has no need to"
                 : "SplitRegions is not served; use `ebbkv region split`");
      });
  pd.Add<meta_storagepb::GetRequest, meta_storagepb::GetResponse>(
      "/meta_storagepb.MetaStorage/Get", Arity::kUnary, [](auto&, auto&, auto&) {});

  router.Add<pdpb::TsoRequest, pdpb::TsoResponse>(
      "/pdpb.PD/Tso", Arity::kStream, [&placement](auto& call) { ServeTso(placement, call); });
}

}  // namespace ebbkv::tikv

#include "changes/registry.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "placement/names.h"

namespace ebbkv::changes {
namespace {

constexpr int kMaxSwaps = 32;
constexpr size_t kMaxNameBytes = 64;
constexpr std::chrono::seconds kStoppedAfter{10};

kv::Key ListKey() { return kv::FeedKey("list"); }

absl::StatusOr<v1::FeedList> ParseFeeds(std::string_view bytes) {
  v1::FeedList list;
  if (list.ParseFromString(bytes)) return list;
  return absl::DataLossError("the record of the feeds is damaged; restore the data directory");
}

}  // namespace

absl::StatusOr<v1::FeedList> ReadFeeds(txn::Courier& courier) {
  ABSL_ASSIGN_OR_RETURN(const kv::Result stored, courier.Call({{kv::Get{ListKey()}}}));
  return ParseFeeds(stored.value);
}

absl::StatusOr<v1::FeedList> ChangeFeeds(txn::Courier& courier,
                                         absl::FunctionRef<absl::Status(v1::FeedList&)> change) {
  for (int attempt = 0; attempt < kMaxSwaps; ++attempt) {
    ABSL_ASSIGN_OR_RETURN(const kv::Result stored, courier.Call({{kv::Get{ListKey()}}}));
    ABSL_ASSIGN_OR_RETURN(v1::FeedList list, ParseFeeds(stored.value));
    ABSL_RETURN_IF_ERROR(change(list));
    // It has to be synced before any history is deleted on its word.
    ABSL_ASSIGN_OR_RETURN(const bool swapped,
                          courier.Swap(ListKey(), stored, list.SerializeAsString()));
    if (swapped) return list;
  }
  return absl::AbortedError("others keep changing the feeds; try again");
}

absl::Status CheckName(std::string_view name) {
  if (placement::IsPlainName(name, kMaxNameBytes)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("that is no name for a feed; use 1 to ",
                                                 kMaxNameBytes, " letters, digits, - and _"));
}

absl::StatusOr<v1::Feed*> FindFeed(v1::FeedList& list, std::string_view name) {
  const auto found = std::ranges::find(*list.mutable_feeds(), name, &v1::Feed::name);
  if (found != list.mutable_feeds()->end()) return &*found;
  return absl::NotFoundError(absl::StrCat("there is no feed '",
                                          absl::CHexEscape(name.substr(0, kMaxNameBytes)),
                                          "', or it has been removed; see `ebbkv feed list`"));
}

absl::StatusOr<v1::Feed*> FindOwnFeed(v1::FeedList& list, std::string_view name, uint64_t owner) {
  ABSL_ASSIGN_OR_RETURN(v1::Feed * feed, FindFeed(list, name));
  if (feed->owner() != owner) return TakenOver(name);
  ABSL_RETURN_IF_ERROR(CheckKept(*feed));
  return feed;
}

absl::Status CheckKept(const v1::Feed& feed) {
  if (feed.lost().empty()) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat("the cursor of feed ", feed.name(), " is too old: ", feed.lost(),
                   ", so its history is gone; add --restart --snapshot to send all keys and then "
                   "follow, or --restart alone to go on from now"));
}

absl::Status TakenOver(std::string_view name) {
  return absl::FailedPreconditionError(absl::StrCat("another process has taken feed ", name,
                                                    " over; give a second feed its own --name"));
}

storage::Scope ScopeOf(const v1::Feed& feed) {
  return {feed.has_keyspace_id() ? std::optional(feed.keyspace_id()) : std::nullopt, feed.prefix(),
          feed.expirations()};
}

storage::FeedTerms TermsOf(const v1::FeedList& list) {
  storage::FeedTerms terms{.revision = list.revision()};
  for (const v1::Feed& feed : list.feeds()) {
    if (feed.lost().empty()) terms.scopes.push_back(ScopeOf(feed));
  }
  return terms;
}

Millis LagOf(const v1::Feed& feed, Time now) {
  return std::max(now - Stamp(feed.checkpoint()).time(), Millis(0));
}

std::string_view StateOf(const v1::Feed& feed, Time now) {
  if (!feed.lost().empty()) return "lost";
  if (feed.paused()) return "paused";
  if (now - FromUnixMillis(feed.heard_ms()) > kStoppedAfter) return "stopped";
  if (feed.start() == 0) return "starting";
  return feed.has_snapshot_from() ? "snapshot" : "running";
}

}  // namespace ebbkv::changes

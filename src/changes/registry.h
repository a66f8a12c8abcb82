#pragma once

#include <ebbkv_feed.pb.h>

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "storage/feed_terms.h"
#include "txn/courier.h"

// The cluster's one record of all its feeds. It is changed by compare-and-swap, so any node can.
namespace ebbkv::changes {

// These two wait.
absl::StatusOr<v1::FeedList> ReadFeeds(txn::Courier& courier);
// `change` is called again if another node has come between. Gives the list as it was stored.
absl::StatusOr<v1::FeedList> ChangeFeeds(txn::Courier& courier,
                                         absl::FunctionRef<absl::Status(v1::FeedList&)> change);

// InvalidArgument unless a feed can have it.
absl::Status CheckName(std::string_view name);
// NotFound if there is none.
absl::StatusOr<v1::Feed*> FindFeed(v1::FeedList& list, std::string_view name);
// It also fails unless the feed has that owner, and its history is kept.
absl::StatusOr<v1::Feed*> FindOwnFeed(v1::FeedList& list, std::string_view name, uint64_t owner);
// OutOfRange once it is not.
absl::Status CheckKept(const v1::Feed& feed);
// The FailedPrecondition for a process that is no longer the feed's owner.
absl::Status TakenOver(std::string_view name);

storage::Scope ScopeOf(const v1::Feed& feed);
// What regions have to do for them all.
storage::FeedTerms TermsOf(const v1::FeedList& list);

Millis LagOf(const v1::Feed& feed, Time now);
// "starting", "snapshot", "running", "paused", "stopped" or "lost".
std::string_view StateOf(const v1::Feed& feed, Time now);

}  // namespace ebbkv::changes

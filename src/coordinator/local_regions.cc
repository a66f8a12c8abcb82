#include "coordinator/local_regions.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "coordinator/codec.h"

namespace ebbkv::coordinator {

void LocalRegions::Attach(std::unique_ptr<cluster::Member> member) {
  owned_ = std::move(member);
  member_ = owned_.get();
}

std::shared_ptr<cluster::Tenure> LocalRegions::TenureOf(std::string_view stored_key) const {
  const cluster::Member* member = member_;
  if (member == nullptr) return nullptr;
  auto listing = member->directory().Locate(stored_key);
  return listing ? std::move(listing->tenure) : nullptr;
}

void LocalRegions::Submit(std::span<kv::Request> batch, kv::Done done) const {
  const auto tenure = TenureOf(kv::FirstKey(batch.front()));
  // If the tenure refused one in the middle, those after it would overtake it.
  const auto covered = [&](const kv::Request& request) { return tenure->Covers(request); };
  const auto end = tenure == nullptr ? batch.begin() : std::ranges::find_if_not(batch, covered);
  if (end == batch.begin()) {
    done(0);
  } else {
    tenure->Submit({batch.begin(), end}, std::move(done));
  }
}

void LocalRegions::Answer(pb::Call::Batch& batch, std::shared_ptr<WatchTable> watches,
                          Respond respond) const {
  std::vector<kv::Request> requests(batch.requests_size());
  const auto restore = std::bind_front(&WatchTable::Restore, watches.get());
  for (int i = 0; i < batch.requests_size(); ++i) {
    const absl::Status status = DecodeRequest(*batch.mutable_requests(i), restore, requests[i]);
    if (!status.ok()) {
      respond(ReplyOf(status));
      return;
    }
  }
  if (requests.empty()) {
    respond({});
    return;
  }
  // Evaluating may move from the request.
  std::string key(kv::FirstKey(requests.front()));
  const std::span all(requests);
  Submit(all,
         [this, key = std::move(key), requests = std::move(requests), watches = std::move(watches),
          respond = std::move(respond)](size_t answered) mutable {
           pb::Reply reply = answered == 0 ? Elsewhere() : pb::Reply();
           const auto keep = std::bind_front(&WatchTable::Keep, watches.get());
           for (size_t i = 0; i < answered; ++i) {
             EncodeAnswer(requests[i], keep, *reply.add_answers());
           }
           if (answered < requests.size()) {
             if (const auto entry = atlas_.Locate(key)) *reply.add_sightings() = entry->sighting;
           }
           respond(std::move(reply));
         });
}

}  // namespace ebbkv::coordinator

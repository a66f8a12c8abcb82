#include "coordinator/spanning.h"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"

namespace ebbkv::coordinator {
namespace {

using cluster::Atlas;
using kv::Request;
using kv::Result;

// For one brief scan.
constexpr int kMaxBriefRegions = 16;

// A scan, through one region after another.
class ScanAcross : public std::enable_shared_from_this<ScanAcross> {
 public:
  ScanAcross(kv::Gateway& gateway, const Atlas& atlas, Request& whole,
             absl::AnyInvocable<void()> done)
      : gateway_(gateway),
        atlas_(atlas),
        whole_(whole),
        rest_(std::get<kv::Scan>(whole.commands.front())),
        done_(std::move(done)) {}

  void ScanPiece() {
    kv::Scan scan = rest_;
    scan.range = atlas_.FirstPiece(rest_.range, rest_.direction);
    rest_.range.ResumeAfter(scan.range, rest_.direction);
    part_ = {.commands = {std::move(scan)}, .divisible = true};
    gateway_.Submit({&part_, 1}, [self = shared_from_this()](size_t) { self->OnScanned(); });
  }

 private:
  void OnScanned() {
    whole_.status = part_.status;
    // No row's deadline may have passed by it.
    whole_.now = pieces_ == 0 ? part_.now : std::min(whole_.now, part_.now);
    if (part_.status.ok() && !TakePage(part_.results.front())) {
      ScanPiece();
    } else {
      done_();
    }
  }

  // True if the scan is over.
  bool TakePage(Result& page) {
    Result& all = whole_.results.front();
    all.number += page.number;
    rest_.limit -= page.number;
    for (kv::Row& row : page.rows) {
      rest_.max_bytes -= static_cast<int64_t>(sizeof row + row.key.size() + row.value.size());
      all.rows.push_back(std::move(row));
    }
    all.resume = std::move(page.resume);
    if (all.resume || rest_.range.empty()) return true;
    ++pieces_;
    const bool had_turn = rest_.brief && pieces_ == kMaxBriefRegions;
    if (!had_turn && rest_.limit > 0 && rest_.max_bytes > 0) return false;
    const bool forward = rest_.direction == Direction::kForward;
    all.resume = kv::Keyspace::ClientKey(forward ? rest_.range.begin : rest_.range.end);
    return true;
  }

  kv::Gateway& gateway_;
  const Atlas& atlas_;
  Request& whole_;
  kv::Scan rest_;
  absl::AnyInvocable<void()> done_;
  Request part_;
  int pieces_ = 0;
};

// Any other request, as one part for each region.
class Scatter : public std::enable_shared_from_this<Scatter> {
 public:
  Scatter(kv::Gateway& gateway, const Atlas& atlas, Request& whole, absl::AnyInvocable<void()> done)
      : gateway_(gateway),
        whole_(whole),
        writes_(!kv::IsReadOnly(whole)),
        until_found_(kv::Opening<kv::RandomKey>(whole) != nullptr),
        done_(std::move(done)) {
    whole.now = Time::min();
    for (const kv::Guard& guard : whole.guards) {
      const size_t part = PartOf(atlas, guard.key.stored);
      parts_[part].guards.push_back(guard);
    }
    for (size_t origin = 0; origin < whole.commands.size(); ++origin) {
      kv::Command& command = whole.commands[origin];
      KeyRange* range = kv::RangeOf(command);
      if (range == nullptr) {
        Add(atlas, origin, std::move(command));
        continue;
      }
      for (KeyRange rest = *range; !rest.empty(); rest.begin = range->end) {
        *range = atlas.FirstPiece(rest, Direction::kForward);
        Add(atlas, origin, command);
      }
    }
    // Each part has one command then, so their origins are alike.
    if (until_found_) std::ranges::shuffle(parts_, absl::InsecureBitGen());
  }

  void SubmitRest() {
    if (next_ == parts_.size() || (until_found_ && whole_.results.front().found)) {
      done_();
      return;
    }
    // A few at a time, so that their replies cannot come to much more than the limit.
    constexpr size_t kPartsAtOnce = 16;
    const size_t count = std::min(until_found_ ? 1 : kPartsAtOnce, parts_.size() - next_);
    gateway_.Submit(std::span(parts_).subspan(next_, count),
                    [self = shared_from_this()](size_t answered) { self->OnAnswered(answered); });
  }

 private:
  size_t PartOf(const Atlas& atlas, std::string_view key) {
    const auto [entry, is_new] = part_at_.try_emplace(atlas.StartOfPiece(key), parts_.size());
    if (is_new) {
      parts_.push_back({.divisible = true, .expires = whole_.expires});
      origins_.emplace_back();
    }
    return entry->second;
  }

  void Add(const Atlas& atlas, size_t origin, kv::Command command) {
    const size_t part = PartOf(atlas, kv::FirstKey(command));
    parts_[part].commands.push_back(std::move(command));
    origins_[part].push_back(origin);
  }

  void OnAnswered(size_t answered) {
    for (; answered > 0 && whole_.status.ok(); --answered, ++next_) {
      whole_.status = Gather(parts_[next_], origins_[next_]);
    }
    if (whole_.status.ok()) {
      SubmitRest();
      return;
    }
    if (writes_ && parts_.size() > 1) {
      // Its own words would say that nothing was done.
      const std::string cause(kv::IsLeaderless(whole_.status)
                                  ? "there is no leader; see `ebbkv status`"
                                  : whole_.status.message());
      whole_.status = absl::UnknownError(absl::StrCat(
          "the write spans regions, and may have been made in only some; in one of them, ", cause));
    }
    done_();
  }

  absl::Status Gather(Request& part, std::span<const size_t> origins) {
    if (!part.status.ok()) return part.status;
    whole_.now = std::max(whole_.now, part.now);
    for (size_t i = 0; i < origins.size(); ++i) {
      reply_bytes_ += std::ssize(part.results[i].value);
      // Only a range has several parts, and of those only a count has a number.
      Result& result = whole_.results[origins[i]];
      part.results[i].number += result.number;
      result = std::move(part.results[i]);
    }
    if (reply_bytes_ <= kMaxTransferBytes) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("the request would return over the limit of ",
                                                   FormatBytes(kMaxTransferBytes),
                                                   "; split it up"));
  }

  kv::Gateway& gateway_;
  Request& whole_;
  const bool writes_;
  const bool until_found_;
  absl::AnyInvocable<void()> done_;
  std::vector<Request> parts_;
  std::vector<std::vector<size_t>>
      origins_;  // For each part: where its commands were in the whole.
  absl::flat_hash_map<std::string, size_t> part_at_;
  size_t next_ = 0;
  int64_t reply_bytes_ = 0;
};

}  // namespace

void AnswerInParts(kv::Gateway& gateway, const Atlas& atlas, Request& request,
                   absl::AnyInvocable<void()> done) {
  request.results.clear();
  request.status = absl::OkStatus();
  request.results.resize(request.commands.size());
  if (kv::Opening<kv::Scan>(request) != nullptr) {
    std::make_shared<ScanAcross>(gateway, atlas, request, std::move(done))->ScanPiece();
  } else {
    std::make_shared<Scatter>(gateway, atlas, request, std::move(done))->SubmitRest();
  }
}

}  // namespace ebbkv::coordinator

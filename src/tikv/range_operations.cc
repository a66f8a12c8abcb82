#include <lzma.h>

#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tikv/operation.h"

// Scans and the checksum.
namespace ebbkv::tikv {
namespace {

using google::protobuf::RepeatedPtrField;
using kvrpcpb::KvPair;

constexpr int kMaxRanges = 10'240;
// What a pair takes in memory, beyond its bytes.
constexpr int64_t kPairOverheadBytes = 128;

// Unless asked, it is never cut short for time or size: to TiKV's clients, a short page means the
// end of the region.
class Scan : public Reading {
 public:
  struct Options {
    uint32_t limit;  // For each range.
    bool key_only;
    bool reverse;
  };

  Scan(std::vector<KeyRange> ranges, Options options, std::string prefix,
       RepeatedPtrField<KvPair>& pairs)
      : Reading(std::move(ranges), options.reverse ? Direction::kReverse : Direction::kForward),
        options_(options),
        prefix_(std::move(prefix)),
        pairs_(pairs) {}

  int64_t wanted_items() const override { return options_.limit - taken_; }
  bool wants_values() const override { return !options_.key_only; }

  bool Visit(const Item& item) override {
    const std::string_view value = options_.key_only ? "" : item.value;
    if (!Reserve(kPairOverheadBytes + std::ssize(item.key) + std::ssize(value))) return false;
    KvPair& pair = *pairs_.Add();
    pair.set_key(absl::StrCat(prefix_, item.key));
    pair.set_value(value);
    return ++taken_ < options_.limit;
  }

 private:
  bool WantsMoreOfRange() override {
    if (std::exchange(ranges_left_, remaining().size()) != remaining().size()) taken_ = 0;
    return taken_ < options_.limit;
  }

  Options options_;
  std::string prefix_;
  RepeatedPtrField<KvPair>& pairs_;
  size_t ranges_left_ = 0;
  uint32_t taken_ = 0;  // From this range.
};

// One range, for a client that bounds its pages by size.
class SizedScan final : public Scan {
 public:
  SizedScan(std::vector<KeyRange> ranges, Options options, std::string prefix,
            uint64_t enough_bytes, kvrpcpb::RawScanResponse& response)
      : Scan(std::move(ranges), options, std::move(prefix), *response.mutable_kvs()),
        enough_bytes_(enough_bytes),
        response_(response) {}

  bool Visit(const Item& item) override {
    const bool more = Scan::Visit(item);
    response_.set_had_enough(std::cmp_greater_equal(reserved(), enough_bytes_));
    return more && !response_.had_enough();
  }

 private:
  bool WantsAnotherStep() override { return !response_.had_enough(); }

  uint64_t enough_bytes_;
  kvrpcpb::RawScanResponse& response_;
};

class Checksum final : public Reading {
 public:
  Checksum(std::vector<KeyRange> ranges, std::string prefix, kvrpcpb::RawChecksumResponse& response)
      : Reading(std::move(ranges)), prefix_(std::move(prefix)), response_(response) {}

  bool Visit(const Item& item) override {
    uint64_t crc = 0;
    for (const std::string_view part : {std::string_view(prefix_), item.key, item.value}) {
      crc = lzma_crc64(reinterpret_cast<const uint8_t*>(part.data()), part.size(), crc);
      response_.set_total_bytes(response_.total_bytes() + part.size());
    }
    response_.set_checksum(response_.checksum() ^ crc);
    response_.set_total_kvs(response_.total_kvs() + 1);
    return true;
  }

 private:
  std::string prefix_;
  kvrpcpb::RawChecksumResponse& response_;
};

absl::StatusOr<KeyRange> ScanRange(Scope& scope, std::string_view start, std::string_view end,
                                   bool reverse) {
  if (reverse) std::swap(start, end);
  return scope.ClippedRange(start, end);
}

}  // namespace

absl::StatusOr<std::vector<KeyRange>> ClippedRanges(
    Scope& scope, const RepeatedPtrField<kvrpcpb::KeyRange>& ranges) {
  ABSL_RETURN_IF_ERROR(CheckCount(ranges.size(), kMaxRanges, "ranges"));
  std::vector<KeyRange> clipped;
  for (const auto& range : ranges) {
    ABSL_ASSIGN_OR_RETURN(clipped.emplace_back(),
                          scope.ClippedRange(range.start_key(), range.end_key()));
  }
  return clipped;
}

Operation PlanLookups(const Scope& scope, std::vector<KeyRange> ranges,
                      kvrpcpb::RawBatchGetResponse& response) {
  return {.reading = std::make_unique<Scan>(std::move(ranges), Scan::Options{.limit = 1},
                                            scope.prefix(), *response.mutable_pairs())};
}

Planned Plan(Scope& scope, kvrpcpb::RawScanRequest& request, kvrpcpb::RawScanResponse& response) {
  const Scan::Options options{request.limit(), request.key_only(), request.reverse()};
  std::vector<KeyRange> ranges;
  ABSL_ASSIGN_OR_RETURN(ranges.emplace_back(),
                        ScanRange(scope, request.start_key(), request.end_key(), options.reverse));
  if (request.enough_bytes() != 0) {
    return Operation{.reading =
                         std::make_unique<SizedScan>(std::move(ranges), options, scope.prefix(),
                                                     request.enough_bytes(), response)};
  }
  return Operation{.reading = std::make_unique<Scan>(std::move(ranges), options, scope.prefix(),
                                                     *response.mutable_kvs())};
}

Planned Plan(Scope& scope, kvrpcpb::RawBatchScanRequest& request,
             kvrpcpb::RawBatchScanResponse& response) {
  ABSL_RETURN_IF_ERROR(CheckCount(request.ranges_size(), kMaxRanges, "ranges"));
  const Scan::Options options{request.each_limit(), request.key_only(), request.reverse()};
  std::vector<KeyRange> ranges;
  for (int i = 0; i < request.ranges_size(); ++i) {
    const std::string_view start = request.ranges(i).start_key();
    std::string_view end = request.ranges(i).end_key();
    if (end.empty() && i + 1 < request.ranges_size()) end = request.ranges(i + 1).start_key();
    if (!end.empty() && (options.reverse ? start <= end : start >= end)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "Invalid KeyRanges: range ", i, " is empty or runs against the scan; check its ends"));
    }
    ABSL_ASSIGN_OR_RETURN(ranges.emplace_back(), ScanRange(scope, start, end, options.reverse));
  }
  return Operation{.reading = std::make_unique<Scan>(std::move(ranges), options, scope.prefix(),
                                                     *response.mutable_kvs())};
}

Planned Plan(Scope& scope, kvrpcpb::RawChecksumRequest& request,
             kvrpcpb::RawChecksumResponse& response) {
  if (request.algorithm() != kvrpcpb::Crc64_Xor) {
    return absl::InvalidArgumentError("unknown checksum algorithm; use Crc64_Xor");
  }
  ABSL_ASSIGN_OR_RETURN(auto ranges, ClippedRanges(scope, request.ranges()));
  return Operation{.reading =
                       std::make_unique<Checksum>(std::move(ranges), scope.prefix(), response)};
}

}  // namespace ebbkv::tikv

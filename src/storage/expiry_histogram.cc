#include "storage/expiry_histogram.h"

#include <algorithm>
#include <cmath>

namespace ebbkv::storage {
namespace {

constexpr double kQuantiles = 64;

double MillisBetween(Time from, Time to) { return static_cast<double>((to - from).count()); }

// Keeps unlike lifetimes, such as a minute and a month, out of one bucket however few their bytes.
bool FarApart(Time origin, Time earlier, Time later) {
  return MillisBetween(origin, later) > 1.5 * MillisBetween(origin, earlier) + 1000;
}

}  // namespace

ExpiryHistogram ExpiryHistogram::Decode(ByteReader& reader) {
  ExpiryHistogram histogram;
  for (auto count = reader.Read<uint32_t>(); count > 0 && reader.ok(); --count) {
    histogram.buckets_.push_back({.first = FromUnixMillis(reader.Read<int64_t>()),
                                  .last = FromUnixMillis(reader.Read<int64_t>()),
                                  .bytes = reader.Read<int64_t>()});
  }
  return histogram;
}

void ExpiryHistogram::Encode(std::string& out) const {
  AppendBigEndian(out, static_cast<uint32_t>(buckets_.size()));
  for (const Bucket& bucket : buckets_) {
    AppendBigEndian(out, ToUnixMillis(bucket.first));
    AppendBigEndian(out, ToUnixMillis(bucket.last));
    AppendBigEndian(out, bucket.bytes);
  }
}

int64_t ExpiryHistogram::ExpiredBy(Time time) const {
  int64_t expired = 0;
  for (const Bucket& bucket : buckets_) {
    if (time < bucket.first) break;
    const double share = (MillisBetween(bucket.first, std::min(time, bucket.last)) + 1) /
                         (MillisBetween(bucket.first, bucket.last) + 1);
    expired += static_cast<int64_t>(std::ceil(share * static_cast<double>(bucket.bytes)));
  }
  return expired;
}

bool ExpiryHistogram::MayHaveAny(Time after, Time by) const {
  return after < by &&
         std::ranges::any_of(
             buckets_,
             [&](const Bucket& bucket) { return bucket.first <= by && bucket.last > after; });
}

Deadline ExpiryHistogram::first_deadline() const {
  return buckets_.empty() ? Deadline() : buckets_.front().first;
}

Deadline ExpiryHistogram::last_deadline() const {
  return buckets_.empty() ? Deadline() : std::ranges::max(buckets_, {}, &Bucket::last).last;
}

void ExpiryHistogram::Add(Time deadline, int64_t bytes) {
  buckets_.insert(std::ranges::upper_bound(buckets_, deadline, {}, &Bucket::first),
                  {deadline, deadline, bytes});
}

// Multiples of the golden ratio, scrambled so that no periodic workload falls in step with them.
double ExpiryHistogram::Builder::NextRandom() {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  uint64_t bits = random_state_ += kGoldenRatio;
  bits = (bits ^ (bits >> 32)) * kGoldenRatio;
  bits = (bits ^ (bits >> 29)) * kGoldenRatio;
  return static_cast<double>((bits >> 11) + 1) * 0x1p-53;
}

void ExpiryHistogram::Builder::Add(Time deadline, int64_t bytes) {
  total_bytes_ += bytes;
  first_ = std::min(first_, deadline);
  last_ = std::max(last_, deadline);

  const double priority = static_cast<double>(bytes) / NextRandom();
  if (priority < threshold_) return;
  samples_.push_back({deadline, bytes, priority});
  while (samples_.size() > max_samples_) {
    threshold_ *= 2;
    std::erase_if(samples_, [&](const Sample& sample) { return sample.priority < threshold_; });
  }
}

ExpiryHistogram ExpiryHistogram::Builder::Build() const {
  ExpiryHistogram histogram;
  if (samples_.empty()) return histogram;

  // The extremes may not have been sampled, and an erasure deadline depends on the first.
  std::vector<std::pair<Time, double>> weights = {{first_, 0}, {last_, 0}};
  double total_weight = 0;
  for (const Sample& sample : samples_) {
    weights.emplace_back(sample.deadline, std::max(static_cast<double>(sample.bytes), threshold_));
    total_weight += weights.back().second;
  }
  std::ranges::sort(weights);

  auto& buckets = histogram.buckets_;
  const auto total = static_cast<double>(total_bytes_);
  double weight_so_far = 0;
  int64_t bytes_so_far = 0;
  for (const auto& [deadline, weight] : weights) {
    weight_so_far += weight;
    const int64_t bytes = std::llround(weight_so_far / total_weight * total) - bytes_so_far;
    bytes_so_far += bytes;
    const bool fits = !buckets.empty() &&
                      (deadline == buckets.back().last ||
                       (static_cast<double>(buckets.back().bytes + bytes) <= total / kQuantiles &&
                        !FarApart(first_, buckets.back().first, deadline)));
    if (!fits) buckets.push_back({deadline, deadline, 0});
    buckets.back().last = deadline;
    buckets.back().bytes += bytes;
  }
  return histogram;
}

}  // namespace ebbkv::storage

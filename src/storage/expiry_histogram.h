#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/coding.h"
#include "base/time.h"

namespace ebbkv::storage {

// How many bytes of a set of records have expired by any time, past or future.
// The total and the first and last deadline are exact; in between it is within about 2%.
class ExpiryHistogram {
 public:
  class Builder;

  static ExpiryHistogram Decode(ByteReader& reader);
  void Encode(std::string& out) const;

  int64_t ExpiredBy(Time time) const;
  // Whether, by its samples, a deadline may be after `after` and at or before `by`.
  bool MayHaveAny(Time after, Time by) const;
  Deadline first_deadline() const;
  Deadline last_deadline() const;

  // Adds bytes that all expire at once.
  void Add(Time deadline, int64_t bytes);

 private:
  struct Bucket {
    Time first;
    Time last;
    int64_t bytes;
  };

  std::vector<Bucket> buckets_;  // In order of `first`.
};

// Takes records in any order, in constant memory, by keeping a sample weighted by size.
class ExpiryHistogram::Builder {
 public:
  explicit Builder(size_t max_samples = 8192) : max_samples_(max_samples) {}

  void Add(Time deadline, int64_t bytes);
  ExpiryHistogram Build() const;

 private:
  struct Sample {
    Time deadline;
    int64_t bytes;
    double priority;  // Bytes over a random number in (0, 1].
  };

  double NextRandom();

  size_t max_samples_;
  std::vector<Sample> samples_;  // The records whose priority is at least `threshold_`.
  double threshold_ = 1;
  uint64_t random_state_ = 0;
  int64_t total_bytes_ = 0;
  Time first_ = Time::max();
  Time last_ = Time::min();
};

}  // namespace ebbkv::storage

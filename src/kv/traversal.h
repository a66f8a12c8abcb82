#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "base/key_range.h"
#include "base/time.h"

namespace ebbkv::kv {

// A caller's own reading of key ranges, which a region carries out in steps of a few milliseconds.
// It takes no snapshot: each step sees the keys as they are then. Called on one thread at a time.
class Traversal {
 public:
  // Valid only during the visit.
  struct Item {
    std::string_view key;  // As its client knows it.
    std::string_view value;
    std::optional<Millis> ttl;  // Positive.
  };

  explicit Traversal(Direction direction = Direction::kForward) : direction_(direction) {}
  virtual ~Traversal() = default;

  Direction direction() const { return direction_; }

  // These spare a gateway that has to fetch the keys: the most that the next step can use, and
  // whether it looks at their values.
  virtual int64_t wanted_items() const { return std::numeric_limits<int64_t>::max(); }
  virtual bool wants_values() const { return true; }

  // The range for the next step, which narrows it to what is left. Null ends the traversal.
  virtual KeyRange* NextRange() = 0;
  // Is shown each live key. False ends the step.
  virtual bool Visit(const Item& item) = 0;

 private:
  Direction direction_;
};

}  // namespace ebbkv::kv

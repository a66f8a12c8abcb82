#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "kv/command.h"

namespace ebbkv::coordinator {

// A request as its client saw it. The times count events.
struct Exchange {
  enum class Outcome : uint8_t { kDone, kNotDone, kUnknown };

  std::vector<kv::Command> commands;
  int64_t sent = 0;
  int64_t answered = 0;
  Outcome outcome = Outcome::kUnknown;
  std::vector<std::optional<std::string>> seen;  // By each command, if it was done.
};

// Clients' requests, and what has to hold for their answers. Each has keys of its own, all over the
// range that the nemesis splits.
struct Workload {
  std::string name;
  // `id` is new each time.
  std::function<std::vector<kv::Command>(std::mt19937_64& random, int64_t id)> next;
  std::vector<kv::Command> read_all;
  // What is wrong with a history that ends with `read_all` done, or nothing.
  std::function<std::string(const std::vector<Exchange>&)> check;
};

// Transfers between accounts, whose sum each reader must find to be zero.
Workload Bank();
// Appends to lists, whose history must be strictly serializable.
Workload ListAppend();
// Two keys that are written and renewed together. They must also expire together, and for good.
Workload Twins();

}  // namespace ebbkv::coordinator

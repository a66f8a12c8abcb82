#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/synchronization/mutex.h"
#include "redis/reply.h"

namespace ebbkv::redis {

// Who a connection is, and what it has chosen.
struct Client {
  int64_t id = 0;
  std::string address;
  std::string local_address;
  int64_t connected_at = 0;  // In seconds of the server's uptime.

  bool authenticated = false;
  Protocol protocol = Protocol::kResp2;
  int database = 0;
  std::string name;
  std::string library_name;
  std::string library_version;

  bool operator==(const Client&) const = default;
};

// The open connections, for CLIENT LIST. Thread-safe.
class ClientList {
 public:
  void Put(const Client& client) {
    const absl::MutexLock lock(mutex_);
    clients_[client.id] = client;
  }

  void Remove(int64_t id) {
    const absl::MutexLock lock(mutex_);
    clients_.erase(id);
  }

  std::vector<Client> All() const {
    const absl::MutexLock lock(mutex_);
    std::vector<Client> all;
    for (const auto& [id, client] : clients_) all.push_back(client);
    return all;
  }

 private:
  mutable absl::Mutex mutex_;
  absl::btree_map<int64_t, Client> clients_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::redis

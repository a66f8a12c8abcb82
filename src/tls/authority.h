#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/time.h"

namespace ebbkv::tls {

// Both in PEM. The key is P-256, and is not encrypted.
struct Credentials {
  std::string cert;
  std::string key;
};

struct Subject {
  std::string name;
  // The names and IP addresses at which a node serves. A client has none, and cannot serve.
  std::vector<std::string> hosts;
};

// A certificate authority that signs for the nodes and clients of one cluster.
class Authority {
 public:
  static absl::StatusOr<Credentials> Create(Time now, Millis lifetime);
  // InvalidArgument unless they are an authority's certificate and its key.
  static absl::StatusOr<Authority> Load(const Credentials& own);

  // With a new key. It ends no later than the authority's own.
  absl::StatusOr<Credentials> Issue(const Subject& subject, Time now, Millis lifetime) const;
  // Whether it has issued them, to just that subject, and they are still good `at` that time.
  bool HasIssued(const Credentials& credentials, const Subject& subject, Time at) const;

 private:
  struct Pair;

  explicit Authority(std::shared_ptr<const Pair> own) : own_(std::move(own)) {}

  std::shared_ptr<const Pair> own_;
};

// When a certificate in PEM ends. InvalidArgument if it is none.
absl::StatusOr<Time> EndOf(const std::string& cert);
// Whether clients that dial that name or IP address would accept it.
bool Names(const std::string& cert, const std::string& host);
// Whether it leads, through the certificates after it, to an authority in that file. At any time.
bool IsTrustedBy(const std::string& chain, const std::string& authorities_path);

}  // namespace ebbkv::tls

#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "tls/files.h"

struct ssl_ctx_st;

namespace ebbkv::tls {

// The loaded files that sessions are made from. Thread-safe, and cheap to copy.
class Context {
 public:
  // Loads those of `files` that are given. The error names the flag of the one at fault.
  static absl::StatusOr<Context> Load(const Files& files);

  // FailedPrecondition if our own certificate has expired.
  absl::Status CheckExpiry() const;

 private:
  friend class Session;
  Context();

  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace ebbkv::tls

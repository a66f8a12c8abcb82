#pragma once

#include <string>

namespace ebbkv::tls {

// The paths of PEM files. Each is empty if it was not given.
struct Files {
  // As `ebbkv cert` lays them out, and a Secret of Kubernetes.
  static Files In(const std::string& dir) {
    return {dir + "/tls.crt", dir + "/tls.key", dir + "/ca.crt"};
  }

  std::string cert;  // Ours, followed by any intermediate certificates.
  std::string key;
  std::string ca;         // Who signs the other side's certificate.
  bool demanded = false;  // A client is to use TLS even with none of the files.

  bool in_use() const { return demanded || !cert.empty() || !ca.empty(); }
};

}  // namespace ebbkv::tls

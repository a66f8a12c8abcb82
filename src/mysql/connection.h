#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/url.h"

struct st_mysql;
struct st_mysql_stmt;

namespace ebbkv::mysql {

// Bytes that no character set applies to. A plain string_view is UTF-8.
struct Bytes {
  bool operator==(const Bytes&) const = default;

  std::string_view bytes;
};
// The first is NULL. It borrows its bytes.
using Parameter = std::variant<std::monostate, int64_t, uint64_t, std::string_view, Bytes>;

// A name of a database, a table or a column, as a statement has to spell it.
std::string Quoted(std::string_view name);

// To MySQL or MariaDB. Unavailable means that a new connection may do better. Not thread-safe.
class Connection {
 public:
  // Takes the settings socket, tls-ca, tls-cert and tls-key from `url`. Without tls-ca, it uses TLS
  // if the server offers that, and does not check the certificate.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(Url& url);
  ~Connection();

  // Prepares the statement when it is first given.
  absl::Status Execute(const std::string& statement, std::span<const Parameter> parameters = {});
  // The same for one that gives rows of short texts. NULL is empty.
  absl::StatusOr<std::vector<std::vector<std::string>>> Query(
      const std::string& statement, std::span<const Parameter> parameters);

 private:
  Connection(st_mysql* handle, std::string address)
      : handle_(handle), address_(std::move(address)) {}

  absl::StatusOr<st_mysql_stmt*> Run(const std::string& statement,
                                     std::span<const Parameter> parameters);
  absl::Status Failure(unsigned code, std::string_view message) const;
  void ForgetStatements();

  st_mysql* const handle_;
  const std::string address_;
  absl::flat_hash_map<std::string, st_mysql_stmt*> statements_;
};

}  // namespace ebbkv::mysql

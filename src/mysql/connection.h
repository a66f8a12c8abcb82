#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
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

// A text, as a statement can spell it in any SQL mode.
std::string Literal(std::string_view text);

// The name of its character set. Empty if the number is not known.
std::string_view CharsetOfCollation(int number);

// The number that the server or the library gave an error of a Connection, or else 0.
unsigned ErrorNumberOf(const absl::Status& status);

// To MySQL or MariaDB. Unavailable means that a new connection may do better. Not thread-safe.
class Connection {
 public:
  // Takes the settings socket, tls-ca, tls-cert and tls-key from `url`. Without tls-ca, it uses TLS
  // if the server offers that, and does not check the certificate.
  // The default `patience` for a reply is above InnoDB's wait for a lock, which says more.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(
      Url& url, std::chrono::seconds patience = std::chrono::minutes(2));
  ~Connection();

  // Prepares the statement when it is first given.
  absl::Status Execute(const std::string& statement, std::span<const Parameter> parameters = {});
  // The same for one that gives rows of short texts. NULL is empty.
  absl::StatusOr<std::vector<std::vector<std::string>>> Query(
      const std::string& statement, std::span<const Parameter> parameters);

  // Runs a statement as it is written, and visits its rows as they come. A field is empty for NULL.
  // If `visit` fails, the connection is of no more use.
  using Fields = std::span<const std::optional<std::string_view>>;
  absl::Status Select(std::string_view statement, absl::FunctionRef<absl::Status(Fields)> visit);
  // The same for few rows, or none. NULL is an empty text.
  absl::StatusOr<std::vector<std::vector<std::string>>> Ask(std::string_view statement);

  // Sends a command of the protocol that the library has no call for, such as a binlog dump.
  absl::Status Send(uint8_t command, std::string_view arguments);
  // The next packet of its reply, which lasts until the next call.
  absl::StatusOr<std::string_view> Receive();

  bool is_mariadb() const;
  // Such as 80402.
  int version() const;

 private:
  Connection(st_mysql* handle, std::string address)
      : handle_(handle), address_(std::move(address)) {}

  absl::StatusOr<st_mysql_stmt*> Run(const std::string& statement,
                                     std::span<const Parameter> parameters);
  absl::Status Failure(unsigned code, std::string_view message) const;
  absl::Status LastFailure() const;
  void ForgetStatements();

  st_mysql* const handle_;
  const std::string address_;
  absl::flat_hash_map<std::string, st_mysql_stmt*> statements_;
};

}  // namespace ebbkv::mysql

#include "mysql/connection.h"

#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/functional/overload.h"
#include "absl/status/status_macros.h"
#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/address.h"

namespace ebbkv::mysql {
namespace {

constexpr unsigned kConnectSeconds = 10;
constexpr std::string_view kErrorNumberMark = "ebbkv.MysqlError";
// A server has some thousands for all its clients.
constexpr size_t kMaxStatements = 512;
constexpr size_t kMaxFieldBytes = 1024;

bool MayPass(unsigned code) {
  constexpr auto kPassing = std::to_array<unsigned>(
      {CR_CONNECTION_ERROR,     CR_CONN_HOST_ERROR,   CR_UNKNOWN_HOST,
       CR_SERVER_GONE_ERROR,    CR_SERVER_LOST,       CR_SSL_CONNECTION_ERROR,
       ER_CON_COUNT_ERROR,      ER_SERVER_SHUTDOWN,   ER_DISK_FULL,
       ER_RECORD_FILE_FULL,     ER_LOCK_WAIT_TIMEOUT, ER_LOCK_DEADLOCK,
       ER_QUERY_INTERRUPTED,    ER_CONNECTION_KILLED, ER_OPTION_PREVENTS_STATEMENT,
       ER_READ_ONLY_MODE,       ER_NEED_REPREPARE,    ER_NET_READ_ERROR,
       ER_NET_READ_INTERRUPTED, ER_NET_ERROR_ON_WRITE});
  return std::ranges::contains(kPassing, code);
}

MYSQL_BIND Bind(const Parameter& parameter) {
  MYSQL_BIND bind{};
  const auto point_at = [&](enum_field_types type, const void* data, size_t size) {
    bind.buffer_type = type;
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): results have the same struct.
    bind.buffer = const_cast<void*>(data != nullptr ? data : "");
    bind.buffer_length = size;
  };
  std::visit(
      absl::Overload{
          [&](std::monostate) { bind.buffer_type = MYSQL_TYPE_NULL; },
          [&](const int64_t& number) { point_at(MYSQL_TYPE_LONGLONG, &number, sizeof number); },
          [&](const uint64_t& number) { point_at(MYSQL_TYPE_LONGLONG, &number, sizeof number); },
          [&](std::string_view text) { point_at(MYSQL_TYPE_STRING, text.data(), text.size()); },
          [&](Bytes blob) { point_at(MYSQL_TYPE_BLOB, blob.bytes.data(), blob.bytes.size()); }},
      parameter);
  bind.is_unsigned = static_cast<my_bool>(std::holds_alternative<uint64_t>(parameter));
  return bind;
}

void SetOptions(MYSQL* handle, Url& url, unsigned reply_seconds) {
  const unsigned no = 0;
  const my_bool yes = 1;
  const auto checks_server = static_cast<my_bool>(url.settings.contains("tls-ca"));
  mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &kConnectSeconds);
  mysql_options(handle, MYSQL_OPT_READ_TIMEOUT, &reply_seconds);
  mysql_options(handle, MYSQL_OPT_WRITE_TIMEOUT, &reply_seconds);
  mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &no);  // Or the server could ask for our files.
  mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &yes);
  mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &checks_server);
  for (const auto& [name, option] :
       {std::pair("tls-ca", MYSQL_OPT_SSL_CA), std::pair("tls-cert", MYSQL_OPT_SSL_CERT),
        std::pair("tls-key", MYSQL_OPT_SSL_KEY)}) {
    if (const auto path = url.Take(name)) mysql_options(handle, option, path->c_str());
  }
}

}  // namespace

std::string Quoted(std::string_view name) {
  return absl::StrCat("`", absl::StrReplaceAll(name, {{"`", "``"}}), "`");
}

std::string Literal(std::string_view text) {
  return absl::StrCat("_utf8mb4 x'", absl::BytesToHexString(text), "'");
}

std::string_view CharsetOfCollation(int number) {
  const MARIADB_CHARSET_INFO* info = mariadb_get_charset_by_nr(number);
  return info != nullptr ? info->csname : "";
}

unsigned ErrorNumberOf(const absl::Status& status) {
  const std::string digits(status.GetPayload(kErrorNumberMark).value_or(absl::Cord()));
  unsigned number = 0;
  return absl::SimpleAtoi(digits, &number) ? number : 0;
}

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(Url& url,
                                                             std::chrono::seconds patience) {
  const std::optional<std::string> socket = url.Take("socket");
  std::string host = "localhost";
  unsigned port = 0;
  if (!socket) {
    const bool has_port = url.hosts.contains(':') && !url.hosts.ends_with(']');
    ABSL_ASSIGN_OR_RETURN(host, ParseHostPort(has_port ? url.hosts : url.hosts + ":3306"));
    const size_t colon = host.rfind(':');
    if (!absl::SimpleAtoi(host.substr(colon + 1), &port)) port = 0;
    host = std::string(absl::StripSuffix(absl::StripPrefix(host.substr(0, colon), "["), "]"));
  }
  std::unique_ptr<Connection> connection(
      new Connection(mysql_init(nullptr), socket.value_or(url.hosts)));
  MYSQL* handle = connection->handle_;
  SetOptions(handle, url, patience.count());
  const unsigned protocol = socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
  mysql_options(handle, MYSQL_OPT_PROTOCOL, &protocol);
  if (mysql_real_connect(handle, host.c_str(), url.user.c_str(), url.password.c_str(), nullptr,
                         port, socket ? socket->c_str() : nullptr, 0) == nullptr) {
    return connection->LastFailure();
  }
  return connection;
}

Connection::~Connection() {
  ForgetStatements();
  mysql_close(handle_);
}

void Connection::ForgetStatements() {
  for (const auto& [text, statement] : std::exchange(statements_, {})) mysql_stmt_close(statement);
}

absl::Status Connection::Failure(unsigned code, std::string_view message) const {
  const std::string cause =
      absl::StrCat("MySQL at ", address_, ": ", message, " (error ", code, ")");
  absl::Status status =
      absl::InvalidArgumentError(cause + "; mend that on the server, and run this again");
  if (MayPass(code)) {
    status = absl::UnavailableError(cause + "; check that it runs, and see its log");
  } else if (code == ER_ACCESS_DENIED_ERROR) {
    status = absl::PermissionDeniedError(cause + "; check the user and the password");
  }
  status.SetPayload(kErrorNumberMark, absl::Cord(absl::StrCat(code)));
  return status;
}

absl::Status Connection::LastFailure() const {
  return Failure(mysql_errno(handle_), mysql_error(handle_));
}

absl::StatusOr<MYSQL_STMT*> Connection::Run(const std::string& statement,
                                            std::span<const Parameter> parameters) {
  if (!statements_.contains(statement)) {
    if (statements_.size() == kMaxStatements) ForgetStatements();
    std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> fresh(mysql_stmt_init(handle_),
                                                                   mysql_stmt_close);
    if (mysql_stmt_prepare(fresh.get(), statement.data(), statement.size()) != 0) {
      return Failure(mysql_stmt_errno(fresh.get()), mysql_stmt_error(fresh.get()));
    }
    statements_[statement] = fresh.release();
  }
  MYSQL_STMT* prepared = statements_[statement];
  std::vector<MYSQL_BIND> binds(parameters.size());
  std::ranges::transform(parameters, binds.begin(), Bind);
  if (mysql_stmt_bind_param(prepared, binds.data()) != 0 || mysql_stmt_execute(prepared) != 0) {
    return Failure(mysql_stmt_errno(prepared), mysql_stmt_error(prepared));
  }
  return prepared;
}

absl::Status Connection::Execute(const std::string& statement,
                                 std::span<const Parameter> parameters) {
  return Run(statement, parameters).status();
}

absl::StatusOr<std::vector<std::vector<std::string>>> Connection::Query(
    const std::string& statement, std::span<const Parameter> parameters) {
  ABSL_ASSIGN_OR_RETURN(MYSQL_STMT * prepared, Run(statement, parameters));
  struct Field {
    std::array<char, kMaxFieldBytes> bytes;
    unsigned long size;  // NOLINT(google-runtime-int): as the library has it.
    my_bool is_null;
  };
  std::vector<Field> fields(mysql_stmt_field_count(prepared));
  std::vector<MYSQL_BIND> binds(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    binds[i].buffer_type = MYSQL_TYPE_STRING;
    binds[i].buffer = fields[i].bytes.data();
    binds[i].buffer_length = kMaxFieldBytes;
    binds[i].length = &fields[i].size;
    binds[i].is_null = &fields[i].is_null;
  }
  mysql_stmt_bind_result(prepared, binds.data());
  std::vector<std::vector<std::string>> rows;
  for (int outcome = mysql_stmt_fetch(prepared); outcome != MYSQL_NO_DATA;
       outcome = mysql_stmt_fetch(prepared)) {
    if (outcome == 1) return Failure(mysql_stmt_errno(prepared), mysql_stmt_error(prepared));
    std::vector<std::string>& row = rows.emplace_back();
    for (const Field& field : fields) {
      row.emplace_back(field.bytes.data(),
                       field.is_null != 0 ? 0 : std::min(field.size, kMaxFieldBytes));
    }
  }
  return rows;
}

absl::Status Connection::Select(std::string_view statement,
                                absl::FunctionRef<absl::Status(Fields)> visit) {
  if (mysql_real_query(handle_, statement.data(), statement.size()) != 0) return LastFailure();
  if (mysql_field_count(handle_) == 0) return absl::OkStatus();
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(mysql_use_result(handle_),
                                                                        mysql_free_result);
  if (result == nullptr) return LastFailure();
  std::vector<std::optional<std::string_view>> fields(mysql_num_fields(result.get()));
  while (const char* const* row = mysql_fetch_row(result.get())) {
    const auto* sizes = mysql_fetch_lengths(result.get());
    for (size_t i = 0; i < fields.size(); ++i) {
      fields[i].reset();
      if (row[i] != nullptr) fields[i].emplace(row[i], sizes[i]);
    }
    if (absl::Status status = visit(fields); !status.ok()) {
      mariadb_cancel(handle_);  // Or freeing the result would read all the rest.
      return status;
    }
  }
  return mysql_errno(handle_) == 0 ? absl::OkStatus() : LastFailure();
}

absl::StatusOr<std::vector<std::vector<std::string>>> Connection::Ask(std::string_view statement) {
  std::vector<std::vector<std::string>> rows;
  ABSL_RETURN_IF_ERROR(Select(statement, [&](Fields fields) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const auto& field : fields) row.emplace_back(field.value_or(""));
    return absl::OkStatus();
  }));
  return rows;
}

absl::Status Connection::Send(uint8_t command, std::string_view arguments) {
  const int failed =
      handle_->methods->db_command(handle_, static_cast<enum_server_command>(command),
                                   arguments.data(), arguments.size(), /*skip_check=*/1, nullptr);
  return failed == 0 ? absl::OkStatus() : LastFailure();
}

absl::StatusOr<std::string_view> Connection::Receive() {
  const size_t size = mysql_net_read_packet(handle_);
  if (static_cast<uint32_t>(size) == packet_error) return LastFailure();
  return std::string_view(reinterpret_cast<const char*>(handle_->net.read_pos), size);
}

bool Connection::is_mariadb() const { return mariadb_connection(handle_) != 0; }

int Connection::version() const { return static_cast<int>(mysql_get_server_version(handle_)); }

}  // namespace ebbkv::mysql

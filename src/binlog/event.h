#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

// What the events of a binlog say, whether MySQL or MariaDB wrote them. They borrow their bytes.
namespace ebbkv::binlog {

// Names a transaction.
struct Gtid {
  // MySQL's UUID, then a colon and the tag if it has one. Or MariaDB's domain. Empty for none.
  std::string origin;
  uint32_t server = 0;  // Only in MariaDB.
  uint64_t sequence = 0;
};

// The first event of a transaction, or of a statement that is in none.
struct Begin {
  Gtid gtid;
  bool opens = false;  // It stands for BEGIN too.
  bool is_xa = false;  // And for XA START.
};

struct Commit {};

// Ends the first phase of an XA transaction.
struct Prepare {
  bool commits = false;
};

struct Statement {
  std::string_view database;  // The session's.
  std::string_view text;
  int collation = 0;  // The number of the one that it is written in, if that is known.
  uint64_t sql_mode = 0;
};

// Comes before the rows of a table in each statement.
struct TableMap {
  uint64_t id = 0;
  std::string_view database;
  std::string_view table;
  std::string_view columns;  // For ReadLayout().
};

struct Rows {
  // In the order of rows::EventKind.
  enum class Kind : uint8_t { kInsert, kUpdate, kDelete };

  Kind kind = Kind::kInsert;
  uint64_t table_id = 0;
  bool may_be_partial = false;  // JSON may be given as a change to the old value.
  uint64_t width = 0;
  // Bitmaps of the columns in each row. Only an update has a second row, the new one.
  std::string_view first_columns;
  std::string_view second_columns;
  std::string_view images;
};

// The events that follow are of this file.
struct Rotate {
  std::string_view file;
  uint64_t offset = 0;
};

// There is nothing more to send for now.
struct Heartbeat {};

// Changes may be missing from the binlog here.
struct Incident {
  std::string_view message;
};

// One that changes no row.
struct Filler {};

struct Event {
  uint32_t seconds = 0;  // The Unix time at which its statement began.
  uint64_t end = 0;      // The low 32 bits of the offset after it, or 0.
  std::variant<Filler, Begin, Commit, Prepare, Statement, TableMap, Rows, Rotate, Heartbeat,
               Incident>
      body;
};

}  // namespace ebbkv::binlog

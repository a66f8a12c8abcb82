#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "binlog/event.h"
#include "rows/table.h"

namespace ebbkv::sync {

// What a statement in the binlog does to a table. It errs toward more.
struct Effect {
  enum class Kind : uint8_t {
    kChanges,  // Its rows or its columns, in any way.
    kRekeys,   // Only its indexes, of which one may be unique.
    kEnsures,  // Creates it unless it exists.
    kTruncates,
    kDrops,     // With no table, all of that database.
    kWrites,    // Rows that the binlog does not have. With no name, to any table.
    kMayWrite,  // The same, unless the name is that of an alias or a column.
  };

  bool operator==(const Effect&) const = default;

  Kind kind;
  rows::TableName name;
};

struct Meaning {
  enum class Control : uint8_t {
    kNone,
    kBegin,
    kCommit,
    kRollback,
    kRollbackToSavepoint,
    kXaStart,
    kXaEnd,
    kXaCommit,
    kXaRollback,
  };

  Control control = Control::kNone;
  std::string xid;
  std::vector<Effect> effects;
};

Meaning Interpret(const binlog::Statement& statement);

}  // namespace ebbkv::sync

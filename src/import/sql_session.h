#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "import/options.h"
#include "import/sql_lexer.h"
#include "rows/encoder.h"

namespace ebbkv::import {

// How the literals of an INSERT are to be read.
struct Literals {
  const rows::Charset* charset = nullptr;  // Null for the bytes that each column stores.
  rows::Zones zones;
};

// The variables that a dump sets, as a server would keep them for its connection.
class SqlSession {
 public:
  // Takes what follows SET.
  void Set(Lexer lexer);

  // In lower case, with an @ for a user's. Empty if it has the server's default.
  std::optional<std::string> Get(const std::string& name) const;
  absl::StatusOr<Literals> literals(const Options& options) const;

 private:
  void Assign(Lexer item);

  std::map<std::string, std::optional<std::string>> variables_;
};

}  // namespace ebbkv::import

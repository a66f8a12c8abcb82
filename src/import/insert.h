#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "import/piece.h"
#include "import/sql_lexer.h"
#include "import/sql_session.h"
#include "rows/rules.h"

// An INSERT may be longer than memory, so it is cut between its rows.
namespace ebbkv::import {

// An INSERT or a REPLACE, up to its first row.
struct InsertHead {
  // Empty if it is not one with VALUES.
  static std::optional<InsertHead> Read(Lexer& lexer);

  std::string text;
  rows::TableName table;
  std::vector<std::string> columns;  // Empty for all.
};

// Finds the ends of rows. It takes statements that repeat one head for one.
class InsertCutter {
 public:
  InsertCutter(std::string head, std::string delimiter)
      : head_(std::move(head)), delimiter_(std::move(delimiter)) {}

  // How much of `rest` is whole rows, with what separates them.
  absl::StatusOr<size_t> Take(const Piece& rest, bool is_last);
  bool has_ended() const { return has_ended_; }

 private:
  const std::string head_;
  const std::string delimiter_;
  bool has_ended_ = false;
};

// Parses what an InsertCutter takes.
absl::StatusOr<std::shared_ptr<const RowParser>> MakeInsertParser(
    const Reading& reading, const InsertHead& head, std::shared_ptr<const rows::Mapping> mapping,
    const Literals& literals);

}  // namespace ebbkv::import

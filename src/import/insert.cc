#include "import/insert.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "import/literal.h"

namespace ebbkv::import {
namespace {

// As Lexer::rest(), but quick where there is no comment.
std::string_view PastSpaces(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  const bool may_be_comment = text.starts_with('/') || text.starts_with("--") ||
                              text.starts_with('#') || text.starts_with('*');
  return may_be_comment ? Lexer(text).rest() : text;
}

class InsertParser final : public RowParser {
 public:
  InsertParser(const Reading& reading, std::string head,
               std::shared_ptr<const rows::Mapping> mapping, rows::ColumnList columns,
               const Literals& literals)
      : reading_(reading),
        head_(std::move(head)),
        mapping_(std::move(mapping)),
        columns_(std::move(columns)),
        literals_(literals) {}

  absl::Status Parse(const Piece& piece, RowSink& sink) const override {
    rows::RowEncoder encoder(*mapping_, literals_.zones);
    std::vector<rows::Cell> cells(mapping_->source.columns.size());
    std::vector<std::string> scratch(cells.size());
    for (std::string_view rest = PastSpaces(piece.text); !rest.empty(); rest = PastSpaces(rest)) {
      // The cutter has checked what lies between rows.
      if (!rest.starts_with('(')) {
        if (!absl::ConsumePrefix(&rest, head_)) rest.remove_prefix(1);
        continue;
      }
      const char* at = rest.data();
      absl::Status status = ReadRow(rest, cells, scratch);
      if (status.ok()) status = encoder.Encode(cells);
      if (!status.ok()) return piece.Fault(at, status.message());
      const Deadline deadline = encoder.deadline() ? encoder.deadline() : reading_.default_deadline;
      ABSL_RETURN_IF_ERROR(sink.Add(at, encoder.key(), {encoder.value(), deadline}));
    }
    if (const rows::Column* column = encoder.undecodable()) {
      reading_.progress.Warn(absl::StrCat("column ", column->name, " of ",
                                          mapping_->source.name.ToString(),
                                          " has bytes that are no text, which are kept in base64; "
                                          "if the dump is not in UTF-8, give --encoding"));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ReadRow(std::string_view& text, std::vector<rows::Cell>& cells,
                       std::vector<std::string>& scratch) const {
    for (const size_t i : columns_) {
      if (text.starts_with(')')) return WrongCount("fewer");
      const rows::Column& column = mapping_->source.columns[i];
      const std::string_view literal = text = PastSpaces(text.substr(1));
      const bool is_read = ReadLiteral(text, column, literals_.charset, cells[i], scratch[i]);
      text = PastSpaces(text);
      if (!is_read || !(text.starts_with(',') || text.starts_with(')'))) {
        return absl::InvalidArgumentError(absl::StrCat(
            "column ", column.name, " has no plain value at ", Quoted(literal.substr(0, 30)),
            "; write a number, a string or NULL, as a dump does"));
      }
    }
    return absl::ConsumePrefix(&text, ")") ? absl::OkStatus() : WrongCount("more");
  }

  absl::Status WrongCount(std::string_view which) const {
    return absl::InvalidArgumentError(absl::StrCat("the row has ", which, " values than the ",
                                                   columns_.size(), " columns of ",
                                                   mapping_->source.name.ToString(), "; mend it"));
  }

  const Reading& reading_;
  const std::string head_;
  const std::shared_ptr<const rows::Mapping> mapping_;
  const rows::ColumnList columns_;  // In the order of a row's values.
  const Literals literals_;
};

}  // namespace

std::optional<InsertHead> InsertHead::Read(Lexer& lexer) {
  const char* begin = lexer.Next().text.data();
  while (lexer.Peek().IsAny({"LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "IGNORE", "INTO"})) {
    lexer.Next();
  }
  std::optional<rows::TableName> table = lexer.ReadTableName();
  if (!table) return std::nullopt;
  InsertHead head{.table = *std::move(table)};
  for (Lexer names(lexer.ReadGroup().value_or("")); !names.rest().empty();) {
    head.columns.push_back(Lexer(names.ReadItem()).Next().Value());
  }
  const Token values = lexer.Next();
  if (!values.IsAny({"VALUES", "VALUE"})) return std::nullopt;
  head.text.assign(begin, values.text.end());
  return head;
}

absl::StatusOr<size_t> InsertCutter::Take(const Piece& rest, bool is_last) {
  std::string_view text = rest.text;
  const char* row = nullptr;
  const char* fault = nullptr;  // Null while more text might mend it.
  while (!has_ended_) {
    std::string_view next = PastSpaces(text);
    row = next.data();
    if (next.size() > 1 && !next.starts_with('(')) {
      fault = "a row should begin here; mend the INSERT";
    }
    const size_t bytes = next.starts_with('(') ? GroupBytes(next) : std::string_view::npos;
    if (bytes == std::string_view::npos) break;
    next = PastSpaces(next.substr(bytes));
    if (absl::ConsumePrefix(&next, delimiter_)) {
      std::string_view again = absl::StripLeadingAsciiWhitespace(next);
      has_ended_ = !absl::ConsumePrefix(&again, head_) || !PastSpaces(again).starts_with('(');
      if (!has_ended_) next = again;
    } else if (!absl::ConsumePrefix(&next, ",")) {
      if (next.size() > delimiter_.size()) {
        fault = "neither a comma nor a semicolon follows this row; mend it, or remove the clause";
      }
      break;
    }
    text = next;
  }
  const size_t taken = rest.text.size() - text.size();
  if (taken > 0 || (fault == nullptr && !is_last)) return taken;
  return rest.Fault(row, fault != nullptr
                             ? fault
                             : "the file ends within this INSERT; it was cut short, or "
                               "a quote is not closed. Copy or dump it again");
}

absl::StatusOr<std::shared_ptr<const RowParser>> MakeInsertParser(
    const Reading& reading, const InsertHead& head, std::shared_ptr<const rows::Mapping> mapping,
    const Literals& literals) {
  const rows::Table& table = mapping->source;
  rows::ColumnList columns(head.columns.empty() ? table.columns.size() : 0);
  std::ranges::iota(columns, 0);
  for (const std::string& name : head.columns) {
    const std::optional<size_t> column = table.Find(name);
    if (!column || std::ranges::contains(columns, *column)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the column ", Quoted(name), " is named twice, or ", table.name.ToString(),
                       " lacks it; check that the schema is of the same dump"));
    }
    columns.push_back(*column);
  }
  return std::make_shared<InsertParser>(reading, head.text, std::move(mapping), std::move(columns),
                                        literals);
}

}  // namespace ebbkv::import

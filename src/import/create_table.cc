#include "import/create_table.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "import/piece.h"
#include "rows/json_string.h"

namespace ebbkv::import {
namespace {

constexpr size_t kMaxColumns = 4096;  // As in MySQL.

// If the next words name a character set or a collation, it takes them.
bool ReadCharset(Lexer& lexer, const rows::Charset*& charset) {
  if (!lexer.Accept({"CHARACTER", "SET"}) && !lexer.Accept({"CHARSET"}) &&
      !lexer.Accept({"COLLATE"})) {
    return false;
  }
  lexer.Accept({"="});
  const std::string name = lexer.Next().Value();
  // MariaDB has collations that leave the character set as it is.
  if (!name.starts_with("uca1400")) charset = rows::Charset::Named(name);
  return true;
}

const rows::Charset* CharsetOfTable(Lexer options) {
  const rows::Charset* charset = &rows::Charset::Utf8();
  while (!options.Peek().at_end()) {
    if (!ReadCharset(options, charset) && !options.ReadGroup()) options.Next();
  }
  return charset;
}

bool IsConstraint(Lexer item) {
  return item.Peek().IsAny({"PRIMARY", "UNIQUE", "KEY", "INDEX", "FULLTEXT", "SPATIAL", "FOREIGN",
                            "CHECK", "CONSTRAINT"}) ||
         item.Accept({"PERIOD", "FOR"}) || item.Accept({"VECTOR", "KEY"}) ||
         item.Accept({"VECTOR", "INDEX"});
}

void ReadAttributes(Lexer item, rows::Column& column, rows::Table& table) {
  const rows::ColumnList itself = {table.columns.size()};
  while (!item.Peek().at_end()) {
    if (item.ReadGroup() || ReadCharset(item, column.charset)) continue;
    const Token word = item.Next();
    if (word.IsAny({"UNSIGNED", "ZEROFILL"})) {
      absl::StrAppend(&column.type, " ", absl::AsciiStrToLower(word.text));
    }
    if (word.Is("NOT") && item.Accept({"NULL"})) column.nullable = false;
    if (word.Is("AS")) column.generated = true;
    if (word.Is("PRIMARY")) table.primary_key = itself;
    if (word.Is("UNIQUE")) table.unique_keys.push_back(itself);
  }
}

// MySQL writes one as x'f09f9880' if its own tables cannot hold the text.
std::vector<std::string> ReadMembers(Lexer list) {
  std::vector<std::string> members;
  while (!list.rest().empty()) {
    Lexer item(list.ReadItem());
    const bool is_hex = item.Accept({"x"});
    const std::string text = item.Next().Value();
    std::string& member = members.emplace_back();
    if (!is_hex || !absl::HexStringToBytes(text, &member)) member = text;
  }
  return members;
}

absl::Status AddColumn(Lexer item, const rows::Charset* charset, rows::Table& table) {
  rows::Column column{.name = item.Next().Value()};
  const Token type = item.Next();
  if (type.kind != Token::Kind::kWord || !rows::IsUtf8(column.name)) {
    return absl::InvalidArgumentError(
        absl::StrCat("column ", Quoted(column.name),
                     " has no type, or its name is not UTF-8; dump again with "
                     "--default-character-set=utf8mb4"));
  }
  if (table.columns.size() == kMaxColumns) {
    return absl::InvalidArgumentError(
        absl::StrCat("the table has more than ", kMaxColumns, " columns; leave it out"));
  }
  column.type = absl::AsciiStrToLower(type.text);
  column.kind = rows::KindOf(column.type);
  if (rows::HasCharset(column.type)) column.charset = charset;
  if (const auto size = item.ReadGroup()) {
    if (type.IsAny({"enum", "set"})) column.members = ReadMembers(Lexer(*size));
    absl::StrAppend(&column.type, "(", *size, ")");
  }
  ReadAttributes(item, column, table);
  table.columns.push_back(std::move(column));
  return absl::OkStatus();
}

// Empty if a part is an expression. A unique prefix makes the whole column unique too.
rows::ColumnList KeyParts(Lexer parts, const rows::Table& table) {
  rows::ColumnList key;
  while (!parts.rest().empty()) {
    const std::optional<size_t> column = table.Find(Lexer(parts.ReadItem()).Next().Value());
    if (!column) return {};
    key.push_back(*column);
  }
  return key;
}

void AddConstraint(Lexer item, rows::Table& table) {
  bool is_primary = false;
  bool is_unique = false;
  std::optional<std::string_view> parts;
  for (; !parts && !item.Peek().at_end(); parts = item.ReadGroup()) {
    const Token word = item.Next();
    is_primary |= word.Is("PRIMARY");
    is_unique |= word.Is("UNIQUE");
  }
  const rows::ColumnList key = KeyParts(Lexer(parts.value_or("")), table);
  if (is_primary) table.primary_key = key;
  if (is_unique && !key.empty()) table.unique_keys.push_back(key);
}

}  // namespace

absl::StatusOr<rows::Table> ReadTableDefinition(Lexer lexer) {
  Lexer items(lexer.ReadGroup().value_or(""));
  const rows::Charset* charset = CharsetOfTable(lexer);
  rows::Table table;
  std::vector<Lexer> constraints;
  while (!items.rest().empty()) {
    const Lexer item(items.ReadItem());
    if (IsConstraint(item)) {
      constraints.push_back(item);
    } else {
      ABSL_RETURN_IF_ERROR(AddColumn(item, charset, table));
    }
  }
  if (table.columns.empty()) {
    return absl::InvalidArgumentError(
        "this CREATE TABLE lists no columns; write it as SHOW CREATE TABLE does");
  }
  for (const Lexer& item : constraints) AddConstraint(item, table);
  for (const size_t column : table.primary_key) table.columns[column].nullable = false;
  return table;
}

}  // namespace ebbkv::import

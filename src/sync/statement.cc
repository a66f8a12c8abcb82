#include "sync/statement.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "import/sql_lexer.h"
#include "mysql/connection.h"
#include "rows/charset.h"

namespace ebbkv::sync {
namespace {

using import::Lexer;
using import::Token;

void SkipAny(Lexer& lexer, std::initializer_list<std::string_view> words) {
  while (lexer.Peek().IsAny(words)) lexer.Next();
}

// False if there is no such word.
bool SkipPast(Lexer& lexer, std::string_view word) {
  for (Token token = lexer.Next(); !token.at_end(); token = lexer.Next()) {
    if (token.Is(word)) return true;
  }
  return false;
}

// The lexer takes a $ for a symbol.
std::string ReadWord(Lexer& lexer) {
  Token token = lexer.Next();
  std::string word = token.Value();
  const auto is_bare = [](const Token& part) {
    return part.kind == Token::Kind::kWord || part.Is("$");
  };
  while (is_bare(token) && is_bare(lexer.Peek()) && lexer.rest().begin() == token.text.end()) {
    token = lexer.Next();
    word += token.text;
  }
  return word;
}

// One clause of an ALTER TABLE. Empty if it leaves rows, columns and unique keys as they are.
std::optional<Effect::Kind> KindOfClause(Lexer clause) {
  const Token verb = clause.Next();
  const Token what = clause.Peek();
  const bool is_option =
      verb.IsAny({"ALGORITHM", "LOCK", "COMMENT", "AUTO_INCREMENT", "ENGINE", "FORCE", "ROW_FORMAT",
                  "KEY_BLOCK_SIZE", "STATS_PERSISTENT", "STATS_AUTO_RECALC", "STATS_SAMPLE_PAGES",
                  "DEFAULT", "CHARACTER", "CHARSET", "COLLATE", "DISABLE", "ENABLE"});
  const bool keeps_rows = verb.IsAny({"ALTER", "ANALYZE", "CHECK", "OPTIMIZE", "REBUILD",
                                      "REORGANIZE", "COALESCE", "PARTITION", "REMOVE"});
  if (is_option || keeps_rows || verb.at_end()) return std::nullopt;
  if (verb.Is("ADD") && what.IsAny({"INDEX", "KEY", "FULLTEXT", "SPATIAL", "CHECK", "PARTITION"})) {
    return std::nullopt;
  }
  if (verb.Is("RENAME") && what.IsAny({"INDEX", "KEY"})) return std::nullopt;
  if (verb.Is("DROP") && what.IsAny({"FOREIGN", "CHECK"})) return std::nullopt;
  if (verb.Is("ADD") && what.Is("UNIQUE")) return Effect::Kind::kRekeys;
  if (verb.Is("DROP") && what.IsAny({"INDEX", "KEY"})) {
    clause.Next();
    clause.Accept({"IF", "EXISTS"});
    if (!absl::EqualsIgnoreCase(ReadWord(clause), "PRIMARY")) return Effect::Kind::kRekeys;
  }
  return Effect::Kind::kChanges;
}

class Interpreter {
 public:
  using enum Effect::Kind;
  using enum Meaning::Control;

  Interpreter(std::string_view text, std::string_view database)
      : lexer_(text), database_(database) {}

  Meaning Run() && {
    if (lexer_.Accept({"SET", "STATEMENT"})) SkipPast(lexer_, "FOR");
    const Token verb = lexer_.Next();
    if (verb.IsAny({"BEGIN", "COMMIT", "ROLLBACK", "XA"})) {
      ReadControl(verb);
    } else if (verb.Is("ALTER")) {
      ReadAlter();
    } else if (verb.Is("CREATE")) {
      ReadCreate();
    } else if (verb.Is("DROP")) {
      ReadDrop();
    } else if (verb.IsAny({"RENAME", "REPAIR"})) {
      ReadRename();
    } else if (verb.Is("TRUNCATE")) {
      lexer_.Accept({"TABLE"});
      Note(kTruncates, lexer_);
    } else if (!verb.at_end() &&
               !verb.IsAny({"ANALYZE", "FLUSH", "GRANT", "INSTALL", "OPTIMIZE", "RELEASE", "REVOKE",
                            "SAVEPOINT", "SET", "UNINSTALL"})) {
      ReadWrite(verb);
    }
    return std::move(meaning_);
  }

 private:
  rows::TableName ReadName(Lexer& lexer) const {
    std::string first = ReadWord(lexer);
    if (lexer.Accept({"."})) return {std::move(first), ReadWord(lexer)};
    return {std::string(database_), std::move(first)};
  }

  void Note(Effect::Kind kind, Lexer& lexer) {
    meaning_.effects.push_back({kind, ReadName(lexer)});
  }

  void ReadControl(const Token& verb) {
    if (verb.Is("BEGIN")) meaning_.control = kBegin;
    if (verb.Is("COMMIT")) meaning_.control = kCommit;
    if (verb.Is("ROLLBACK")) {
      meaning_.control = lexer_.Accept({"TO"}) ? kRollbackToSavepoint : kRollback;
    }
    if (!verb.Is("XA")) return;
    const Token step = lexer_.Next();
    if (step.Is("START")) meaning_.control = kXaStart;
    if (step.Is("END")) meaning_.control = kXaEnd;
    if (step.Is("COMMIT")) meaning_.control = kXaCommit;
    if (step.Is("ROLLBACK")) meaning_.control = kXaRollback;
    meaning_.xid = lexer_.rest();
  }

  void ReadAlter() {
    lexer_.Accept({"ONLINE"});
    const bool may_delete = lexer_.Accept({"IGNORE"});
    if (!lexer_.Accept({"TABLE"})) return;
    lexer_.Accept({"IF", "EXISTS"});
    const rows::TableName name = ReadName(lexer_);
    if (lexer_.Accept({"WAIT"})) lexer_.Next();
    lexer_.Accept({"NOWAIT"});
    if (may_delete) meaning_.effects.push_back({kChanges, name});
    while (!lexer_.rest().empty()) {
      const Lexer clause(lexer_.ReadItem());
      if (const auto kind = KindOfClause(clause)) meaning_.effects.push_back({*kind, name});
      ReadOtherTable(clause);
    }
  }

  // Its new name, or the one with which it trades a partition.
  void ReadOtherTable(Lexer clause) {
    const Token verb = clause.Next();
    if (verb.Is("RENAME") && !clause.Peek().IsAny({"COLUMN", "INDEX", "KEY"})) {
      SkipAny(clause, {"TO", "AS", "="});
      Note(kChanges, clause);
    } else if (verb.IsAny({"EXCHANGE", "CONVERT"}) && SkipPast(clause, "TABLE")) {
      Note(kChanges, clause);
    }
  }

  void ReadCreate() {
    const bool replaces = lexer_.Accept({"OR", "REPLACE"});
    const Token what = lexer_.Next();
    const bool is_ensured = lexer_.Accept({"IF", "NOT", "EXISTS"});
    if (what.Is("TABLE")) Note(replaces ? kDrops : kEnsures, lexer_);
    if (what.Is("TABLE") && !is_ensured) {
      meaning_.effects.push_back({kChanges, meaning_.effects[0].name});
    }
    if (what.IsAny({"DATABASE", "SCHEMA"}) && replaces) {
      meaning_.effects.push_back({kDrops, {ReadWord(lexer_), ""}});
    }
    if (what.Is("UNIQUE") && SkipPast(lexer_, "ON")) Note(kRekeys, lexer_);
  }

  void ReadDrop() {
    const Token what = lexer_.Next();
    lexer_.Accept({"IF", "EXISTS"});
    if (what.IsAny({"DATABASE", "SCHEMA"})) {
      meaning_.effects.push_back({kDrops, {ReadWord(lexer_), ""}});
    } else if (what.Is("INDEX")) {
      const bool is_primary = absl::EqualsIgnoreCase(ReadWord(lexer_), "PRIMARY");
      if (SkipPast(lexer_, "ON")) Note(is_primary ? kChanges : kRekeys, lexer_);
    } else if (what.IsAny({"TABLE", "TABLES", "VIEW", "SEQUENCE"})) {
      do {
        Note(kDrops, lexer_);
      } while (lexer_.Accept({","}));
    }
  }

  void ReadRename() {
    if (!lexer_.Next().IsAny({"TABLE", "TABLES"})) return;
    lexer_.Accept({"IF", "EXISTS"});
    while (!lexer_.rest().empty()) {
      Lexer pair(lexer_.ReadItem());
      Note(kChanges, pair);
      if (SkipPast(pair, "TO")) Note(kChanges, pair);
    }
  }

  void ReadWrite(const Token& verb) {
    const bool has_one =
        verb.IsAny({"INSERT", "REPLACE"}) || (verb.Is("LOAD") && SkipPast(lexer_, "TABLE"));
    if (!has_one && !verb.IsAny({"UPDATE", "DELETE"})) {
      meaning_.effects.push_back({kWrites, {}});
      return;
    }
    SkipAny(lexer_,
            {"LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE", "INTO", "FROM", "("});
    Note(kWrites, lexer_);
    while (!has_one && !lexer_.Peek().at_end() && !lexer_.Peek().IsAny({"SET", "WHERE"})) {
      Note(kMayWrite, lexer_);
    }
  }

  Lexer lexer_;
  const std::string_view database_;
  Meaning meaning_;
};

// In UTF-8, and with backslashes as the lexer takes them.
std::string Normalized(const binlog::Statement& statement) {
  constexpr uint64_t kNoBackslashEscapes = 1 << 20;
  std::string text(statement.text);
  if (!std::ranges::all_of(text, absl::ascii_isascii)) {
    const auto* charset = rows::Charset::Named(mysql::CharsetOfCollation(statement.collation));
    auto converter = charset != nullptr ? rows::Converter::From(charset->encoding) : std::nullopt;
    if (converter && !rows::ToUtf8(statement.text, *charset, *converter, text)) {
      text = statement.text;
    }
  }
  if ((statement.sql_mode & kNoBackslashEscapes) != 0) absl::StrReplaceAll({{"\\", "\\\\"}}, &text);
  return text;
}

}  // namespace

Meaning Interpret(const binlog::Statement& statement) {
  if (statement.text == "BEGIN") return {Meaning::Control::kBegin};
  const std::string text = Normalized(statement);
  return Interpreter(text, statement.database).Run();
}

}  // namespace ebbkv::sync

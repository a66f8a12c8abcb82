#include "import/sql_format.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "import/create_table.h"
#include "import/insert.h"
#include "import/sql_lexer.h"
#include "import/sql_session.h"
#include "rows/json_string.h"

namespace ebbkv::import {
namespace {

// Statements that change no row of a table that the dump itself makes.
bool IsHarmless(const Token& verb) {
  return verb.IsAny({"ALTER", "ANALYZE", "BEGIN", "COMMIT", "CREATE", "DO", "DROP", "FLUSH",
                     "GRANT", "LOCK", "OPTIMIZE", "RESET", "SELECT", "START", "STOP", "UNLOCK"});
}

class SqlFormat final : public Format {
 public:
  SqlFormat(Reading& reading, Catalog& catalog, const Input& input)
      : reading_(reading),
        catalog_(catalog),
        input_(input),
        database_(input.database_stem.empty() ? reading.options.database
                                              : catalog.DatabaseOf(input)) {}

  absl::StatusOr<Cut> Take(const Piece& rest, bool is_last) override {
    if (insert_) {
      ABSL_ASSIGN_OR_RETURN(const size_t bytes, insert_->Take(rest, is_last));
      if (insert_->has_ended()) insert_.reset();
      return Cut{bytes, parser_};
    }
    const absl::StatusOr<size_t> bytes = TakeOther(rest.text, is_last);
    if (!bytes.ok()) return rest.Fault(rest.text.begin(), bytes.status().message());
    return Cut{*bytes};
  }

  absl::Status Finish(const Piece& end) override {
    if (insert_) return insert_->Take(end, /*is_last=*/true).status();
    if (awaits_last_line_) {
      return end.Fault(end.text.begin(),
                       "the dump ends without '-- Dump completed'; it was cut short. Copy or dump "
                       "it again, or add that line if you have shortened it yourself");
    }
    binlog_.gtid =
        session_.Get("gtid_purged").value_or(session_.Get("gtid_slave_pos").value_or(""));
    std::erase_if(binlog_.gtid, absl::ascii_isspace);
    catalog_.AddPosition(input_.path, binlog_);
    return absl::OkStatus();
  }

 private:
  // Takes spaces, a comment, a statement or the head of an INSERT. 0 if it needs to see more.
  absl::StatusOr<size_t> TakeOther(std::string_view text, bool is_last) {
    const size_t spaces = text.size() - absl::StripLeadingAsciiWhitespace(text).size();
    if (spaces > 0) return spaces;
    if (const size_t bytes = CommentBytes(text); bytes > 0) {
      if (bytes == std::string_view::npos && !is_last) return 0;
      if (bytes == std::string_view::npos && text.starts_with("/*")) return CutShort();
      ReadComment(text.substr(0, bytes));
      return std::min(bytes, text.size());
    }
    Lexer lexer(text);
    const Token verb = lexer.Peek();
    if (lexer.has_met_end() && !is_last) return 0;
    if (verb.Is("DELIMITER")) return TakeDelimiter(text, verb, is_last);
    if (!verb.IsAny({"INSERT", "REPLACE"})) return TakeStatement(text, is_last);

    const std::optional<InsertHead> head = InsertHead::Read(lexer);
    if (lexer.has_met_end()) return is_last ? CutShort() : absl::StatusOr<size_t>(0);
    if (!head) {
      return absl::InvalidArgumentError("this INSERT has no VALUES; write it as a dump does");
    }
    ABSL_RETURN_IF_ERROR(BeginInsert(*head));
    return verb.text.data() - text.data() + head->text.size();
  }

  static absl::Status CutShort() {
    return absl::InvalidArgumentError(
        "the file ends within this statement or comment; it was cut short, or a quote is not "
        "closed. Copy or dump it again");
  }

  void ReadComment(std::string_view comment) {
    comment = absl::StripAsciiWhitespace(absl::StripPrefix(comment, "--"));
    if (comment.starts_with("MySQL dump ") || comment.starts_with("MariaDB dump ")) {
      awaits_last_line_ = true;
    }
    if (comment.starts_with("Dump completed")) awaits_last_line_ = false;
    constexpr std::string_view kLabel = "Database: ";
    if (comment.starts_with("Host: ") && comment.contains(kLabel) &&
        reading_.options.database.empty()) {
      database_ = comment.substr(comment.find(kLabel) + kLabel.size());
    }
    Lexer lexer(comment);
    if (lexer.Accept({"CHANGE"})) binlog_.ReadChange(lexer);
    if (comment.starts_with("SET GLOBAL gtid_slave_pos")) session_.Set(Lexer(comment.substr(3)));
  }

  absl::StatusOr<size_t> TakeDelimiter(std::string_view text, const Token& verb, bool is_last) {
    const std::string_view rest(verb.text.end(), text.end());
    if (!rest.contains('\n') && !is_last) return 0;
    const std::string_view line = rest.substr(0, rest.find('\n'));
    delimiter_ = absl::StripAsciiWhitespace(line);
    if (delimiter_.empty()) return absl::InvalidArgumentError("DELIMITER names none; add one");
    return line.end() - text.begin();
  }

  absl::StatusOr<size_t> TakeStatement(std::string_view text, bool is_last) {
    Lexer lexer(text);
    while (!lexer.rest().starts_with(delimiter_)) {
      if (lexer.Next().at_end()) return is_last ? CutShort() : absl::StatusOr<size_t>(0);
    }
    const std::string_view statement(text.begin(), lexer.rest().begin());
    ABSL_RETURN_IF_ERROR(Run(statement));
    return statement.size() + delimiter_.size();
  }

  absl::Status Run(std::string_view statement) {
    Lexer lexer(statement);
    const Token verb = lexer.Next();
    if (verb.Is("SET")) {
      session_.Set(lexer);
    } else if (verb.Is("CHANGE")) {
      binlog_.ReadChange(lexer);
    } else if (verb.at_end() || statement.starts_with("/*")) {
      // Versioned comments hold views, the tables that stand in for them, triggers and the like.
    } else if (verb.Is("USE")) {
      database_ = lexer.Next().Value();
    } else if (verb.Is("CREATE")) {
      return Create(lexer, statement);
    } else if (verb.Is("ALTER") && lexer.Accept({"TABLE"})) {
      ABSL_ASSIGN_OR_RETURN(const rows::TableName name, Qualify(lexer.ReadTableName()));
      if (!lexer.Peek().IsAny({"DISABLE", "ENABLE"})) catalog_.NoteAltered(name);
    } else if (verb.Is("LOAD")) {
      return absl::InvalidArgumentError(
          "LOAD DATA is not read; dump the rows as INSERTs, without --load-data, --csv or --tab");
    } else if (!IsHarmless(verb)) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quoted(verb.text),
                       " begins no statement that a dump has; remove it, or name "
                       "the file's format with --format"));
    }
    return absl::OkStatus();
  }

  absl::Status Create(Lexer lexer, std::string_view statement) {
    lexer.Accept({"OR", "REPLACE"});
    const Token what = lexer.Next();
    lexer.Accept({"IF", "NOT", "EXISTS"});
    if (what.IsAny({"DATABASE", "SCHEMA"})) catalog_.NameDatabase(input_, lexer.Next().Value());
    if (!what.Is("TABLE")) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(rows::TableName name, Qualify(lexer.ReadTableName()));
    if (!catalog_.Includes(name)) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(rows::Table table, ReadTableDefinition(lexer));
    table.name = std::move(name);
    table.definition = statement;
    return catalog_.Define(std::move(table));
  }

  absl::StatusOr<rows::TableName> Qualify(std::optional<rows::TableName> name) const {
    if (!name || !rows::IsUtf8(name->table)) {
      return absl::InvalidArgumentError(
          "the table's name is missing, or not UTF-8; dump again with "
          "--default-character-set=utf8mb4");
    }
    if (name->database.empty()) name->database = database_;
    if (!name->database.empty()) return *std::move(name);
    return absl::InvalidArgumentError(absl::StrCat("the dump does not say which database ",
                                                   name->table, " is in; name it with --database"));
  }

  absl::Status BeginInsert(const InsertHead& head) {
    insert_.emplace(head.text, delimiter_);
    parser_ = nullptr;
    ABSL_ASSIGN_OR_RETURN(const rows::TableName name, Qualify(head.table));
    // The import is going to be refused. It reads on only to name all tables without a key.
    if (!catalog_.Includes(name) || catalog_.lacks_keys()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(auto mapping, catalog_.Find(name));
    ABSL_ASSIGN_OR_RETURN(const Literals literals, session_.literals(reading_.options));
    ABSL_ASSIGN_OR_RETURN(parser_, MakeInsertParser(reading_, head, std::move(mapping), literals));
    return absl::OkStatus();
  }

  Reading& reading_;
  Catalog& catalog_;
  const Input& input_;
  std::string database_;
  std::string delimiter_ = ";";
  SqlSession session_;
  BinlogPosition binlog_;
  bool awaits_last_line_ = false;
  std::optional<InsertCutter> insert_;
  std::shared_ptr<const RowParser> parser_;  // For its rows. Null if they are left out.
};

}  // namespace

std::unique_ptr<Format> MakeSqlFormat(Reading& reading, Catalog& catalog, const Input& input) {
  return std::make_unique<SqlFormat>(reading, catalog, input);
}

}  // namespace ebbkv::import

#include "import/csv_format.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "import/csv_scanner.h"
#include "import/fields.h"

namespace ebbkv::import {
namespace {

using Found = CsvScanner::Found;

constexpr int kMaxTitleLines = 50;
constexpr size_t kMaxWrappedHeaderBytes = 4096;

absl::Status MalformedRow(const Piece& piece, const char* at, Found found) {
  if (found == Found::kTooWide) {
    return piece.Fault(at, absl::StrCat("the row has more than ", CsvScanner::kMaxFields,
                                        " fields; check --separator"));
  }
  return piece.Fault(
      at, absl::StrCat(found == Found::kUnclosed ? "a quote in this row is never closed"
                                                 : "text follows a closing quote in this row",
                       "; double each quote within a field, or add --backslash-escapes if they "
                       "have backslashes, or --quote none if fields are not quoted"));
}

struct Header {
  bool Has(Role role) const { return std::ranges::contains(roles, role); }
  bool HasKeyAndValue() const {
    return (Has(kKey) || Has(kKeyBase64)) && (Has(kValue) || Has(kValueBase64));
  }

  Dialect dialect;
  std::vector<std::string> names;
  std::vector<std::optional<Role>> roles;
};

class CsvParser final : public RowParser {
 public:
  CsvParser(const Reading& reading, const Header& header)
      : reading_(reading), scanner_(header.dialect), names_(header.names), roles_(header.roles) {}

  absl::Status Parse(const Piece& piece, RowSink& sink) const override {
    ABSL_RETURN_IF_ERROR(piece.CheckUtf8(reading_.options));
    FieldReader reader(reading_, piece, sink);
    std::vector<CsvField> row;
    std::array<std::string, kRoleCount> scratch;
    for (std::string_view rest = piece.text; !rest.empty();) {
      const char* at = rest.data();
      const Found found = scanner_.Next(rest, /*is_last=*/true, row);
      if (found != Found::kRow) return MalformedRow(piece, at, found);
      if (std::ranges::all_of(row, IsBlank)) continue;
      const bool is_ended =
          !rest.empty() || piece.text.ends_with('\n') || piece.text.ends_with('\r');
      if (const absl::Status status = CheckShape(row, is_ended); !status.ok()) {
        return piece.Fault(at, status.message());
      }
      if (RepeatsHeader(row)) continue;
      Fields fields;
      for (size_t i = 0; i < row.size(); ++i) {
        const std::optional<Role> role = roles_[i];
        if (role && !scanner_.IsNull(row[i])) {
          fields[*role] = scanner_.Decode(row[i], scratch[*role]);
        }
      }
      ABSL_RETURN_IF_ERROR(reader.Add(at, fields));
    }
    return absl::OkStatus();
  }

  // How much of `text` is whole rows. Past a fault it is all, and Parse() names the fault.
  size_t WholeRows(std::string_view text) const {
    const Dialect& dialect = scanner_.dialect();
    if (!dialect.backslashes && !text.contains(dialect.quote) && text.contains('\n')) {
      return text.rfind('\n') + 1;
    }
    std::vector<CsvField> row;
    std::string_view rest = text;
    Found found = Found::kRow;
    while (found == Found::kRow) found = scanner_.Next(rest, /*is_last=*/false, row);
    return found == Found::kPart ? text.size() - rest.size() : text.size();
  }

 private:
  static bool IsBlank(const CsvField& field) {
    return field.quoted ? field.body.empty() : absl::StripAsciiWhitespace(field.body).empty();
  }

  // As where files were joined.
  bool RepeatsHeader(std::span<const CsvField> row) const {
    const auto is_name = [](const CsvField& field, const std::string& name) {
      return absl::StripPrefix(field.body, "\xef\xbb\xbf") == name;
    };
    return std::ranges::equal(row, names_, is_name);
  }

  // It drops empty fields beyond the header's. Spreadsheets may also leave some of its own out.
  absl::Status CheckShape(std::vector<CsvField>& row, bool is_ended) const {
    while (row.size() > roles_.size() && IsBlank(row.back())) row.pop_back();
    if (row.size() > roles_.size()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the row has ", row.size(), " fields, and the header ", roles_.size(),
          "; put quotes around a field that has a ", Quoted({&scanner_.dialect().separator, 1})));
    }
    if (row.size() < roles_.size() && !is_ended) {
      return absl::InvalidArgumentError(
          "the last row lacks fields and a line end, so the file may be cut short; copy it again, "
          "or end the line");
    }
    if (row.size() == 2 && RepeatsHeader(row)) {
      return absl::InvalidArgumentError(
          "this may be a second header, or a row; remove it, or write the header in another case");
    }
    return absl::OkStatus();
  }

  const Reading& reading_;
  const CsvScanner scanner_;
  const std::vector<std::string> names_;
  const std::vector<std::optional<Role>> roles_;
};

class CsvFormat final : public Format {
 public:
  explicit CsvFormat(Reading& reading) : reading_(reading), options_(reading.options) {}

  absl::StatusOr<Cut> Take(const Piece& rest, bool is_last) override {
    if (parser_ != nullptr) {
      return Cut{is_last ? rest.text.size() : parser_->WholeRows(rest.text), parser_};
    }
    const size_t end = EndOfFirstLine(rest.text, is_last);
    if (end == std::string_view::npos && !is_last) return Cut();
    const std::string_view line = rest.text.substr(0, end);
    Cut past_line{std::min(line.size() + 1, rest.text.size())};
    if (absl::StripAsciiWhitespace(line).empty()) return past_line;

    const std::optional<Header> header = ReadHeader(line);
    if (!header && options_.columns.empty()) {
      if (!first_line_) first_line_.emplace(rest.origin, Quoted(line));
      return ++title_lines_ > kMaxTitleLines ? absl::StatusOr<Cut>(Finish(rest)) : past_line;
    }
    const absl::Status status = Begin(options_.columns.empty() ? *header : NamedHeader(line));
    if (!status.ok()) return rest.Fault(line.begin(), status.message());
    // With --columns, the first line is a row, unless it names them too.
    if (header) return past_line;
    return Cut{is_last ? rest.text.size() : parser_->WholeRows(rest.text), parser_};
  }

  absl::Status Finish(const Piece& end) override {
    if (parser_ != nullptr || !first_line_) return absl::OkStatus();
    const auto name = [](const std::string& chosen, const char* usual) {
      return Quoted(chosen.empty() ? usual : chosen);
    };
    return absl::InvalidArgumentError(absl::StrCat(
        DescribeOrigin(*end.input, first_line_->first), ": no header has the columns ",
        name(options_.key_column, "key"), " and ", name(options_.value_column, "value"),
        "; the file begins ", first_line_->second,
        ". Name its columns with --key-column and --value-column or, if it has no header, list "
        "them as in --columns key,value,ttl"));
  }

 private:
  // A cell of a header may have line ends in it, and a title may have a quote that is never closed.
  size_t EndOfFirstLine(std::string_view text, bool is_last) const {
    const size_t plain_end = text.find_first_of("\r\n");
    const std::string_view window = text.substr(0, kMaxWrappedHeaderBytes);
    bool is_quoted = false;
    const char* end = std::ranges::find_if(window, [&](char byte) {
      is_quoted ^= byte == '"';
      return !is_quoted && (byte == '\r' || byte == '\n');
    });
    if (end == window.end()) {
      return is_last || window.size() < text.size() ? plain_end : std::string_view::npos;
    }
    const std::string_view wrapped(text.begin(), end);
    return wrapped.size() > plain_end && ReadHeader(wrapped) ? wrapped.size() : plain_end;
  }

  std::vector<Dialect> Dialects() const {
    std::vector<Dialect> dialects;
    const std::string quotes = options_.quote ? std::string(1, (*options_.quote)[0]) : "\"'";
    for (const char separator :
         options_.separator ? std::string(1, *options_.separator) : "\t,;|") {
      for (const char quote : quotes) {
        dialects.push_back({separator, quote, options_.backslash_escapes});
      }
    }
    return dialects;
  }

  std::optional<Header> ReadHeader(std::string_view line) const {
    const auto is_in_apostrophes = [](const std::string& name) {
      return name.starts_with('\'') && name.ends_with('\'');
    };
    for (Dialect dialect : Dialects()) {
      std::vector<CsvField> fields;
      std::string_view rest = line;
      CsvScanner(dialect).Next(rest, true, fields);
      dialect.padded = std::ranges::any_of(fields, [](const CsvField& field) {
        return !field.quoted && field.body.starts_with(' ');
      });
      const CsvScanner scanner(dialect);
      rest = line;
      if (scanner.Next(rest, true, fields) != Found::kRow || !rest.empty()) continue;
      Header header{dialect};
      for (std::string scratch; const CsvField& field : fields) {
        header.roles.push_back(
            RoleOf(header.names.emplace_back(scanner.Decode(field, scratch)), options_));
      }
      const bool has_other_quote = !options_.quote && is_in_apostrophes(header.names.front());
      if (header.HasKeyAndValue() && !has_other_quote) return header;
    }
    return std::nullopt;
  }

  // The separator is the first that gives `first_row` as many fields as there are columns.
  Header NamedHeader(std::string_view first_row) const {
    const std::vector<Dialect> dialects = Dialects();
    const auto misfit = [&](const Dialect& dialect) {
      std::vector<CsvField> fields;
      std::string_view rest = first_row;
      const bool is_stray = CsvScanner(dialect).Next(rest, true, fields) == Found::kStrayText;
      const int64_t excess = std::ssize(fields) - std::ssize(options_.columns);
      return std::tuple(is_stray, fields.size() == 1, std::abs(excess));
    };
    Header header{std::ranges::min(dialects, {}, misfit), options_.columns};
    for (const std::string& name : header.names) header.roles.push_back(RoleOf(name, options_));
    return header;
  }

  absl::Status Begin(const Header& header) {
    if (!header.HasKeyAndValue()) {
      return absl::InvalidArgumentError("--columns has no key or no value; name both");
    }
    const bool has_deadline = header.Has(kTtl) || header.Has(kExpiresAt);
    if ((!options_.ttl_column.empty() && !header.Has(kTtl)) ||
        (!options_.expires_column.empty() && !header.Has(kExpiresAt))) {
      return absl::InvalidArgumentError(
          "the header lacks the column that --ttl-column or --expires-column names; check its "
          "name");
    }
    if (has_deadline) reading_.saw_deadline_field = true;
    for (size_t i = 0; i < header.names.size(); ++i) {
      if (!header.roles[i]) {
        ABSL_RETURN_IF_ERROR(NoteUnread(header.names[i], has_deadline, reading_));
      } else if (std::ranges::count(header.roles, header.roles[i]) > 1) {
        return absl::InvalidArgumentError(
            absl::StrCat("two columns are named like ", Quoted(header.names[i]), "; rename one"));
      }
    }
    parser_ = std::make_shared<CsvParser>(reading_, header);
    return absl::OkStatus();
  }

  Reading& reading_;
  const Options& options_;
  int title_lines_ = 0;
  std::optional<std::pair<bulk::Origin, std::string>> first_line_;
  std::shared_ptr<const CsvParser> parser_;
};

}  // namespace

std::unique_ptr<Format> MakeCsvFormat(Reading& reading) {
  return std::make_unique<CsvFormat>(reading);
}

}  // namespace ebbkv::import

#include "rows/expression.h"

#include <openssl/evp.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"

namespace ebbkv::rows {
namespace {

using Form = Expression::Form;

// Which also bounds how deep it is nested.
constexpr int kMaxTerms = 256;

struct Function {
  std::string_view name;
  int operands;  // -1 for one or more.
};
constexpr auto kFunctions = std::to_array<Function>({{"concat", -1},
                                                     {"crc32", 1},
                                                     {"md5", 1},
                                                     {"sha1", 1},
                                                     {"sha256", 1},
                                                     {"source", 0},
                                                     {"database", 0},
                                                     {"table", 0}});

class ExpressionParser {
 public:
  explicit ExpressionParser(std::string_view text) : rest_(text) {}

  absl::StatusOr<Expression> ReadAll() {
    ABSL_ASSIGN_OR_RETURN(Expression all, ReadChain("+-"));
    if (!AtEnd()) return Expected("an operator");
    return all;
  }

 private:
  bool AtEnd() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return rest_.empty();
  }
  bool Accept(std::string_view mark) { return !AtEnd() && absl::ConsumePrefix(&rest_, mark); }

  std::string TakeWhile(auto belongs) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, belongs));
    rest_.remove_prefix(taken.size());
    return std::string(taken);
  }

  absl::Status Expected(std::string_view what) const {
    return absl::InvalidArgumentError(absl::StrCat(
        "the expression needs ", what,
        rest_.empty() ? " at its end" : absl::StrCat(" at '", rest_.substr(0, 30), "'")));
  }

  // A sum of products, or one of those.
  absl::StatusOr<Expression> ReadChain(std::string_view signs) {
    const auto read_link = [&] { return signs == "+-" ? ReadChain("*/%") : ReadTerm(); };
    ABSL_ASSIGN_OR_RETURN(Expression left, read_link());
    while (!AtEnd() && signs.contains(rest_.front())) {
      Expression both{Form::kSign, std::string(1, rest_.front())};
      rest_.remove_prefix(1);
      both.operands.push_back(std::move(left));
      ABSL_ASSIGN_OR_RETURN(both.operands.emplace_back(), read_link());
      left = std::move(both);
    }
    return left;
  }

  absl::StatusOr<Expression> ReadTerm() {
    if (++terms_ > kMaxTerms) return Expected(absl::StrCat("at most ", kMaxTerms, " terms"));
    if (Accept("-")) {
      Expression negated{Form::kSign, "-", {{Form::kConstant, "0", {}, Kind::kInteger}}};
      ABSL_ASSIGN_OR_RETURN(negated.operands.emplace_back(), ReadTerm());
      return negated;
    }
    if (Accept("(")) {
      ABSL_ASSIGN_OR_RETURN(Expression inner, ReadChain("+-"));
      if (!Accept(")")) return Expected("a )");
      return inner;
    }
    for (const std::string_view quote : {"'", "\"", "`"}) {
      if (Accept(quote)) return ReadQuoted(quote);
    }
    if (!AtEnd() && absl::ascii_isdigit(rest_.front())) return ReadNumber();
    std::string word = TakeWhile([](char byte) {
      return absl::ascii_isalnum(byte) || byte == '_' || byte == '$' || !absl::ascii_isascii(byte);
    });
    if (word.empty()) return Expected("a column, a constant or a function");
    if (Accept("(")) return ReadCall(absl::AsciiStrToLower(word));
    return Expression{absl::EqualsIgnoreCase(word, "NULL") ? Form::kNull : Form::kColumn, word};
  }

  absl::StatusOr<Expression> ReadQuoted(std::string_view quote) {
    std::string text;
    do {
      text += TakeWhile([&](char byte) { return byte != quote.front(); });
      if (!absl::ConsumePrefix(&rest_, quote)) return Expected(absl::StrCat("a closing ", quote));
      text += quote;
    } while (absl::ConsumePrefix(&rest_, quote));
    text.pop_back();
    return Expression{quote == "`" ? Form::kColumn : Form::kConstant, text};
  }

  Expression ReadNumber() {
    Expression number{Form::kConstant, TakeWhile(absl::ascii_isdigit), {}, Kind::kInteger};
    if (rest_.size() > 1 && rest_.front() == '.' && absl::ascii_isdigit(rest_[1])) {
      rest_.remove_prefix(1);
      number.text += "." + TakeWhile(absl::ascii_isdigit);
      number.kind = Kind::kDecimal;
    }
    return number;
  }

  absl::StatusOr<Expression> ReadCall(const std::string& name) {
    const auto* function = std::ranges::find(kFunctions, name, &Function::name);
    if (function == kFunctions.end()) {
      const auto append = [](std::string* out, const Function& known) { *out += known.name; };
      return absl::InvalidArgumentError(absl::StrCat("there is no function ", name,
                                                     "; choose among ",
                                                     absl::StrJoin(kFunctions, ", ", append)));
    }
    Expression call{Form::kCall, name};
    for (bool has_more = function->operands != 0; has_more;
         has_more = function->operands < 0 && Accept(",")) {
      ABSL_ASSIGN_OR_RETURN(call.operands.emplace_back(), ReadChain("+-"));
    }
    if (!Accept(")")) return Expected("a )");
    return call;
  }

  std::string_view rest_;
  int terms_ = 0;
};

absl::StatusOr<Kind> KindOfResult(const Expression& sign) {
  Kind kind = sign.text == "/" ? Kind::kDecimal : Kind::kInteger;
  for (const Expression& operand : sign.operands) {
    if (operand.kind > Kind::kDouble) {
      return absl::InvalidArgumentError(absl::StrCat("'", operand.text,
                                                     "' is no number, so it cannot go with ",
                                                     sign.text, "; join texts with concat()"));
    }
    kind = std::max(kind, operand.kind);
  }
  return kind;
}

Spelling Hash(const std::string& function, std::string_view bytes) {
  if (function == "crc32") {
    return absl::StrCat(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
  }
  std::string sum(EVP_MAX_MD_SIZE, '\0');
  size_t size = 0;
  if (EVP_Q_digest(nullptr, function.c_str(), nullptr, bytes.data(), bytes.size(),
                   reinterpret_cast<unsigned char*>(sum.data()), &size) != 1) {
    return absl::InvalidArgumentError(absl::StrCat("OpenSSL refuses ", function));
  }
  return absl::BytesToHexString(sum.substr(0, size));
}

}  // namespace

absl::StatusOr<Expression> Expression::Parse(std::string_view text) {
  return ExpressionParser(text).ReadAll();
}

absl::Status Expression::Bind(const Table& table, std::string_view source) {
  for (Expression& operand : operands) ABSL_RETURN_IF_ERROR(operand.Bind(table, source));
  if (form == Form::kColumn) {
    const std::optional<size_t> found = table.Find(text);
    if (!found) return absl::InvalidArgumentError(absl::StrCat("there is no column ", text));
    column = *found;
    kind = table.columns[column].kind;
    if (kind == Kind::kBit) kind = Kind::kInteger;
    if (kind == Kind::kFloat) kind = Kind::kDouble;
  } else if (form == Form::kSign) {
    ABSL_ASSIGN_OR_RETURN(kind, KindOfResult(*this));
  } else if (form == Form::kCall && operands.empty()) {
    form = Form::kConstant;
    if (text == "source") {
      text = source;
    } else {
      text = text == "table" ? table.name.table : table.name.database;
    }
  } else if (form == Form::kCall && text == "crc32") {
    kind = Kind::kInteger;
  }
  return absl::OkStatus();
}

Spelling Expression::Evaluate(absl::FunctionRef<Spelling(size_t)> value_of) const {
  if (form == Form::kNull) return std::nullopt;
  if (form == Form::kConstant) return text;
  if (form == Form::kColumn) return value_of(column);
  std::vector<std::string> values;
  for (const Expression& operand : operands) {
    ABSL_ASSIGN_OR_RETURN(std::optional<std::string> value, operand.Evaluate(value_of));
    if (!value) return std::nullopt;
    values.push_back(*std::move(value));
  }
  if (form == Form::kSign) {
    return (kind == Kind::kDouble ? CalculateRoughly : CalculateExactly)(values[0], text.front(),
                                                                         values[1]);
  }
  return text == "concat" ? absl::StrJoin(values, "") : Hash(text, values.front());
}

}  // namespace ebbkv::rows

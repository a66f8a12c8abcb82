#include "query/condition.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::query {
namespace {

using Order = std::partial_ordering;

struct Operator {
  std::string_view spelling;
  bool (*accepts)(Order);
};

constexpr std::string_view kOperatorBytes = "=!<>";
constexpr auto kOperators = std::to_array<Operator>({
    {"=", [](Order order) { return std::is_eq(order); }},
    {"==", [](Order order) { return std::is_eq(order); }},
    {"!=", [](Order order) { return std::is_neq(order); }},
    {"<>", [](Order order) { return std::is_neq(order); }},
    {"<", [](Order order) { return std::is_lt(order); }},
    {"<=", [](Order order) { return std::is_lteq(order); }},
    {">", [](Order order) { return std::is_gt(order); }},
    {">=", [](Order order) { return std::is_gteq(order); }},
});

struct Comparer {
  Order operator()(std::nullptr_t, std::nullptr_t) const { return Order::equivalent; }
  Order operator()(const bool& a, const bool& b) const { return a <=> b; }
  Order operator()(const Number& a, const Number& b) const { return Compare(a, b); }
  Order operator()(const std::string& a, const std::string& b) const { return a <=> b; }
  Order operator()(const auto&, const auto&) const { return Order::unordered; }
};

absl::Status NotACondition(std::string_view text, std::string_view remedy) {
  return absl::InvalidArgumentError(
      absl::StrCat("'", absl::Utf8SafeCHexEscape(text), "' is not a condition; ", remedy));
}

}  // namespace

absl::StatusOr<Condition> Condition::Parse(std::string_view text) {
  const size_t start = std::min(text.find_first_of(kOperatorBytes), text.size());
  const size_t end = std::min(text.find_first_not_of(kOperatorBytes, start), text.size());
  const std::string_view path = absl::StripAsciiWhitespace(text.substr(0, start));
  const std::string_view spelling = text.substr(start, end - start);
  const std::string_view literal = absl::StripAsciiWhitespace(text.substr(end));

  const auto* found = std::ranges::find(kOperators, spelling, &Operator::spelling);
  if (path.empty() || (!spelling.empty() && (found == kOperators.end() || literal.empty()))) {
    return NotACondition(text, R"(write it like user.age>=18 or name="", with = != < <= > or >=)");
  }
  Condition condition;
  condition.pointer_ = PointerTo(path);
  if (spelling.empty()) return condition;

  JsonReader reader;
  reader.Load(literal);
  condition.accepts_ = found->accepts;
  const std::optional<JsonValue> json = reader.At("");
  if (!json && literal.starts_with('\'')) return NotACondition(text, "put text in double quotes");
  if (!json && literal.contains(' ') &&
      literal.find_first_of(kOperatorBytes) != std::string_view::npos) {
    return NotACondition(text, "give each condition by itself, or put the text in double quotes");
  }
  condition.literal_ = json.value_or(std::string(literal));
  if (std::holds_alternative<Container>(condition.literal_)) {
    return NotACondition(text, "arrays and objects do not compare, so name a field inside");
  }
  return condition;
}

bool Condition::HoldsFor(const JsonReader& document) const {
  const std::optional<JsonValue> field = document.At(pointer_);
  return field && (accepts_ == nullptr || accepts_(std::visit(Comparer(), *field, literal_)));
}

}  // namespace ebbkv::query

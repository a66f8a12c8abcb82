#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "rows/table.h"

// The words of MySQL's dumps. What is inside a versioned comment, /*!40101 like this */, counts.
namespace ebbkv::import {

struct Token {
  enum class Kind : uint8_t {
    kEnd,  // Or a quote or a comment that is not closed.
    kWord,
    kName,  // In backticks.
    kString,
    kSymbol,
  };

  // For a word, in any case, or a symbol.
  bool Is(std::string_view word) const {
    return (kind == Kind::kWord || kind == Kind::kSymbol) && absl::EqualsIgnoreCase(text, word);
  }
  bool IsAny(std::initializer_list<std::string_view> words) const;
  bool at_end() const { return kind == Kind::kEnd; }
  // Without quotes and escapes.
  std::string Value() const;

  Kind kind = Kind::kEnd;
  std::string_view text;
};

// The size of the plain comment that `text` starts with: 0 if it has none, npos if it does not end.
size_t CommentBytes(std::string_view text);
// The same for the parentheses that it does start with.
size_t GroupBytes(std::string_view text);

// A copy goes on from the same place.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) {}

  Token Next();
  Token Peek();
  // Takes all of `words`, or none.
  bool Accept(std::initializer_list<std::string_view> words);
  // `table` or `database`.`table`.
  std::optional<rows::TableName> ReadTableName();
  // Takes the parentheses that come next, and gives what is inside.
  std::optional<std::string_view> ReadGroup();
  // Takes all up to a comma that is outside parentheses, and that comma.
  std::string_view ReadItem();

  // Passes spaces and comments, and gives what follows.
  std::string_view rest();
  // Whether more text could have changed what it has found.
  bool has_met_end() const { return has_met_end_; }

 private:
  std::string_view Take(size_t bytes);

  std::string_view rest_;
  bool has_met_end_ = false;
};

}  // namespace ebbkv::import

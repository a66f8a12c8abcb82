#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Finds rows and fields without copying them. The libraries that we know either cannot say where a
// row ends, which cutting needs, or cannot read MySQL's backslashes.
namespace ebbkv::import {

struct Dialect {
  char separator = ',';
  char quote = '"';  // 0 for none.
  bool backslashes = false;
  bool padded = false;  // Spaces around a field are no part of it.
};

struct CsvField {
  std::string_view body;  // As it is in the file, without its quotes.
  bool quoted = false;
};

class CsvScanner {
 public:
  static constexpr size_t kMaxFields = 16'384;

  enum class Found : uint8_t {
    kRow,
    kPart,       // More text is needed.
    kUnclosed,   // The text is all there is, and ends within quotes.
    kStrayText,  // Something other than a separator follows a closing quote.
    kTooWide,
  };

  explicit CsvScanner(Dialect dialect);

  // Reads a row from the start of `text`, and on kRow removes it there. A row ends with LF, CRLF,
  // CR or, if `is_last`, the text.
  Found Next(std::string_view& text, bool is_last, std::vector<CsvField>& fields) const;
  // The result is in the field, or borrows `scratch`.
  std::string_view Decode(const CsvField& field, std::string& scratch) const;
  bool IsNull(const CsvField& field) const {
    return dialect_.backslashes && !field.quoted && field.body == "\\N";
  }

  const Dialect& dialect() const { return dialect_; }

 private:
  // It leaves `text` at what follows the field. False if its quote is not closed.
  bool ReadField(std::string_view& text, CsvField& field) const;
  size_t EndOfUnquoted(std::string_view text) const;

  Dialect dialect_;
  std::array<bool, 256> stops_{};
};

}  // namespace ebbkv::import

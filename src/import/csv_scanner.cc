#include "import/csv_scanner.h"

#include <algorithm>

#include "import/quotes.h"

namespace ebbkv::import {
namespace {

void SkipSpaces(std::string_view& text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
}

}  // namespace

CsvScanner::CsvScanner(Dialect dialect) : dialect_(dialect) {
  for (const char stop : {dialect.separator, '\n'}) stops_[static_cast<uint8_t>(stop)] = true;
  // MySQL escapes LF, but leaves CR as it is.
  stops_[dialect.backslashes ? '\\' : '\r'] = true;
}

size_t CsvScanner::EndOfUnquoted(std::string_view text) const {
  const auto is_stop = [&](char byte) { return stops_[static_cast<uint8_t>(byte)]; };
  const char* end = std::ranges::find_if(text, is_stop);
  while (end != text.end() && *end == '\\' && dialect_.backslashes) {
    end = std::find_if(text.end() - end > 2 ? end + 2 : text.end(), text.end(), is_stop);
  }
  return end - text.begin();
}

bool CsvScanner::ReadField(std::string_view& text, CsvField& field) const {
  if (dialect_.padded) SkipSpaces(text);
  field.quoted = dialect_.quote != 0 && text.starts_with(dialect_.quote);
  if (!field.quoted) {
    field.body = text.substr(0, EndOfUnquoted(text));
    text.remove_prefix(field.body.size());
    while (dialect_.padded && field.body.ends_with(' ')) field.body.remove_suffix(1);
    return true;
  }
  const size_t end = FindClosingQuote(text, dialect_.backslashes);
  if (end == std::string_view::npos) return false;
  field.body = text.substr(1, end - 1);
  text.remove_prefix(end + 1);
  if (dialect_.separator != ' ') SkipSpaces(text);
  return true;
}

CsvScanner::Found CsvScanner::Next(std::string_view& text, bool is_last,
                                   std::vector<CsvField>& fields) const {
  std::string_view rest = text;
  for (fields.clear();; rest.remove_prefix(1)) {
    if (fields.size() == kMaxFields) return Found::kTooWide;
    if (!ReadField(rest, fields.emplace_back())) return is_last ? Found::kUnclosed : Found::kPart;
    if (!rest.starts_with(dialect_.separator)) break;
  }
  if (!is_last && (rest.empty() || rest == "\r")) return Found::kPart;
  const size_t size = rest.size();
  if (rest.starts_with('\r')) rest.remove_prefix(1);
  if (rest.starts_with('\n')) rest.remove_prefix(1);
  if (size > 0 && rest.size() == size) return Found::kStrayText;
  text = rest;
  return Found::kRow;
}

std::string_view CsvScanner::Decode(const CsvField& field, std::string& scratch) const {
  return Unquote(field.body, field.quoted ? dialect_.quote : '\0',
                 dialect_.backslashes ? Backslashes::kEscape : Backslashes::kPlain, scratch);
}

}  // namespace ebbkv::import

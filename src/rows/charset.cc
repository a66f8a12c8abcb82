#include "rows/charset.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "absl/strings/match.h"

namespace ebbkv::rows {
namespace {

constexpr auto kCharsets = std::to_array<Charset>({
    {"utf8mb4", "UTF-8"},         {"utf8mb3", "UTF-8"},         {"utf8", "UTF-8"},
    {"ascii", "ASCII"},           {"latin1", "CP1252"},         {"latin2", "ISO-8859-2"},
    {"latin5", "ISO-8859-9"},     {"latin7", "ISO-8859-13"},    {"greek", "ISO-8859-7"},
    {"hebrew", "ISO-8859-8"},     {"koi8r", "KOI8-R"},          {"koi8u", "KOI8-U"},
    {"cp850", "CP850"},           {"cp852", "CP852"},           {"cp866", "CP866"},
    {"cp1250", "CP1250"},         {"cp1251", "CP1251"},         {"cp1256", "CP1256"},
    {"cp1257", "CP1257"},         {"macroman", "MACINTOSH"},    {"macce", "MACCENTRALEUROPE"},
    {"tis620", "TIS-620"},        {"armscii8", "ARMSCII-8"},    {"hp8", "HP-ROMAN8"},
    {"gb2312", "EUC-CN"},         {"ujis", "EUC-JP"},           {"eucjpms", "EUC-JP"},
    {"euckr", "CP949", false},    {"gbk", "GBK", false},        {"gb18030", "GB18030", false},
    {"big5", "BIG5", false},      {"sjis", "CP932", false},     {"cp932", "CP932", false},
    {"ucs2", "UCS-2BE", false},   {"utf16", "UTF-16BE", false}, {"utf16le", "UTF-16LE", false},
    {"utf32", "UTF-32BE", false},
});

}  // namespace

const Charset* Charset::Named(std::string_view name) {
  name = name.substr(0, name.find('_'));
  const auto* found = std::ranges::find_if(
      kCharsets, [&](const Charset& known) { return absl::EqualsIgnoreCase(known.name, name); });
  return found == kCharsets.end() ? nullptr : found;
}

const Charset& Charset::Utf8() { return kCharsets.front(); }

std::optional<Converter> Converter::From(std::string_view encoding) {
  iconv_t handle = iconv_open("UTF-8", std::string(encoding).c_str());
  if (reinterpret_cast<intptr_t>(handle) == -1) return std::nullopt;
  return Converter(handle);
}

void Converter::Closer::operator()(void* handle) const { iconv_close(handle); }

bool Converter::Step(std::string_view& in, std::span<char>& out) {
  char* from = const_cast<char*>(in.data());
  char* to = out.data();
  size_t unread = in.size();
  size_t room = out.size();
  const bool failed = iconv(handle_.get(), &from, &unread, &to, &room) == static_cast<size_t>(-1);
  in = {from, unread};
  out = {to, room};
  return !failed || errno != EILSEQ;
}

bool ToUtf8(std::string_view bytes, const Charset& charset, Converter& converter,
            std::string& out) {
  out.resize(3 * bytes.size());
  std::span<char> room(out);
  // MySQL's latin1 takes the five bytes that Windows-1252 leaves unused for control characters.
  while (!converter.Step(bytes, room) && charset.name == "latin1") {
    room[0] = '\xc2';
    room[1] = bytes.front();
    room = room.subspan(2);
    bytes.remove_prefix(1);
  }
  out.resize(out.size() - room.size());
  return bytes.empty();
}

}  // namespace ebbkv::rows

#include "binlog/scalars.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/civil_time.h"

namespace ebbkv::binlog {
namespace {

constexpr int kGroupDigits = 9;
constexpr int kFractionBits = 24;
constexpr auto kPowersOfTen = std::to_array<uint32_t>(
    {1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000});

void AppendPadded(uint64_t number, int width, std::string& out) {
  std::array<char, 20> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
  out.append(std::max<ptrdiff_t>(width - (end - digits.begin()), 0), '0')
      .append(digits.begin(), end);
}

void AppendThree(uint64_t first, int width, uint64_t second, uint64_t third, char mark,
                 std::string& out) {
  AppendPadded(first, width, out);
  out += mark;
  AppendPadded(second, 2, out);
  out += mark;
  AppendPadded(third, 2, out);
}

void AppendFraction(uint64_t micros, int decimals, std::string& out) {
  if (decimals == 0) return;
  out += '.';
  AppendPadded(micros / kPowersOfTen[kMaxSecondDecimals - decimals], decimals, out);
}

// A byte holds two decimals of a second.
size_t FractionBytes(int decimals) { return (decimals + 1) / 2; }
uint64_t MicrosOf(uint64_t fraction, int decimals) {
  return fraction * kPowersOfTen[kMaxSecondDecimals - 2 * FractionBytes(decimals)];
}

size_t BytesOfDigits(int digits) {
  constexpr auto kOfPart = std::to_array<size_t>({0, 1, 1, 2, 2, 3, 3, 4, 4});
  return 4 * static_cast<size_t>(digits / kGroupDigits) + kOfPart[digits % kGroupDigits];
}

}  // namespace

bool ReadDecimal(Cursor& cursor, int digits, int decimals, std::string& out) {
  const int whole = digits - decimals;
  if (digits == 0 || whole < 0) return false;
  std::string bytes(cursor.ReadBytes(BytesOfDigits(whole) + BytesOfDigits(decimals)));
  if (!cursor.ok()) return false;
  const bool is_negative = (bytes[0] & 0x80) == 0;
  bytes[0] = static_cast<char>(bytes[0] ^ 0x80);
  if (is_negative) {
    for (char& byte : bytes) byte = static_cast<char>(~byte);
  }
  Cursor groups(bytes);
  std::string text = "0";
  const auto read_group = [&](int width) {
    if (width > 0) AppendPadded(groups.Big(BytesOfDigits(width)), width, text);
  };
  read_group(whole % kGroupDigits);
  for (int i = 0; i < whole / kGroupDigits; ++i) read_group(kGroupDigits);
  text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  if (decimals > 0) text += '.';
  for (int i = 0; i < decimals / kGroupDigits; ++i) read_group(kGroupDigits);
  read_group(decimals % kGroupDigits);
  absl::StrAppend(&out, is_negative ? "-" : "", text);
  return true;
}

void ReadDateTime(Cursor& cursor, int decimals, std::string& out) {
  constexpr uint64_t kSignBit = uint64_t{1} << 39;
  const uint64_t whole = cursor.Big(5) ^ kSignBit;
  const uint64_t micros = MicrosOf(cursor.Big(FractionBytes(decimals)), decimals);
  AppendPackedDateTime(whole << kFractionBits | micros, decimals, out);
}

void ReadTimestamp(Cursor& cursor, int decimals, std::string& out) {
  const auto seconds = static_cast<uint32_t>(cursor.Big(4));
  const uint64_t micros = MicrosOf(cursor.Big(FractionBytes(decimals)), decimals);
  if (seconds == 0 && micros != 0) {
    out += "1970-01-01 00:00:00";
  } else {
    AppendUnixTime(seconds, out);
  }
  AppendFraction(micros, decimals, out);
}

// With its fraction, it is one signed number whose top bit is flipped.
void ReadTime(Cursor& cursor, int decimals, std::string& out) {
  const size_t bits = 8 * FractionBytes(decimals);
  const int64_t number =
      static_cast<int64_t>(cursor.Big(3 + FractionBytes(decimals))) - (int64_t{1} << (23 + bits));
  const uint64_t size = std::abs(number);
  const auto packed = static_cast<int64_t>(size >> bits << kFractionBits |
                                           MicrosOf(size % (uint64_t{1} << bits), decimals));
  AppendPackedTime(number < 0 ? -packed : packed, decimals, out);
}

void AppendPackedDate(uint64_t packed, std::string& out) {
  const uint64_t date = packed >> (kFractionBits + 17);
  AppendThree((date >> 5) / 13, 4, (date >> 5) % 13, date % 32, '-', out);
}

void AppendPackedDateTime(uint64_t packed, int decimals, std::string& out) {
  AppendPackedDate(packed, out);
  out += ' ';
  AppendPackedTime(static_cast<int64_t>(packed % (uint64_t{1} << (kFractionBits + 17))), decimals,
                   out);
}

void AppendPackedTime(int64_t packed, int decimals, std::string& out) {
  if (packed < 0) out += '-';
  const uint64_t size = packed < 0 ? -static_cast<uint64_t>(packed) : packed;
  const uint64_t clock = size >> kFractionBits;
  AppendThree(clock >> 12, 2, (clock >> 6) % 64, clock % 64, ':', out);
  AppendFraction(size % (uint64_t{1} << kFractionBits), decimals, out);
}

void AppendDate(uint64_t stored, std::string& out) {
  AppendThree(stored >> 9, 4, (stored >> 5) % 16, stored % 32, '-', out);
}

void AppendUnixTime(uint32_t seconds, std::string& out) {
  if (seconds == 0) {
    out += "0000-00-00 00:00:00";
    return;
  }
  const absl::CivilSecond civil = absl::CivilSecond(1970) + seconds;
  AppendThree(civil.year(), 4, civil.month(), civil.day(), '-', out);
  out += ' ';
  AppendThree(civil.hour(), 2, civil.minute(), civil.second(), ':', out);
}

void AppendOldDateTime(uint64_t digits, std::string& out) {
  const uint64_t date = digits / 1'000'000;
  AppendThree(date / 10'000, 4, date / 100 % 100, date % 100, '-', out);
  out += ' ';
  AppendOldTime(static_cast<int64_t>(digits % 1'000'000), out);
}

void AppendOldTime(int64_t digits, std::string& out) {
  if (digits < 0) out += '-';
  const uint64_t size = std::abs(digits);
  AppendThree(size / 10'000, 2, size / 100 % 100, size % 100, ':', out);
}

// Not as inet_ntop() has it: MariaDB also leaves out a single group of zeros.
void AppendAddress(std::string_view bytes, std::string& out) {
  const auto append_byte = [](std::string* text, char byte) {
    absl::StrAppend(text, static_cast<uint8_t>(byte));
  };
  if (bytes.size() == 4) {
    out += absl::StrJoin(bytes, ".", append_byte);
    return;
  }
  std::array<uint16_t, 8> groups{};
  Cursor cursor(bytes);
  for (uint16_t& group : groups) group = cursor.Read<uint16_t>();
  size_t gap = 0;
  size_t gap_size = 0;
  for (size_t i = 0, run = 0; i < groups.size(); ++i) {
    run = groups[i] == 0 ? run + 1 : 0;
    if (run <= gap_size) continue;
    gap = i + 1 - run;
    gap_size = run;
  }
  const auto join = [](std::span<const uint16_t> some) {
    return absl::StrJoin(some, ":", [](std::string* text, uint16_t group) {
      absl::StrAppend(text, absl::Hex(group));
    });
  };
  if (gap == 0 && (gap_size == 6 || (gap_size == 5 && groups[5] == 0xffff))) {
    out += gap_size == 6 ? "::" : "::ffff:";
    AppendAddress(bytes.substr(12), out);
  } else {
    absl::StrAppend(&out, join(std::span(groups).first(gap)), gap_size > 0 ? "::" : "",
                    join(std::span(groups).subspan(gap + gap_size)));
  }
}

}  // namespace ebbkv::binlog

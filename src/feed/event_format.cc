#include "feed/event_format.h"

#include <google/protobuf/io/coded_stream.h>
#include <simdjson.h>

#include <array>
#include <optional>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/time.h"
#include "rows/json_string.h"

namespace ebbkv::feed {
namespace {

constexpr size_t kMaxVarintBytes = 5;

void AppendText(std::string& out, std::string_view name, std::string_view text) {
  if (text.empty()) return;
  absl::StrAppend(&out, ",\"", name, "\":");
  rows::AppendJsonString(out, text);
}

void AppendBytes(std::string& out, std::string_view name, std::string_view bytes) {
  const bool is_text = rows::IsUtf8(bytes) && !bytes.contains('\0');
  absl::StrAppend(&out, ",\"", name, is_text ? "\":" : "_base64\":");
  (is_text ? rows::AppendJsonString : rows::AppendJsonBase64)(out, bytes);
}

// Numbers of 64 bits are strings, as many readers would round them.
void AppendJson(std::string& out, const Event& event) {
  absl::StrAppend(&out, R"({"type":")", absl::AsciiStrToLower(Event::Type_Name(event.type())),
                  "\"");
  AppendText(out, "keyspace", event.keyspace());
  if (event.transactional()) out += R"(,"transactional":true)";
  if (event.type() != Event::WATERMARK && event.type() != Event::HEADER) {
    AppendBytes(out, "key", event.key());
  }
  if (event.type() == Event::PUT || event.type() == Event::EXPIRE) {
    AppendBytes(out, "value", event.value());
  }
  if (event.has_end()) AppendBytes(out, "end", event.end());
  if (event.has_deadline_ms()) absl::StrAppend(&out, R"(,"deadline_ms":)", event.deadline_ms());
  if (event.type() == Event::IMPORT) absl::StrAppend(&out, R"(,"keys":)", event.keys());
  if (event.snapshot()) out += R"(,"snapshot":true)";
  absl::StrAppend(&out, R"(,"time_ms":)", ToUnixMillis(Stamp(event.stamp()).time()),
                  R"(,"stamp":")", event.stamp(), "\"");
  AppendText(out, "id", event.id());
  AppendText(out, "transaction", event.transaction());
  if (event.has_header()) {
    const Event::Header& header = event.header();
    AppendText(out, "feed", header.feed());
    absl::StrAppend(&out, R"(,"version":)", header.version(), R"(,"cluster":")", header.cluster(),
                    R"(","sequence":)", header.sequence(), R"(,"previous_events":)",
                    header.previous_events(), R"(,"partial":)",
                    header.partial() ? "true" : "false");
  }
  out += '}';
}

bool TakeText(std::string_view name, std::string_view text, Event& event) {
  std::string bytes(text);
  if (absl::ConsumeSuffix(&name, "_base64") && !absl::Base64Unescape(text, &bytes)) return false;
  uint64_t number = 0;
  if ((name == "stamp" || name == "cluster") && !absl::SimpleAtoi(text, &number)) return false;
  if (name == "type") {
    Event::Type type = Event::TYPE_UNSPECIFIED;
    if (Event::Type_Parse(absl::AsciiStrToUpper(text), &type)) event.set_type(type);
  }
  if (name == "id") event.set_id(bytes);
  if (name == "keyspace") event.set_keyspace(bytes);
  if (name == "key") event.set_key(bytes);
  if (name == "value") event.set_value(bytes);
  if (name == "end") event.set_end(bytes);
  if (name == "transaction") event.set_transaction(bytes);
  if (name == "stamp") event.set_stamp(number);
  if (name == "feed") event.mutable_header()->set_feed(bytes);
  if (name == "cluster") event.mutable_header()->set_cluster(number);
  return true;
}

void TakeNumber(std::string_view name, int64_t number, Event& event) {
  if (name == "deadline_ms") event.set_deadline_ms(number);
  if (name == "keys") event.set_keys(number);
  if (name == "version") event.mutable_header()->set_version(static_cast<uint32_t>(number));
  if (name == "sequence") event.mutable_header()->set_sequence(number);
  if (name == "previous_events") event.mutable_header()->set_previous_events(number);
}

void TakeFlag(std::string_view name, bool flag, Event& event) {
  if (name == "transactional") event.set_transactional(flag);
  if (name == "snapshot") event.set_snapshot(flag);
  if (name == "partial") event.mutable_header()->set_partial(flag);
}

bool ParseJson(simdjson::dom::parser& parser, std::string_view line, Event& event) {
  simdjson::dom::object fields;
  if (parser.parse(line.data(), line.size()).get(fields) != simdjson::SUCCESS) return false;
  event.Clear();
  for (const auto [name, value] : fields) {
    if (value.is_string() && !TakeText(name, value.get_string().value_unsafe(), event)) {
      return false;
    }
    if (value.is_int64()) TakeNumber(name, value.get_int64().value_unsafe(), event);
    if (value.is_bool()) TakeFlag(name, value.get_bool().value_unsafe(), event);
  }
  return true;
}

// Takes the next event off the stream. Empty if there is no whole one.
std::optional<std::string_view> NextFrame(std::string_view& stream, Format format) {
  size_t begin = 0;
  size_t end = format == Format::kJson ? stream.find('\n') : 0;
  if (format == Format::kProtobuf) {
    google::protobuf::io::CodedInputStream input(
        reinterpret_cast<const uint8_t*>(stream.begin()),
        static_cast<int>(std::min(stream.size(), kMaxVarintBytes)));
    uint32_t size = 0;
    if (!input.ReadVarint32(&size)) return std::nullopt;
    begin = input.CurrentPosition();
    end = begin + size;
  }
  if (end > stream.size()) return std::nullopt;
  const std::string_view frame = stream.substr(begin, end - begin);
  stream.remove_prefix(format == Format::kJson ? end + 1 : end);
  return frame;
}

}  // namespace

void AppendEvent(std::string& out, const Event& event, Format format) {
  if (format == Format::kJson) {
    AppendJson(out, event);
  } else {
    out += event.SerializeAsString();
  }
}

void AppendFramedEvent(std::string& out, const Event& event, Format format) {
  if (format == Format::kProtobuf) {
    std::array<uint8_t, kMaxVarintBytes> size{};
    out.append(size.begin(), google::protobuf::io::CodedOutputStream::WriteVarint32ToArray(
                                 static_cast<uint32_t>(event.ByteSizeLong()), size.data()));
  }
  AppendEvent(out, event, format);
  if (format == Format::kJson) out += '\n';
}

Extent MeasureWholeEvents(std::string_view stream, Format format) {
  std::string_view rest = stream;
  int64_t events = 0;
  while (NextFrame(rest, format)) ++events;
  return {stream.size() - rest.size(), events};
}

absl::Status ReadEvents(std::string_view stream, Format format, EventVisitor visit) {
  simdjson::dom::parser parser;
  Event event;
  for (std::string_view rest = stream;;) {
    const size_t offset = stream.size() - rest.size();
    const std::optional<std::string_view> frame = NextFrame(rest, format);
    if (!frame) return absl::OkStatus();
    if (format == Format::kJson && absl::StripAsciiWhitespace(*frame).empty()) continue;
    const bool parsed =
        format == Format::kJson ? ParseJson(parser, *frame, event) : event.ParseFromString(*frame);
    if (!parsed || event.type() == Event::TYPE_UNSPECIFIED || event.stamp() == 0) {
      return absl::DataLossError(absl::StrCat("what is at byte ", offset, " is no event"));
    }
    ABSL_RETURN_IF_ERROR(visit(event));
  }
}

}  // namespace ebbkv::feed

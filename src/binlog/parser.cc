#include "binlog/parser.h"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "binlog/compression.h"
#include "binlog/gtid.h"

namespace ebbkv::binlog {
namespace {

// Those from 160 on are MariaDB's.
enum EventType : uint8_t {
  kQuery = 2,
  kRotate = 4,
  kFormatDescription = 15,
  kXid = 16,
  kExecuteLoadQuery = 18,
  kTableMap = 19,
  kWriteRowsV1 = 23,  // Update and delete follow each kind of write.
  kIncident = 26,
  kHeartbeat = 27,
  kWriteRows = 30,
  kGtid = 33,
  kAnonymousGtid = 34,
  kXaPrepare = 38,
  kPartialUpdateRows = 39,
  kTransactionPayload = 40,
  kHeartbeatV2 = 41,
  kTaggedGtid = 42,
  kMariadbGtid = 162,
  kCompressedQuery = 165,
  kCompressedWriteRowsV1 = 166,
  kCompressedWriteRows = 169,
};

// Stop, the parts of a statement that has its own event, notes for people, lists of GTIDs, the
// marks of group replication, and those of MariaDB's recovery and encryption.
constexpr auto kFillers =
    std::to_array<uint8_t>({3, 5, 9, 11, 13, 14, 15, 17, 28, 29, 35, 36, 37, 160, 161, 163, 164});

constexpr size_t kHeaderBytes = 19;
constexpr size_t kTypeOffset = 4;
constexpr size_t kChecksumBytes = 4;
constexpr uint16_t kArtificial = 0x20;
constexpr uint16_t kIgnorable = 0x80;

// The first of the three kinds that `type` is among, or else 0.
uint8_t RowsFamilyOf(uint8_t type) {
  for (const uint8_t first :
       {kWriteRowsV1, kWriteRows, kCompressedWriteRowsV1, kCompressedWriteRows}) {
    if (type >= first && type < first + 3) return first;
  }
  return type == kPartialUpdateRows ? kPartialUpdateRows - 1 : 0;
}

// The servers write these before any variable that we do not know.
void ReadVariables(Cursor variables, Statement& statement) {
  enum Code : uint8_t { kFlags = 0, kSqlMode = 1, kIncrement = 3, kCharset = 4, kCatalog = 6 };
  while (!variables.at_end()) {
    const uint8_t code = variables.Byte();
    if (code == kFlags || code == kIncrement) {
      variables.ReadBytes(4);
    } else if (code == kSqlMode) {
      statement.sql_mode = variables.Little(8);
    } else if (code == kCatalog) {
      variables.ReadBytes(variables.Byte());
    } else {
      if (code == kCharset) statement.collation = static_cast<int>(variables.Little(2));
      return;
    }
  }
}

Gtid ReadTaggedGtid(Cursor& body) {
  enum Field : uint8_t { kFlags, kUuid, kSequence, kTag };
  for (int i = 0; i < 3; ++i) body.Varying();  // The version, the size, and the last needed field.
  std::string uuid;
  std::string_view tag;
  Gtid gtid;
  for (uint64_t field = kFlags; field != kTag && body.ok();) {
    field = body.Varying();
    if (field == kUuid) {
      for (size_t i = 0; i < kUuidBytes; ++i) uuid += static_cast<char>(body.Varying());
    } else if (const uint64_t number = body.Varying(); field == kSequence) {
      gtid.sequence = number >> 1;  // The low bit is its sign.
    } else if (field == kTag) {
      tag = body.ReadBytes(number);
    }
  }
  gtid.origin = absl::StrCat(SpellUuid(uuid), ":", tag);
  return gtid;
}

TableMap ReadTableMap(Cursor& body) {
  const auto read_name = [&] {
    const std::string_view name = body.ReadBytes(body.Byte());
    body.Byte();
    return name;
  };
  TableMap map{.id = body.Little(6)};
  body.Little(2);
  map.database = read_name();
  map.table = read_name();
  map.columns = body.rest();
  return map;
}

}  // namespace

absl::Status Parser::Parse(std::string_view bytes, Visitor visit) {
  if (bytes.size() < kHeaderBytes + (has_checksums_ ? kChecksumBytes : 0)) {
    return Damaged("an event");
  }
  if (bytes[kTypeOffset] == kFormatDescription) {
    // A server changes this event as it sends it, and does not always mend the sum.
    has_checksums_ = bytes[bytes.size() - kChecksumBytes - 1] == 1;
  } else if (has_checksums_) {
    const uint64_t stored = Cursor(bytes.substr(bytes.size() - kChecksumBytes)).Little(4);
    bytes.remove_suffix(kChecksumBytes);
    if (stored != crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size())) {
      return absl::DataLossError("an event does not match its checksum");
    }
  }
  return ParseChecked(bytes, 0, visit);
}

absl::Status Parser::ParseChecked(std::string_view bytes, uint64_t outer_end, Visitor visit) {
  Cursor body(bytes);
  Event event{.seconds = static_cast<uint32_t>(body.Little(4))};
  const uint8_t type = body.Byte();
  const auto server = static_cast<uint32_t>(body.Little(4));
  body.Little(4);
  event.end = body.Little(4);
  const uint64_t flags = body.Little(2);
  if ((flags & kArtificial) != 0) event.end = 0;
  if (is_in_payload_) event.end = outer_end;

  if (type == kTransactionPayload && !is_in_payload_) return ParsePayload(body, event.end, visit);
  const absl::Status status = ReadBody(type, server, body, event);
  if (!absl::IsUnimplemented(status)) ABSL_RETURN_IF_ERROR(status);
  const bool is_known = status.ok() || (flags & kIgnorable) != 0;
  if (!is_known || !body.ok()) return Damaged(absl::StrCat("an event of type ", type));
  return visit(event);
}

absl::Status Parser::ParsePayload(Cursor body, uint64_t end, Visitor visit) {
  constexpr uint64_t kAlgorithmField = 2;
  constexpr uint64_t kSizeField = 3;
  constexpr uint64_t kZstd = 0;
  uint64_t algorithm = kZstd;
  uint64_t unread = 0;
  for (uint64_t field = body.Packed(); field != 0; field = body.Packed()) {
    Cursor value(body.ReadBytes(body.Packed()));
    if (field == kAlgorithmField) algorithm = value.Packed();
    if (field == kSizeField) unread = value.Packed();
  }
  if (!body.ok() || algorithm != kZstd) return Damaged("a compressed transaction");
  is_in_payload_ = true;
  const absl::Status status = ForEachInZstd(body.rest(), [&](std::string_view inner) {
    unread -= inner.size();
    return ParseChecked(inner, end, visit);
  });
  is_in_payload_ = false;
  return status.ok() && unread != 0 ? Damaged("a compressed transaction") : status;
}

absl::Status Parser::ReadBody(uint8_t type, uint32_t server, Cursor& body, Event& event) {
  if (RowsFamilyOf(type) != 0) return ReadRows(type, body, event.body.emplace<Rows>());
  switch (type) {
    case kQuery:
    case kCompressedQuery:
    case kExecuteLoadQuery:
      return ReadStatement(type, body, event.body.emplace<Statement>());
    case kTableMap:
      event.body = ReadTableMap(body);
      break;
    case kXid:
      event.body = Commit();
      break;
    case kXaPrepare:
      event.body = Prepare{body.Byte() != 0};
      break;
    case kGtid:
      body.Byte();
      event.body = Begin{{SpellUuid(body.ReadBytes(kUuidBytes)), 0, body.Little(8)}};
      break;
    case kTaggedGtid:
      event.body = Begin{ReadTaggedGtid(body)};
      break;
    case kAnonymousGtid:
      event.body = Begin();
      break;
    case kMariadbGtid: {
      constexpr uint8_t kStandalone = 1;
      constexpr uint8_t kPreparedXa = 64;
      const uint64_t sequence = body.Little(8);
      const std::string domain = absl::StrCat(body.Little(4));
      const uint8_t flags = body.Byte();
      event.body =
          Begin{{domain, server, sequence}, (flags & kStandalone) == 0, (flags & kPreparedXa) != 0};
      break;
    }
    case kRotate: {
      const uint64_t offset = body.Little(8);
      event.body = Rotate{body.rest(), offset};
      break;
    }
    case kHeartbeat:
    case kHeartbeatV2:
      event.body = Heartbeat();
      break;
    case kIncident:
      body.Little(2);
      event.body = Incident{body.ReadBytes(body.Byte())};
      break;
    default:
      if (!std::ranges::contains(kFillers, type)) return absl::UnimplementedError("");
  }
  return absl::OkStatus();
}

absl::Status Parser::ReadStatement(uint8_t type, Cursor& body, Statement& statement) {
  constexpr size_t kLoadFieldBytes = 13;
  body.ReadBytes(8);  // The thread, and the time taken.
  const size_t database_bytes = body.Byte();
  body.Little(2);
  const size_t variable_bytes = body.Little(2);
  if (type == kExecuteLoadQuery) body.ReadBytes(kLoadFieldBytes);
  ReadVariables(Cursor(body.ReadBytes(variable_bytes)), statement);
  statement.database = body.ReadBytes(database_bytes);
  body.Byte();
  statement.text = body.rest();
  const bool is_whole = type != kCompressedQuery || Inflate(statement.text, inflated_);
  return is_whole ? absl::OkStatus() : Damaged("a compressed statement");
}

absl::Status Parser::ReadRows(uint8_t type, Cursor& body, Rows& rows) {
  const uint8_t family = RowsFamilyOf(type);
  rows.kind = static_cast<Rows::Kind>(type - family);
  rows.may_be_partial = type == kPartialUpdateRows;
  rows.table_id = body.Little(6);
  body.Little(2);
  if (family != kWriteRowsV1 && family != kCompressedWriteRowsV1) {
    body.ReadBytes(body.Little(2) - 2);
  }
  rows.width = body.Packed();
  rows.first_columns = body.Bitmap(rows.width);
  if (rows.kind == Rows::Kind::kUpdate) rows.second_columns = body.Bitmap(rows.width);
  rows.images = body.rest();
  const bool is_whole = type < kCompressedWriteRowsV1 || Inflate(rows.images, inflated_);
  return is_whole ? absl::OkStatus() : Damaged("an event of compressed rows");
}

}  // namespace ebbkv::binlog

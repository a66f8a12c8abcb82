#include "sync/position.h"

#include <algorithm>
#include <tuple>
#include <variant>

#include "absl/status/status_macros.h"

namespace ebbkv::sync {

bool IsBefore(const v1::BinlogPlace& a, const v1::BinlogPlace& b) {
  // A file's number gains a digit after 999999.
  const auto order = [](const v1::BinlogPlace& place) {
    return std::tuple(place.file().size(), std::string_view(place.file()), place.offset());
  };
  return order(a) < order(b);
}

void Advance(const binlog::Event& event, v1::BinlogPlace& place) {
  // A large transaction can take a file past 4 GiB.
  constexpr uint64_t kWrap = uint64_t{1} << 32;
  if (const auto* rotate = std::get_if<binlog::Rotate>(&event.body)) {
    place.set_file(rotate->file);
    place.set_offset(rotate->offset);
  } else if (event.end != 0) {
    uint64_t offset = place.offset() / kWrap * kWrap + event.end;
    if (offset + kWrap / 2 < place.offset()) offset += kWrap;
    place.set_offset(std::max(offset, place.offset()));
  }
}

absl::StatusOr<Position> Position::From(const v1::SyncCheckpoint& checkpoint) {
  Position position{checkpoint.place()};
  if (checkpoint.has_gtid()) {
    ABSL_ASSIGN_OR_RETURN(position.gtid, binlog::GtidState::Parse(checkpoint.gtid()));
  }
  for (const v1::SyncCheckpoint::Prepared& each : checkpoint.prepared()) {
    position.prepared[each.xid()].insert(each.tables().begin(), each.tables().end());
  }
  return position;
}

v1::SyncCheckpoint Position::ToCheckpoint() const {
  v1::SyncCheckpoint checkpoint;
  *checkpoint.mutable_place() = place;
  if (gtid) checkpoint.set_gtid(gtid->ToString());
  for (const auto& [xid, tables] : prepared) {
    v1::SyncCheckpoint::Prepared& each = *checkpoint.add_prepared();
    each.set_xid(xid);
    each.mutable_tables()->Assign(tables.begin(), tables.end());
  }
  return checkpoint;
}

}  // namespace ebbkv::sync

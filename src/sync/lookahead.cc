#include "sync/lookahead.h"

#include <algorithm>
#include <variant>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "sync/position.h"
#include "sync/statement.h"
#include "sync/stream.h"

namespace ebbkv::sync {

absl::StatusOr<v1::BinlogPlace> FindLastChange(const SourceContext& context,
                                               const rows::TableName& table,
                                               const v1::BinlogPlace& from,
                                               const v1::BinlogPlace& to) {
  const auto may_change = [&](const Effect& effect) {
    return (effect.kind == Effect::Kind::kChanges || effect.kind == Effect::Kind::kDrops) &&
           absl::EqualsIgnoreCase(effect.name.database, table.database) &&
           (effect.name.table.empty() || absl::EqualsIgnoreCase(effect.name.table, table.table));
  };
  v1::BinlogPlace place = from;
  v1::BinlogPlace last = from;
  const auto look = [&](const binlog::Event& event) {
    const auto* statement = std::get_if<binlog::Statement>(&event.body);
    if (statement != nullptr && std::ranges::any_of(Interpret(*statement).effects, may_change)) {
      last = place;
    }
    Advance(event, place);
    return context.CheckNotHalted();
  };
  ABSL_ASSIGN_OR_RETURN(Stream stream, Stream::Peek(context.source().url, from));
  while (IsBefore(place, to)) ABSL_RETURN_IF_ERROR(stream.Next(look));
  return last;
}

}  // namespace ebbkv::sync

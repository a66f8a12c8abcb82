#pragma once

#include <ebbkv_query.pb.h>

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "query/function.h"
#include "query/json.h"

namespace ebbkv::query {

std::optional<Number> NumberIn(const v1::Answer& answer);
// Takes `number` into the sum, minimum or maximum.
void Accumulate(Function function, Number number, v1::Answer& answer);
// Adds all but the rows and the place to resume.
void Merge(Function function, const v1::Answer& part, v1::Answer& total);

// A query or an answer as it travels. Empty text is an empty message.
std::string ToJson(const google::protobuf::Message& message);
absl::Status FromJson(std::string_view json, google::protobuf::Message& message);

}  // namespace ebbkv::query

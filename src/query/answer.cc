#include "query/answer.h"

#include <google/protobuf/json/json.h>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::query {
namespace {

Number Sum(Number a, Number b) {
  const auto add = []<typename X, typename Y>(X x, Y y) -> Number {
    if constexpr (std::integral<X> && std::integral<Y>) {
      if (int64_t sum = 0; !__builtin_add_overflow(x, y, &sum)) return sum;
      if (uint64_t sum = 0; !__builtin_add_overflow(x, y, &sum)) return sum;
    }
    return static_cast<double>(static_cast<long double>(x) + static_cast<long double>(y));
  };
  return std::visit(add, a, b);
}

Number Combine(Function function, Number a, Number b) {
  if (function == Function::kSum) return Sum(a, b);
  return std::is_lt(Compare(a, b)) == (function == Function::kMin) ? a : b;
}

void Add(const v1::Answer::Bucket& part, v1::Answer::Bucket& total) {
  if (part.has_up_to_ms()) total.set_up_to_ms(part.up_to_ms());
  total.set_keys(total.keys() + part.keys());
  total.set_bytes(total.bytes() + part.bytes());
}

}  // namespace

std::optional<Number> NumberIn(const v1::Answer& answer) {
  if (answer.has_integer()) return answer.integer();
  if (answer.has_large_integer()) return answer.large_integer();
  if (answer.has_real()) return answer.real();
  return std::nullopt;
}

void Accumulate(Function function, Number number, v1::Answer& answer) {
  if (const auto so_far = NumberIn(answer)) number = Combine(function, *so_far, number);
  if (const auto* integer = std::get_if<int64_t>(&number)) {
    answer.set_integer(*integer);
  } else if (const auto* large = std::get_if<uint64_t>(&number)) {
    answer.set_large_integer(*large);
  } else {
    answer.set_real(std::get<double>(number));
  }
}

void Merge(Function function, const v1::Answer& part, v1::Answer& total) {
  total.set_count(total.count() + part.count());
  total.set_key_bytes(total.key_bytes() + part.key_bytes());
  total.set_value_bytes(total.value_bytes() + part.value_bytes());
  total.set_skipped(total.skipped() + part.skipped());
  if (const auto number = NumberIn(part)) Accumulate(function, *number, total);
  if (part.has_permanent()) Add(part.permanent(), *total.mutable_permanent());
  for (int i = 0; i < part.buckets_size(); ++i) {
    Add(part.buckets(i),
        i < total.buckets_size() ? *total.mutable_buckets(i) : *total.add_buckets());
  }
}

std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::json::PrintOptions options;
  options.always_print_fields_with_no_presence = true;
  options.preserve_proto_field_names = true;
  options.unquote_int64_if_possible = true;
  std::string json;
  CHECK_OK(google::protobuf::json::MessageToJsonString(message, &json, options));
  return json;
}

absl::Status FromJson(std::string_view json, google::protobuf::Message& message) {
  const absl::Status status =
      google::protobuf::json::JsonStringToMessage(json.empty() ? "{}" : json, &message);
  if (status.ok()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(absl::CHexEscape(status.message()),
                   "; send the JSON that proto/ebbkv_query.proto describes"));
}

}  // namespace ebbkv::query

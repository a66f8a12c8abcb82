#pragma once

#include <ebbkv_query.pb.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kv/traversal.h"
#include "query/condition.h"
#include "query/function.h"
#include "query/json.h"

namespace ebbkv::query {

// Works out one function over the keys that it is shown. Not thread-safe.
class Evaluation {
 public:
  // InvalidArgument if the query does not suit the function, or is over a limit.
  static absl::StatusOr<std::unique_ptr<Evaluation>> Start(Function function, v1::Query query);

  void Add(const kv::Traversal::Item& item);
  // The answer has all the rows that were asked for, or as many as one reply should carry.
  bool full() const;

  v1::Answer& answer() { return answer_; }

 private:
  Evaluation(Function function, v1::Query query);

  bool Selects(const kv::Traversal::Item& item);
  v1::Answer::Bucket& BucketFor(std::optional<Millis> ttl);
  void AddRow(const kv::Traversal::Item& item);
  // False if the field holds no number.
  bool AddNumber();

  const Function function_;
  v1::Query query_;
  std::vector<Condition> conditions_;
  std::string field_pointer_;
  JsonReader document_;
  v1::Answer answer_;
  int64_t row_bytes_ = 0;
};

}  // namespace ebbkv::query

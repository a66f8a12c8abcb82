#pragma once

#include <memory>

#include "absl/status/status.h"
#include "base/key_range.h"
#include "storage/store.h"

namespace ebbkv::storage {

// The records of a store as they are when it is made. It keeps their tables on disk while it
// lives. Not thread-safe.
class StoreView {
 public:
  // `store` must outlive it.
  explicit StoreView(const Store& store);
  ~StoreView();

  // Visits records in key order until `visit` returns false, and narrows `range` as Store::Walk().
  absl::Status Walk(KeyRange& range, Store::WalkVisitor visit);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace ebbkv::storage

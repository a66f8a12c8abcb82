#include "storage/store_view.h"

#include <rocksdb/db.h>

#include <string>

#include "absl/status/status_macros.h"
#include "storage/rocks_status.h"

namespace ebbkv::storage {

// An iterator rather than a snapshot, which would not stop the filter from dropping records.
struct StoreView::Impl {
  std::string end;
  rocksdb::Slice bound;
  std::unique_ptr<rocksdb::Iterator> iterator;
};

StoreView::StoreView(const Store& store) : impl_(std::make_unique<Impl>()) {
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &impl_->bound;
  options.fill_cache = false;
  impl_->iterator.reset(store.engine().db().NewIterator(options, store.engine().data()));
}

StoreView::~StoreView() = default;

absl::Status StoreView::Walk(KeyRange& range, Store::WalkVisitor visit) {
  if (range.empty()) return absl::OkStatus();
  impl_->bound = impl_->end = range.end;
  rocksdb::Iterator& it = *impl_->iterator;
  for (it.Seek(range.begin); it.Valid(); it.Next()) {
    const auto record = Record::Decode(it.value().ToStringView());
    if (!record) return BadRecord();
    if (visit(it.key().ToStringView(), *record)) continue;
    range.ResumeAfter(it.key().ToStringView(), Direction::kForward);
    return absl::OkStatus();
  }
  ABSL_RETURN_IF_ERROR(FromRocks(it.status()));
  range.begin = range.end;
  return absl::OkStatus();
}

}  // namespace ebbkv::storage

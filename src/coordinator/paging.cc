#include "coordinator/paging.h"

#include <memory>
#include <utility>

namespace ebbkv::coordinator {
namespace {

constexpr int64_t kPageBytes = kMiB;

class Pager : public std::enable_shared_from_this<Pager> {
 public:
  Pager(kv::Gateway& gateway, kv::Traversal& traversal, kv::Finished done)
      : gateway_(gateway), traversal_(traversal), done_(std::move(done)) {}

  void Fetch() {
    KeyRange* range = traversal_.NextRange();
    if (range == nullptr) {
      done_(absl::OkStatus());
      return;
    }
    page_ = {.commands = {kv::Scan{.range = *range,
                                   .limit = traversal_.wanted_items(),
                                   .max_bytes = kPageBytes,
                                   .with_values = traversal_.wants_values(),
                                   .brief = true,
                                   .direction = traversal_.direction()}},
             .divisible = true};
    gateway_.Submit({&page_, 1}, [self = shared_from_this(), range](size_t) {
      if (self->page_.status.ok()) {
        self->Show(*range);
        self->Fetch();
      } else {
        self->done_(self->page_.status);
      }
    });
  }

 private:
  void Show(KeyRange& range) {
    const kv::Result& result = page_.results.front();
    const kv::Keyspace keyspace = kv::Keyspace::Of(range.begin);
    const Direction direction = traversal_.direction();
    for (const kv::Row& row : result.rows) {
      const auto ttl = row.deadline.transform([&](Time at) { return at - page_.now; });
      if (!traversal_.Visit({row.key, row.value, ttl})) {
        range.ResumeAfter(keyspace.StoredKey(row.key), direction);
        return;
      }
    }
    if (!result.resume) {
      range.begin = range.end;
    } else {
      (direction == Direction::kForward ? range.begin : range.end) =
          keyspace.StoredKey(*result.resume);
    }
  }

  kv::Gateway& gateway_;
  kv::Traversal& traversal_;
  kv::Finished done_;
  kv::Request page_;
};

}  // namespace

void TraverseByPages(kv::Gateway& gateway, kv::Traversal& traversal, kv::Finished done) {
  std::make_shared<Pager>(gateway, traversal, std::move(done))->Fetch();
}

}  // namespace ebbkv::coordinator

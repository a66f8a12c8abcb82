#include "hudi/slice_reader.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "hudi/hfile.h"

namespace ebbkv::hudi {
namespace {

// The sorted keys of one HFile, or of one block of deletes.
class Run {
 public:
  Run(Extent extent, size_t age) : extent_(std::move(extent)), age_(age) {}

  // `decoders` are by their schemas, which most files share.
  absl::Status OpenRecords(const Extent& other_schema,
                           std::map<std::string, std::optional<RecordDecoder>>& decoders) {
    ABSL_ASSIGN_OR_RETURN(records_, HFileReader::Open(extent_));
    std::string schema = records_->schema();
    if (schema.empty() && other_schema.bytes > 0) {
      ABSL_ASSIGN_OR_RETURN(schema, other_schema.Read(0, other_schema.bytes));
    }
    const auto [entry, is_new] = decoders.try_emplace(schema);
    if (is_new) entry->second = RecordDecoder::For(schema);
    decoder_ = &entry->second;
    return absl::OkStatus();
  }

  absl::Status OpenDeletes() {
    ABSL_ASSIGN_OR_RETURN(deletes_, ReadDeletedKeys(extent_));
    std::ranges::sort(deletes_, std::greater());
    deletes_.emplace_back();
    return absl::OkStatus();
  }

  // False past the last. The first call moves to the first.
  absl::StatusOr<bool> Next(absl::FunctionRef<void(int64_t)> on_progress) {
    bool has_more = false;
    if (records_) {
      ABSL_ASSIGN_OR_RETURN(has_more, records_->Next());
    } else {
      deletes_.pop_back();
      has_more = !deletes_.empty();
    }
    const int64_t read = has_more && records_ ? records_->bytes_read() : extent_.bytes;
    if (read != told_) on_progress(read - std::exchange(told_, read));
    return has_more;
  }

  absl::Status Decode(Record& record) const {
    record = {};
    if (!records_) return absl::OkStatus();
    if (!*decoder_) return extent_.Unknown("a schema that is not that of a record index");
    return (*decoder_)->Decode(records_->value(), record)
               ? absl::OkStatus()
               : extent_.Damaged("a record does not suit its schema");
  }

  std::string_view key() const { return records_ ? records_->key() : deletes_.back(); }
  const Extent& extent() const { return extent_; }
  // Of equal keys, the oldest comes first.
  bool ComesAfter(const Run& other) const {
    return std::tuple(key(), age_) > std::tuple(other.key(), other.age_);
  }

 private:
  const Extent extent_;
  const size_t age_;
  std::optional<HFileReader> records_;
  const std::optional<RecordDecoder>* decoder_ = nullptr;
  std::vector<std::string> deletes_;  // The last is the present one.
  int64_t told_ = 0;
};

// A record with its bytes, as its run has moved on before it is known to be the key's last.
struct HeldRecord {
  void Take(std::string_view new_key, const Record& other, const Extent& from) {
    // In one buffer that only grows, as this runs for each record.
    bytes.resize(std::max(bytes.size(),
                          new_key.size() + other.partition.size() + other.file_id_text.size()));
    char* end = bytes.data();
    const auto keep = [&end](std::string_view text) {
      const std::string_view kept(end, text.copy(end, text.size()));
      end += kept.size();
      return kept;
    };
    key = keep(new_key);
    record = other;
    record.partition = keep(other.partition);
    record.file_id_text = keep(other.file_id_text);
    file = &from;
  }

  std::vector<char> bytes;
  std::string_view key;
  Record record;
  const Extent* file = nullptr;
};

}  // namespace

absl::Status ReadSlice(const Slice& slice, RecordVisitor visit,
                       absl::FunctionRef<void(int64_t)> on_progress) {
  std::map<std::string, std::optional<RecordDecoder>> decoders;
  std::deque<Run> runs;
  if (slice.base) {
    ABSL_RETURN_IF_ERROR(runs.emplace_back(slice.base->extent, 0).OpenRecords({}, decoders));
  }
  for (const LogBlock& block : slice.blocks) {
    Run& run = runs.emplace_back(block.content, runs.size());
    ABSL_RETURN_IF_ERROR(block.kind == LogBlock::Kind::kDeletes
                             ? run.OpenDeletes()
                             : run.OpenRecords(block.schema, decoders));
  }
  std::vector<Run*> heap;
  for (Run& run : runs) {
    ABSL_ASSIGN_OR_RETURN(const bool has_any, run.Next(on_progress));
    if (has_any) heap.push_back(&run);
  }
  const auto comes_after = [](const Run* a, const Run* b) { return a->ComesAfter(*b); };
  std::ranges::make_heap(heap, comes_after);

  HeldRecord held;
  for (Record record; !heap.empty();) {
    std::ranges::pop_heap(heap, comes_after);
    Run& run = *heap.back();
    const int order = held.file != nullptr ? run.key().compare(held.key) : 0;
    if (order < 0) return run.extent().Damaged("its keys are out of order");
    if (order > 0) ABSL_RETURN_IF_ERROR(visit(held.key, held.record, *held.file));
    ABSL_RETURN_IF_ERROR(run.Decode(record));
    held.Take(run.key(), record, run.extent());
    ABSL_ASSIGN_OR_RETURN(const bool has_more, run.Next(on_progress));
    if (has_more) {
      std::ranges::push_heap(heap, comes_after);
    } else {
      heap.pop_back();
    }
  }
  return held.file != nullptr ? visit(held.key, held.record, *held.file) : absl::OkStatus();
}

}  // namespace ebbkv::hudi

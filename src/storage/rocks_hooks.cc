#include "storage/rocks_hooks.h"

#include <rocksdb/compaction_filter.h>
#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/flush_block_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/table_properties.h>

#include <array>
#include <cstdio>
#include <utility>

#include "base/atomic_max.h"
#include "storage/collectable.h"
#include "storage/rocks_status.h"

namespace ebbkv::storage {
namespace {

using rocksdb::Slice;
using rocksdb::TableFileCreationReason;

constexpr const char* kSummaryProperty = "ebbkv.summary";

class ExpiryFilter final : public rocksdb::CompactionFilter {
 public:
  // The floor is read first, as it stops holding for all keys once the store is a member.
  explicit ExpiryFilter(const EngineState& state)
      : floor_(state.synced_floor.load().time()), safe_point_(state.safe_point) {
    if (state.is_member) range_floors_ = state.range_floors.Look();
    feed_terms_ = state.feed_terms();
  }
  const char* Name() const override { return "ebbkv.ExpiryFilter"; }

  // RocksDB turns a dropped record into a tombstone, so older versions stay hidden.
  bool Filter(int, const Slice& key, const Slice& value, std::string*, bool*) const override {
    const auto record = Record::Decode(value.ToStringView());
    return record && HasEnded(key.ToStringView(), *record) &&
           !feed_terms_->Spares(key.ToStringView(), *record);
  }

 private:
  bool HasEnded(std::string_view key, const Record& record) const {
    if (!record.deadline) {
      return CollectableFrom(key, record.value).value_or(kEndOfTime) <= safe_point_;
    }
    return *record.deadline <= (range_floors_ ? range_floors_->At(key) : floor_);
  }

  Time floor_;
  Stamp safe_point_;
  std::optional<RangeFloors::View> range_floors_;
  std::shared_ptr<const FeedTerms> feed_terms_;
};

class ExpiryFilterFactory final : public rocksdb::CompactionFilterFactory {
 public:
  explicit ExpiryFilterFactory(const EngineState& state) : state_(state) {}
  const char* Name() const override { return "ebbkv.ExpiryFilterFactory"; }

  bool ShouldFilterTableFileCreation(TableFileCreationReason) const override { return true; }
  std::unique_ptr<rocksdb::CompactionFilter> CreateCompactionFilter(
      const rocksdb::CompactionFilter::Context&) override {
    return std::make_unique<ExpiryFilter>(state_);
  }

 private:
  const EngineState& state_;
};

class SummaryCollector final : public rocksdb::TablePropertiesCollector {
 public:
  explicit SummaryCollector(SampledKeys& sampled_keys) : summarizer_(sampled_keys) {}
  const char* Name() const override { return "ebbkv.SummaryCollector"; }

  rocksdb::Status AddUserKey(const Slice& key, const Slice& value, rocksdb::EntryType type,
                             rocksdb::SequenceNumber sequence, uint64_t) override {
    if (type == rocksdb::kEntryPut) {
      summarizer_.AddPut(key.ToStringView(),
                         Record::Decode(value.ToStringView()).value_or(Record()), sequence);
    } else if (type == rocksdb::kEntryRangeDeletion) {
      summarizer_.AddDeleteRange({key.ToString(), value.ToString()}, sequence);
    } else {
      summarizer_.AddDelete(key.ToStringView());
    }
    return rocksdb::Status::OK();
  }

  rocksdb::Status Finish(rocksdb::UserCollectedProperties* properties) override {
    properties->emplace(kSummaryProperty, summarizer_.Finish().Encode());
    return rocksdb::Status::OK();
  }

  rocksdb::UserCollectedProperties GetReadableProperties() const override { return {}; }

 private:
  TableSummarizer summarizer_;
};

class SummaryCollectorFactory final : public rocksdb::TablePropertiesCollectorFactory {
 public:
  explicit SummaryCollectorFactory(EngineState& state) : state_(state) {}
  const char* Name() const override { return "ebbkv.SummaryCollectorFactory"; }

  rocksdb::TablePropertiesCollector* CreateTablePropertiesCollector(Context) override {
    return new SummaryCollector(state_.sampled_keys);
  }

 private:
  EngineState& state_;
};

class LargeValuePolicy final : public rocksdb::FlushBlockPolicy {
 public:
  explicit LargeValuePolicy(size_t block_size) : block_size_(block_size) {}

  // True begins a new block with this entry.
  bool Update(const Slice& key, const Slice& value) override {
    const size_t bytes = key.size() + value.size();
    const bool cut = in_block_ >= block_size_ || (in_block_ > 0 && bytes >= block_size_);
    in_block_ = (cut ? 0 : in_block_) + bytes;
    return cut;
  }

 private:
  size_t block_size_;
  size_t in_block_ = 0;
};

class LargeValuePolicyFactory final : public rocksdb::FlushBlockPolicyFactory {
 public:
  const char* Name() const override { return "ebbkv.LargeValuePolicyFactory"; }

  rocksdb::FlushBlockPolicy* NewFlushBlockPolicy(const rocksdb::BlockBasedTableOptions& options,
                                                 const rocksdb::BlockBuilder&) const override {
    return new LargeValuePolicy(options.block_size);
  }
};

class Listener final : public rocksdb::EventListener {
 public:
  Listener(EngineState& state, LogSink log) : state_(state), log_(std::move(log)) {}

  void OnTableFileCreated(const rocksdb::TableFileCreationInfo& info) override {
    if (!info.status.ok()) return;
    const bool compacted = info.reason == TableFileCreationReason::kCompaction;
    (compacted ? state_.compaction_bytes : state_.flush_bytes) +=
        static_cast<int64_t>(info.file_size);
  }

  // RocksDB has begun a new WAL, and has yet to write to it.
  void OnMemTableSealed(const rocksdb::MemTableInfo&) override {
    rocksdb::DB* db = state_.syncs_closed_wals;
    if (db == nullptr) return;
    if (absl::Status status = FromRocks(db->SyncWAL()); !status.ok()) {
      state_.set_failure(std::move(status));
    }
  }

  void OnFlushCompleted(rocksdb::DB*, const rocksdb::FlushJobInfo& info) override {
    RaiseTo(state_.flushed_sequence, info.largest_seqno);
  }

  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override {
    // A compaction that did not fit has lost nothing, and must not stop smaller ones.
    if (reason == rocksdb::BackgroundErrorReason::kCompaction && error->IsNoSpace()) {
      *error = rocksdb::Status::OK();
      return;
    }
    const absl::Status failure = FromRocks(*error);
    if (state_.failure().ok()) {
      log_(LogLevel::kError, absl::StrCat("writes stopped: ", failure.message()));
    }
    state_.set_failure(failure);
  }

  // RocksDB's own recovery waits for more free space than a small disk may ever have.
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason, rocksdb::Status,
                            bool* recover) override {
    *recover = false;
  }

 private:
  EngineState& state_;
  LogSink log_;
};

class ForwardingLogger final : public rocksdb::Logger {
 public:
  explicit ForwardingLogger(LogSink log) : Logger(rocksdb::WARN_LEVEL), log_(std::move(log)) {}

  using Logger::Logv;
  void LogHeader(const char*, va_list) override {}
  void Logv(rocksdb::InfoLogLevel level, const char* format, va_list arguments) override {
    if (level < rocksdb::WARN_LEVEL || level == rocksdb::HEADER_LEVEL) return;
    std::array<char, 1024> line{};
    if (std::vsnprintf(line.data(), line.size(), format, arguments) < 0) return;
    const std::string text = absl::StrCat("rocksdb: ", line.data());
    // RocksDB's warnings are routine, except the one that is its only word of a damaged WAL.
    if (text.contains(".log: dropping")) {
      log_(LogLevel::kError, absl::StrCat("the WAL is damaged: ", text));
    } else {
      log_(level == rocksdb::WARN_LEVEL ? LogLevel::kDebug : LogLevel::kWarning, text);
    }
  }

 private:
  LogSink log_;
};

}  // namespace

std::shared_ptr<rocksdb::CompactionFilterFactory> NewExpiryFilter(const EngineState& state) {
  return std::make_shared<ExpiryFilterFactory>(state);
}

std::shared_ptr<rocksdb::TablePropertiesCollectorFactory> NewSummaryCollector(EngineState& state) {
  return std::make_shared<SummaryCollectorFactory>(state);
}

std::optional<TableSummary> ReadSummary(const rocksdb::TableProperties& properties) {
  const auto stored = properties.user_collected_properties.find(kSummaryProperty);
  if (stored == properties.user_collected_properties.end()) return std::nullopt;
  return TableSummary::Decode(stored->second);
}

std::shared_ptr<rocksdb::FlushBlockPolicyFactory> NewLargeValuePolicy() {
  return std::make_shared<LargeValuePolicyFactory>();
}

std::shared_ptr<rocksdb::EventListener> NewListener(EngineState& state, LogSink log) {
  return std::make_shared<Listener>(state, std::move(log));
}

std::shared_ptr<rocksdb::Logger> NewLogger(LogSink log) {
  return std::make_shared<ForwardingLogger>(std::move(log));
}

}  // namespace ebbkv::storage

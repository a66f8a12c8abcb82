#include "index/dictionary.h"

#include "base/time.h"
#include "hudi/varint_reader.h"

namespace ebbkv::index {
namespace {

void AppendVarint(std::string& out, uint32_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

}  // namespace

std::string_view Dictionary::Encoder::Encode(const hudi::Record& record) {
  const auto fields = [&](std::string_view partition, std::string_view file_id) {
    return Fields(record.high_bits, record.low_bits, record.file_index, record.encoding, partition,
                  file_id);
  };
  auto group = groups_.find(fields(record.partition, record.file_id_text));
  if (group == groups_.end()) {
    const Fields kept =
        fields(*texts_.emplace(record.partition).first, *texts_.emplace(record.file_id_text).first);
    const uint32_t number =
        dictionary_.NumberGroup({std::string(record.partition), record.FileId()});
    group = groups_.emplace(kept, number).first;
  }
  const auto [instant, is_new_instant] = instants_.try_emplace(record.instant_ms);
  if (is_new_instant) instant->second = dictionary_.NumberInstant(record.instant_ms);
  value_.clear();
  AppendVarint(value_, group->second);
  AppendVarint(value_, instant->second);
  return value_;
}

uint32_t Dictionary::NumberGroup(Group group) {
  const absl::MutexLock lock(mutex_);
  const auto [entry, is_new] = group_numbers_.try_emplace(group, groups_.size());
  if (is_new) groups_.push_back(std::move(group));
  return entry->second;
}

uint32_t Dictionary::NumberInstant(int64_t instant) {
  const absl::MutexLock lock(mutex_);
  const auto [entry, is_new] = instant_numbers_.try_emplace(instant, instants_.size());
  if (is_new) instants_.push_back(instant);
  return entry->second;
}

std::optional<RecordLocation> Dictionary::Decode(std::string_view value) const {
  hudi::VarintReader reader(value);
  const uint64_t group = reader.Varint();
  const uint64_t instant = reader.Varint();
  const absl::ReaderMutexLock lock(mutex_);
  if (!reader.ok() || group >= groups_.size() || instant >= instants_.size()) return std::nullopt;
  return RecordLocation{groups_[group].first, groups_[group].second,
                        FromUnixMillis(instants_[instant])};
}

void Dictionary::Save(std::string& out) const {
  const absl::ReaderMutexLock lock(mutex_);
  AppendBigEndian(out, static_cast<uint32_t>(groups_.size()));
  for (const auto& [partition, file_id] : groups_) {
    AppendSized(out, partition);
    AppendSized(out, file_id);
  }
  AppendBigEndian(out, static_cast<uint32_t>(instants_.size()));
  for (const int64_t instant : instants_) AppendBigEndian(out, instant);
}

void Dictionary::Restore(ByteReader& reader) {
  for (auto count = reader.Read<uint32_t>(); count > 0 && reader.ok(); --count) {
    NumberGroup({std::string(reader.ReadSized()), std::string(reader.ReadSized())});
  }
  for (auto count = reader.Read<uint32_t>(); count > 0 && reader.ok(); --count) {
    NumberInstant(reader.Read<int64_t>());
  }
}

}  // namespace ebbkv::index

#include "hudi/record.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace ebbkv::hudi {

std::string Record::FileId() const {
  if (encoding != 0) return std::string(file_id_text);
  std::string id = absl::StrFormat("%016x%016x", static_cast<uint64_t>(high_bits),
                                   static_cast<uint64_t>(low_bits));
  for (const size_t dash : {8, 13, 18, 23}) id.insert(dash, 1, '-');
  return file_index == -1 ? id : absl::StrCat(id, "-", file_index);
}

std::optional<RecordDecoder> RecordDecoder::For(std::string_view schema) {
  std::optional<AvroSchema> parsed = AvroSchema::Parse(schema);
  if (!parsed) return std::nullopt;
  RecordDecoder decoder;
  const AvroSchema& types = decoder.schema_ = *std::move(parsed);
  const AvroSchema::Type& root = types[types.root()];
  const auto field = std::ranges::find(root.names, "recordIndexMetadata");
  if (field == root.names.end()) return std::nullopt;
  for (const size_t branch : types[root.parts[field - root.names.begin()]].parts) {
    if (types[branch].kind == AvroSchema::Kind::kRecord) decoder.location_type_ = branch;
  }

  std::map<std::string, Target> wanted = {
      {"partitionName", {.text = &Record::partition}}, {"fileIdHighBits", {&Record::high_bits}},
      {"fileIdLowBits", {&Record::low_bits}},          {"fileIndex", {&Record::file_index}},
      {"fileId", {.text = &Record::file_id_text}},     {"instantTime", {&Record::instant_ms}},
      {"fileIdEncoding", {&Record::encoding}}};
  const std::vector<std::string>& names = types[decoder.location_type_].names;
  for (const char* needed : {"partitionName", "fileIdHighBits", "fileIdLowBits"}) {
    if (!std::ranges::contains(names, needed)) return std::nullopt;
  }
  for (const std::string& name : names) decoder.targets_.push_back(wanted[name]);
  return decoder;
}

bool RecordDecoder::Decode(std::string_view value, Record& record) const {
  record = {};
  VarintReader reader(value);
  for (const size_t field : schema_[schema_.root()].parts) {
    const size_t type = schema_.Resolve(field, reader);
    if (type == location_type_) {
      ReadLocation(reader, record);
    } else if (type != 0) {
      schema_.Skip(type, reader);
    }
  }
  return reader.ok() && reader.at_end() && (record.encoding == 0 || record.encoding == 1);
}

void RecordDecoder::ReadLocation(VarintReader& reader, Record& record) const {
  record.is_deleted = false;
  const std::vector<size_t>& fields = schema_[location_type_].parts;
  for (size_t i = 0; i < fields.size(); ++i) {
    const size_t type = schema_.Resolve(fields[i], reader);
    const AvroSchema::Kind kind = schema_[type].kind;
    if (kind == AvroSchema::Kind::kInteger && targets_[i].number != nullptr) {
      record.*targets_[i].number = reader.Zigzag();
    } else if (kind == AvroSchema::Kind::kBytes && targets_[i].text != nullptr) {
      record.*targets_[i].text = reader.AvroBytes();
    } else if (type != 0) {
      schema_.Skip(type, reader);
    }
  }
}

}  // namespace ebbkv::hudi

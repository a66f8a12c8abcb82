#include "hudi/avro.h"

#include <map>
#include <nlohmann/json.hpp>
#include <utility>

namespace ebbkv::hudi {
namespace {

// Hudi's schema is five deep.
constexpr int kMaxAvroDepth = 32;

std::string WithoutNamespace(const std::string& name) { return name.substr(name.rfind('.') + 1); }

}  // namespace

// Throws what the JSON library does.
class SchemaParser {
 public:
  using enum AvroSchema::Kind;

  explicit SchemaParser(AvroSchema& schema) : types_(schema.types_) {
    named_ = {{"null", 0},
              {"boolean", Add({kFixed, 1})},
              {"float", Add({kFixed, 4})},
              {"double", Add({kFixed, 8})}};
    named_["int"] = named_["long"] = Add({kInteger});
    named_["bytes"] = named_["string"] = Add({kBytes});
  }

  size_t Read(const nlohmann::json& json, int depth) {
    if (depth > kMaxAvroDepth) throw std::out_of_range("too deep");
    if (json.is_string()) return named_.at(WithoutNamespace(json));
    if (json.is_array()) {
      AvroSchema::Type branches{kUnion};
      for (const nlohmann::json& branch : json) branches.parts.push_back(Read(branch, depth + 1));
      return Add(std::move(branches));
    }
    const nlohmann::json& type = json.at("type");
    if (type == "array") return Add({kArray, 0, {Read(json.at("items"), depth + 1)}});
    if (type == "map") return Add({kMap, 0, {Read(json.at("values"), depth + 1)}});
    if (type != "record" && type != "enum" && type != "fixed") return Read(type, depth + 1);

    // Its own fields may name it.
    const size_t id = named_[WithoutNamespace(json.at("name"))] = Add({kInteger});
    if (type == "fixed") types_[id] = {kFixed, json.at("size").get<size_t>()};
    if (type != "record") return id;
    AvroSchema::Type record{kRecord};
    for (const nlohmann::json& field : json.at("fields")) {
      record.names.push_back(field.at("name"));
      record.parts.push_back(Read(field.at("type"), depth + 1));
    }
    types_[id] = std::move(record);
    return id;
  }

 private:
  size_t Add(AvroSchema::Type type) {
    types_.push_back(std::move(type));
    return types_.size() - 1;
  }

  std::vector<AvroSchema::Type>& types_;
  std::map<std::string, size_t> named_;
};

std::optional<AvroSchema> AvroSchema::Parse(std::string_view json) {
  AvroSchema schema;
  try {
    schema.root_ = SchemaParser(schema).Read(nlohmann::json::parse(json), 0);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return schema;
}

void AvroSchema::Skip(size_t type, VarintReader& reader, int depth) const {
  const Type& known = types_[Resolve(type, reader)];
  if (depth > kMaxAvroDepth || known.kind == Kind::kUnion) reader.Fail();
  if (!reader.ok()) return;
  const size_t before = reader.rest().size();
  if (known.kind == Kind::kFixed) reader.ReadBytes(known.bytes);
  if (known.kind == Kind::kInteger) reader.Varint();
  if (known.kind == Kind::kBytes) reader.AvroBytes();
  if (known.kind == Kind::kRecord) {
    for (const size_t field : known.parts) Skip(field, reader, depth + 1);
    // Or records of empty records could take for ever.
    if (reader.rest().size() == before) reader.Fail();
  }
  if (known.kind != Kind::kArray && known.kind != Kind::kMap) return;
  for (int64_t count = reader.Zigzag(); count != 0; count = reader.Zigzag()) {
    if (count < 0) reader.AvroBytes();  // Such a block gives its size.
    if (std::cmp_greater(count, before)) reader.Fail();
    for (; count > 0 && reader.ok(); --count) {
      if (known.kind == Kind::kMap) reader.AvroBytes();
      Skip(known.parts[0], reader, depth + 1);
    }
  }
}

}  // namespace ebbkv::hudi

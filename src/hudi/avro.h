#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hudi/varint_reader.h"

namespace ebbkv::hudi {

// As much of Avro as it takes to find some fields in a record, and to pass over all others.
class AvroSchema {
 public:
  enum class Kind : uint8_t {
    kNull,
    kFixed,    // Also a boolean, a float or a double.
    kInteger,  // Also an enum.
    kBytes,    // Also a string.
    kRecord,
    kUnion,
    kArray,
    kMap,
  };
  struct Type {
    Kind kind = Kind::kNull;
    size_t bytes = 0;                // Of a fixed.
    std::vector<size_t> parts;       // Its fields, its branches, or its items.
    std::vector<std::string> names;  // Of its fields.
  };

  // Empty if it is no schema.
  static std::optional<AvroSchema> Parse(std::string_view json);

  size_t root() const { return root_; }
  const Type& operator[](size_t type) const { return types_[type]; }

  // Reads which branch it is, if the type is a union. Damage fails the reader.
  size_t Resolve(size_t type, VarintReader& reader) const {
    if (types_[type].kind != Kind::kUnion) return type;
    const auto branch = static_cast<size_t>(reader.Zigzag());
    return branch < types_[type].parts.size() ? types_[type].parts[branch] : reader.Fail();
  }
  void Skip(size_t type, VarintReader& reader, int depth = 0) const;

 private:
  friend class SchemaParser;

  std::vector<Type> types_ = {Type()};  // The first is null.
  size_t root_ = 0;
};

}  // namespace ebbkv::hudi

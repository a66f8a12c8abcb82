#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hudi/avro.h"

namespace ebbkv::hudi {

// Where the index says that a key is. Borrows its bytes.
struct Record {
  std::string FileId() const;

  bool is_deleted = true;
  std::string_view partition;
  // Either the next three give the file id, or its text does.
  int64_t high_bits = 0;
  int64_t low_bits = 0;
  int64_t file_index = -1;
  int64_t encoding = 0;
  std::string_view file_id_text;
  int64_t instant_ms = 0;
};

// Reads the values of one file, by the schema that it was written with.
class RecordDecoder {
 public:
  // Empty unless the schema is that of Hudi's metadata, with a record index.
  static std::optional<RecordDecoder> For(std::string_view schema);

  // False for damage.
  bool Decode(std::string_view value, Record& record) const;

 private:
  // At most one of them is set.
  struct Target {
    int64_t Record::* number = nullptr;
    std::string_view Record::* text = nullptr;
  };

  void ReadLocation(VarintReader& reader, Record& record) const;

  AvroSchema schema_;
  size_t location_type_ = 0;
  std::vector<Target> targets_;  // By the fields of that.
};

}  // namespace ebbkv::hudi

#include "import/json_format.h"

#include <simdjson.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "import/fields.h"

namespace ebbkv::import {
namespace {

static_assert(Piece::kPadding >= simdjson::SIMDJSON_PADDING);

// Reads the lines of one piece. simdjson's exceptions go no further than this.
class LineReader {
 public:
  explicit LineReader(Reading& reading) : reading_(reading) {}

  // The fields last until the next call.
  absl::Status Read(std::string_view line, Fields& fields) {
    if (line.starts_with('[')) {
      return absl::InvalidArgumentError(
          "this is a JSON array, not an object on each line; `jq -c '.[]'` makes that of it");
    }
    try {
      return ReadObject(line, fields);
    } catch (const simdjson::simdjson_error& error) {
      return NoObject(error.error());
    }
  }

 private:
  static absl::Status NoObject(simdjson::error_code error) {
    return absl::InvalidArgumentError(
        absl::StrCat("the line is not one JSON object (", simdjson::error_message(error),
                     "); mend it. `jq -c .` puts objects that span lines on one each"));
  }

  absl::Status ReadObject(std::string_view line, Fields& fields) {
    simdjson::ondemand::document document =
        parser_.iterate(line.data(), line.size(), line.size() + Piece::kPadding);
    unread_.clear();
    for (simdjson::ondemand::field field : document.get_object()) {
      const std::string_view name = field.unescaped_key();
      const auto [known, is_new] = roles_.try_emplace(name);
      if (is_new) known->second = RoleOf(name, reading_.options);
      const std::optional<Role> role = known->second;
      if (!role) {
        unread_.push_back(name);
      } else if (fields[*role]) {
        return absl::InvalidArgumentError(
            absl::StrCat("two fields are named like ", Quoted(name), "; remove one"));
      } else {
        fields[*role] = TextOf(field.value());
        if (is_new && (role == kTtl || role == kExpiresAt)) reading_.saw_deadline_field = true;
      }
    }
    if (!document.at_end()) return NoObject(simdjson::TRAILING_CONTENT);
    const bool has_deadline = fields[kTtl] || fields[kExpiresAt];
    for (const std::string_view name : unread_) {
      if (!(has_deadline ? noted_with_deadline_ : noted_without_).emplace(name).second) continue;
      ABSL_RETURN_IF_ERROR(NoteUnread(name, has_deadline, reading_));
    }
    return absl::OkStatus();
  }

  std::optional<std::string_view> TextOf(simdjson::ondemand::value value) {
    if (value.is_string()) return value.get_string().value();
    if (value.is_null()) return std::nullopt;
    const std::string_view json = absl::StripTrailingAsciiWhitespace(value.raw_json().value());
    // It was only skipped over. simdjson refuses numbers beyond 64 bits, which are good JSON.
    const simdjson::error_code error = checker_.parse(json.data(), json.size(), false).error();
    if (error != simdjson::SUCCESS && !nlohmann::json::accept(json)) {
      throw simdjson::simdjson_error(error);
    }
    return json;
  }

  Reading& reading_;
  simdjson::ondemand::parser parser_;
  simdjson::dom::parser checker_;
  absl::flat_hash_map<std::string, std::optional<Role>> roles_;
  std::vector<std::string_view> unread_;
  absl::flat_hash_set<std::string> noted_with_deadline_;
  absl::flat_hash_set<std::string> noted_without_;
};

class JsonParser final : public RowParser {
 public:
  explicit JsonParser(Reading& reading) : reading_(reading) {}

  absl::Status Parse(const Piece& piece, RowSink& sink) const override {
    ABSL_RETURN_IF_ERROR(piece.CheckUtf8(reading_.options));
    LineReader lines(reading_);
    FieldReader reader(reading_, piece, sink);
    for (std::string_view rest = absl::StripLeadingAsciiWhitespace(piece.text); !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      Fields fields;
      const absl::Status status = lines.Read(line, fields);
      if (!status.ok()) return piece.Fault(line.begin(), status.message());
      ABSL_RETURN_IF_ERROR(reader.Add(line.begin(), fields));
      rest = absl::StripLeadingAsciiWhitespace(rest.substr(line.size()));
    }
    return absl::OkStatus();
  }

 private:
  Reading& reading_;
};

class JsonFormat final : public Format {
 public:
  explicit JsonFormat(Reading& reading) : parser_(std::make_shared<JsonParser>(reading)) {}

  absl::StatusOr<Cut> Take(const Piece& rest, bool is_last) override {
    // An array is often one long line, and is refused by its first byte.
    if (is_last || rest.text.starts_with('[')) return Cut{rest.text.size(), parser_};
    return Cut{rest.text.rfind('\n') + 1, parser_};
  }

 private:
  std::shared_ptr<const RowParser> parser_;
};

}  // namespace

std::unique_ptr<Format> MakeJsonFormat(Reading& reading) {
  return std::make_unique<JsonFormat>(reading);
}

}  // namespace ebbkv::import

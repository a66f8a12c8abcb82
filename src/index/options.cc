#include <algorithm>
#include <array>
#include <span>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/units.h"
#include "ebbkv/record_index.h"
#include "index/names.h"

namespace ebbkv {
namespace {

template <typename Choice>
absl::Status Choose(std::span<const std::string_view> words, std::string_view text,
                    Choice& choice) {
  const auto found = std::ranges::find_if(
      words, [&](std::string_view word) { return absl::EqualsIgnoreCase(word, text); });
  if (found == words.end()) {
    return absl::InvalidArgumentError("choose among " + absl::StrJoin(words, ", "));
  }
  choice = static_cast<Choice>(found - words.begin());
  return absl::OkStatus();
}

absl::Status ReadCount(std::string_view text, int& count) {
  constexpr int kMost = 100'000;
  if (absl::SimpleAtoi(text, &count) && count >= 0 && count <= kMost) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("give a whole number from 0 to ", kMost));
}

absl::Status ReadTask(std::string_view text, RecordIndexOptions& options) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(text, absl::MaxSplits('/', 1));
  if (ReadCount(parts.first, options.task).ok() && ReadCount(parts.second, options.tasks).ok() &&
      options.task < options.tasks) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("write it like 0/4, for the first of four tasks");
}

absl::Status SetOption(std::string_view name, std::string_view text, RecordIndexOptions& options) {
  if (name == "codec") return Choose(index::kCodecNames, text, options.codec);
  if (name == "ttl-from") return Choose(index::kTtlFromNames, text, options.ttl_from);
  if (name == "task") return ReadTask(text, options);
  if (name == "days") return ReadCount(text, options.preload_days);
  if (name == "threads") return ReadCount(text, options.threads);
  if (name == "table") {
    options.table = text;
  } else if (name == "ttl") {
    ABSL_ASSIGN_OR_RETURN(options.partition_ttl, ParseDuration(text));
  } else if (name == "cache") {
    ABSL_ASSIGN_OR_RETURN(options.cache_bytes, ParseBytes(text));
  } else if (name == "max-pending") {
    ABSL_ASSIGN_OR_RETURN(options.max_pending_bytes, ParseBytes(text));
  } else {
    return absl::InvalidArgumentError(
        "the options are table, codec, task, days, ttl, ttl-from, threads, cache and max-pending");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RecordIndexOptions::Set(std::string_view name, std::string_view text) {
  absl::Status status = SetOption(name, text, *this);
  if (status.ok()) return status;
  return absl::InvalidArgumentError(
      absl::StrCat(name, " cannot be '", text, "'; ", status.message()));
}

}  // namespace ebbkv

#include "import/survey.h"

#include <optional>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::import {
namespace {

using bulk::SortedRow;
// Takes a row and the one before it, which has the same key.
using DuplicateVisitor = absl::FunctionRef<absl::Status(bulk::Origin earlier, const SortedRow&)>;

constexpr size_t kMaxSamples = 8;
constexpr size_t kSampleValueBytes = 1024;

absl::Status VisitFirsts(const bulk::Sorter& sorter, bool with_values, bulk::Sorter::Visitor visit,
                         DuplicateVisitor duplicate) {
  std::string key;  // No stored key is empty.
  bulk::Origin origin;
  return sorter.Visit(with_values, [&](const SortedRow& row) {
    const bulk::Origin earlier = std::exchange(origin, row.origin);
    if (row.key == key) return duplicate(earlier, row);
    key = row.key;
    return visit(row);
  });
}

absl::Status VisitLasts(const bulk::Sorter& sorter, bool with_values, bulk::Sorter::Visitor visit,
                        DuplicateVisitor duplicate) {
  std::optional<SortedRow> held;
  std::string key;
  std::string value;
  ABSL_RETURN_IF_ERROR(sorter.Visit(with_values, [&](const SortedRow& row) -> absl::Status {
    if (held) ABSL_RETURN_IF_ERROR(row.key == key ? duplicate(held->origin, row) : visit(*held));
    held = row;
    held->key = key = row.key;
    held->record.value = value = row.record.value;
    return absl::OkStatus();
  }));
  return held ? visit(*held) : absl::OkStatus();
}

// Keeps every `stride`-th key, and doubles that whenever it has too many.
void KeepSample(const SortedRow& row, int64_t& stride, Survey& survey) {
  if (survey.keys % stride != 0) return;
  std::vector<Survey::Sample>& samples = survey.samples;
  samples.push_back({std::string(kv::Keyspace::ClientKey(row.key)),
                     std::string(row.record.value.substr(0, kSampleValueBytes)),
                     row.record.deadline});
  if (samples.size() <= kMaxSamples) return;
  for (size_t i = 1; 2 * i < samples.size(); ++i) samples[i] = std::move(samples[2 * i]);
  samples.resize(kMaxSamples / 2 + 1);
  stride *= 2;
}

}  // namespace

absl::StatusOr<Survey> Survey::Take(const bulk::Sorter& sorter, const Inputs& inputs,
                                    const Reading& reading, bulk::SplitPlan& plan) {
  constexpr int64_t kKeysPerReport = 1 << 16;
  const Options& options = reading.options;
  Survey survey;
  int64_t stride = 1;
  const auto count = [&](const SortedRow& row) {
    survey.fingerprint += row.hash;
    if (HasPassed(row.record.deadline, reading.now)) {
      ++survey.expired;
      return absl::OkStatus();
    }
    if (options.dry_run) KeepSample(row, stride, survey);
    const int64_t bytes = std::ssize(row.key) + row.value_bytes;
    plan.Add(kv::Keyspace::PlaceOf(row.key), bytes);
    survey.bytes += bytes;
    if (++survey.keys % kKeysPerReport == 0) reading.progress.Advance(0, kKeysPerReport);
    return absl::OkStatus();
  };
  const auto duplicate = [&](bulk::Origin earlier, const SortedRow& row) {
    ++survey.duplicates;
    if (options.duplicates != Duplicates::kError) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("the key ", Quoted(kv::Keyspace::ClientKey(row.key)), " is at both ",
                     DescribeOrigin(inputs.files[earlier.file()], earlier), " and ",
                     DescribeOrigin(inputs.files[row.origin.file()], row.origin),
                     "; remove one, or choose with --duplicates first or --duplicates last"));
  };
  const auto visit = options.duplicates == Duplicates::kLast ? VisitLasts : VisitFirsts;
  ABSL_RETURN_IF_ERROR(visit(sorter, /*with_values=*/options.dry_run, count, duplicate));
  return survey;
}

absl::Status VisitChosen(const bulk::Sorter& sorter, Duplicates choice, bool with_values,
                         bulk::Sorter::Visitor visit) {
  return (choice == Duplicates::kLast ? VisitLasts : VisitFirsts)(
      sorter, with_values, visit, [](bulk::Origin, const SortedRow&) { return absl::OkStatus(); });
}

}  // namespace ebbkv::import

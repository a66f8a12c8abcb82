#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bulk/sorter.h"
#include "bulk/splitter.h"
#include "import/inputs.h"
#include "import/piece.h"

namespace ebbkv::import {

// What a pass over the sorted keys shows, before anything is written.
struct Survey {
  struct Sample {
    std::string key;  // As its client knows it.
    std::string value;
    Deadline deadline;
  };

  // Fails for a duplicate, unless the options choose among them.
  static absl::StatusOr<Survey> Take(const bulk::Sorter& sorter, const Inputs& inputs,
                                     const Reading& reading, bulk::SplitPlan& plan);

  int64_t keys = 0;  // To be loaded, as are the bytes.
  int64_t bytes = 0;
  int64_t expired = 0;
  int64_t duplicates = 0;  // The rows that another has displaced.
  uint64_t fingerprint = 0;
  std::vector<Sample> samples;  // Only for a dry run. They are spread over the keys.
};

// Visits one row for each key: the last of the input for kLast, or else the first.
absl::Status VisitChosen(const bulk::Sorter& sorter, Duplicates choice, bool with_values,
                         bulk::Sorter::Visitor visit);

}  // namespace ebbkv::import

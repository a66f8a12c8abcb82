#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "cluster/context.h"
#include "storage/entry.h"

namespace ebbkv::cluster {

// Ingests the table of a committed entry away from the loop, which all regions share.
class Ingestion {
 public:
  // `wake` is called on the loop once there is an outcome, unless this has gone.
  Ingestion(Context& context, storage::LoadedTable table, Time now, std::function<void()> wake);
  Ingestion(const Ingestion&) = delete;
  // The table is in the store by then, or never will be.
  ~Ingestion();

  const std::optional<absl::Status>& outcome() const { return outcome_; }

 private:
  struct Tether;

  std::shared_ptr<Tether> tether_;
  std::optional<absl::Status> outcome_;
};

}  // namespace ebbkv::cluster

// Keeps logins in an embedded store. A manual clock stands in for waiting.

#include <absl/status/status_macros.h>
#include <ebbkv/db.h>

#include <iostream>

namespace {

using namespace std::chrono_literals;

absl::Status Run(const std::string& directory) {
  ebbkv::ManualClock clock(std::chrono::floor<ebbkv::Millis>(std::chrono::system_clock::now()));
  ABSL_ASSIGN_OR_RETURN(const auto db, ebbkv::Db::Open(directory, {.clock = &clock}));

  ABSL_RETURN_IF_ERROR(db->Put("login:alice", "token-a", 30min));
  ebbkv::WriteBatch batch;
  batch.Put("login:bob", "token-b", 5min);
  batch.Put("user:bob", "Bob");
  ABSL_RETURN_IF_ERROR(db->Write(batch));

  ABSL_ASSIGN_OR_RETURN(const auto renewal,
                        db->CompareAndSwap("login:alice", "token-a", "token-c", 1h));
  std::cout << "renewed: " << (renewal.swapped ? "yes" : "no") << "\n";

  clock.Advance(10min);
  ABSL_ASSIGN_OR_RETURN(const auto bob, db->Get("login:bob"));
  std::cout << "bob: " << bob.value_or("logged out") << "\n";
  ABSL_ASSIGN_OR_RETURN(const ebbkv::Ttl left, db->TimeLeft("login:alice"));
  std::cout << "alice: " << *left / 1min << " minutes left\n";

  ABSL_ASSIGN_OR_RETURN(const auto page, db->Scan({.prefix = "login:"}));
  for (const auto& item : page.items) std::cout << item.key << " = " << item.value << "\n";
  std::cout << "problems: " << db->GetStats().problems.size() << "\n";
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status = Run(argc > 1 ? argv[1] : "example-data");
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}

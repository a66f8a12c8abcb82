#include "kv/claim.h"

#include "base/coding.h"

namespace ebbkv::kv {
namespace {

enum class Ending : uint8_t { kNone, kDelete, kPut, kPutWithDeadline };

Ending EndingOf(const Loan& loan) {
  if (!loan.changed) return Ending::kNone;
  if (!loan.exists) return Ending::kDelete;
  return loan.deadline ? Ending::kPutWithDeadline : Ending::kPut;
}

absl::Status Damaged() {
  return absl::DataLossError("a lock or its decision is damaged; restore the data directory");
}

}  // namespace

absl::StatusOr<Claim> Claim::Decode(std::string_view bytes) {
  ByteReader reader(bytes);
  Claim claim{.expires = FromUnixMillis(reader.Read<int64_t>())};
  claim.decision.stored = reader.ReadSized();
  if (!reader.ok()) return Damaged();
  return claim;
}

std::string Claim::Encode() const {
  std::string bytes;
  AppendBigEndian(bytes, ToUnixMillis(expires));
  AppendSized(bytes, decision.stored);
  return bytes;
}

absl::StatusOr<Decision> Decision::Decode(std::string_view bytes) {
  ByteReader reader(bytes);
  Decision decision{.expires = FromUnixMillis(reader.Read<int64_t>()),
                    .at = FromUnixMillis(reader.Read<int64_t>())};
  while (reader.ok() && !reader.at_end()) {
    Loan& loan = decision.loans.emplace_back();
    loan.key.stored = reader.ReadSized();
    const Ending change{reader.Read<uint8_t>()};
    if (change > Ending::kPutWithDeadline) return Damaged();
    loan.changed = change != Ending::kNone;
    loan.exists = change >= Ending::kPut;
    if (loan.exists) loan.value = reader.ReadSized();
    if (change == Ending::kPutWithDeadline) loan.deadline = FromUnixMillis(reader.Read<int64_t>());
  }
  if (!reader.ok()) return Damaged();
  return decision;
}

Time Decision::ExpiryOf(std::string_view bytes) {
  return FromUnixMillis(ByteReader(bytes).Read<int64_t>());
}

std::string Decision::Encode() const {
  std::string bytes;
  AppendBigEndian(bytes, ToUnixMillis(expires));
  AppendBigEndian(bytes, ToUnixMillis(at));
  for (const Loan& loan : loans) {
    const Ending change = EndingOf(loan);
    AppendSized(bytes, loan.key.stored);
    bytes += static_cast<char>(change);
    if (change >= Ending::kPut) AppendSized(bytes, loan.value);
    if (change >= Ending::kPut && loan.deadline) {
      AppendBigEndian(bytes, ToUnixMillis(*loan.deadline));
    }
  }
  return bytes;
}

}  // namespace ebbkv::kv

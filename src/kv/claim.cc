#include "kv/claim.h"

#include "base/coding.h"

namespace ebbkv::kv {
namespace {

enum class LoanFate : uint8_t { kNone, kDelete, kPut, kPutWithDeadline };

LoanFate FateOf(const Loan& loan) {
  if (!loan.changed) return LoanFate::kNone;
  if (!loan.exists) return LoanFate::kDelete;
  return loan.deadline ? LoanFate::kPutWithDeadline : LoanFate::kPut;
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
    const LoanFate change{reader.Read<uint8_t>()};
    if (change > LoanFate::kPutWithDeadline) return Damaged();
    loan.changed = change != LoanFate::kNone;
    loan.exists = change >= LoanFate::kPut;
    if (loan.exists) loan.value = reader.ReadSized();
    if (change == LoanFate::kPutWithDeadline)
      loan.deadline = FromUnixMillis(reader.Read<int64_t>());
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
    const LoanFate change = FateOf(loan);
    AppendSized(bytes, loan.key.stored);
    bytes += static_cast<char>(change);
    if (change >= LoanFate::kPut) AppendSized(bytes, loan.value);
    if (change >= LoanFate::kPut && loan.deadline) {
      AppendBigEndian(bytes, ToUnixMillis(*loan.deadline));
    }
  }
  return bytes;
}

}  // namespace ebbkv::kv

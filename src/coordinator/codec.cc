#include "coordinator/codec.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_format.h"

namespace ebbkv::coordinator {
namespace {

// Each lists the fields of one type, for both directions. Nodes of different versions talk to each
// other, so a list can change only together with the command's place in kv::Command.
void List(auto& io, kv::Key& key) { io(key.stored); }
void List(auto& io, KeyRange& range) { io(range.begin, range.end); }
void List(auto& io, kv::Expiry& expiry) { io(expiry.kind, expiry.millis); }
void List(auto& io, std::pair<kv::Key, std::string>& pair) { io(pair.first, pair.second); }
void List(auto& io, kv::Row& row) { io(row.key, row.value, row.deadline); }
void List(auto& io, kv::Claim& claim) { io(claim.decision, claim.expires); }
void List(auto& io, kv::Loan& loan) {
  io(loan.key, loan.exists, loan.changed, loan.size, loan.value, loan.deadline);
}

void List(auto& io, kv::Get& c) { io(c.key, c.with_value); }
void List(auto& io, kv::Put& c) {
  io(c.key, c.value, c.expiry, c.when, c.with_old_value, c.expected);
}
void List(auto& io, kv::PutAll& c) { io(c.pairs, c.expiry, c.when); }
void List(auto& io, kv::Delete& c) { io(c.key, c.with_old_value, c.expected); }
void List(auto& io, kv::Erase& c) { io(c.key); }
void List(auto& io, kv::Expire& c) {
  io(c.key, c.expiry, c.if_permanent, c.if_expiring, c.if_later, c.if_sooner, c.with_old_value);
}
void List(auto& io, kv::Increment& c) { io(c.key, c.by); }
void List(auto& io, kv::IncrementFloat& c) { io(c.key, c.by); }
void List(auto& io, kv::Splice& c) { io(c.key, c.bytes, c.offset); }
void List(auto& io, kv::Copy& c) { io(c.from, c.to, c.replace, c.delete_source); }
void List(auto& io, kv::DeleteRange& c) { io(c.range); }
void List(auto& io, kv::Scan& c) {
  io(c.range, c.pattern, c.limit, c.max_bytes, c.with_values, c.brief, c.direction);
}
void List(auto& io, kv::Count& c) { io(c.range); }
void List(auto& io, kv::RandomKey& c) { io(c.range); }
void List(auto& io, kv::Watch& c) { io(c.key); }
void List(auto& io, kv::RaiseFloor& c) { io(c.key); }
void List(auto& io, kv::TakeStamps& c) { io(c.key, c.count); }
void List(auto& io, kv::Mark& c) { io(c.key); }
void List(auto& io, kv::Lock& c) {
  io(c.key, c.claim, c.not_before, c.with_value, c.waits, c.may_grow);
}
void List(auto& io, kv::Decide& c) { io(c.key, c.expires, c.not_before, c.loans); }
void List(auto& io, kv::Unlock& c) {
  io(c.key, c.decision, c.not_before, c.changed, c.exists, c.value, c.deadline);
}

void List(auto& io, kv::Versioned& c) { io(c.step); }

void List(auto& io, kv::Ingest& c) {
  io(c.range, c.file, c.record_bytes, c.first_deadline, c.last_deadline, c.run);
}
void List(auto& io, kv::Digest& c) { io(c.range, c.at, c.limit); }

void List(auto& io, kv::SetTerms& c) { io(c.range, c.terms, c.trim_through); }
void List(auto& io, kv::Seal& c) { io(c.range, c.at); }
void List(auto& io, kv::Ring& c) { io(c.range, c.through, c.dismissed); }
void List(auto& io, kv::Reap& c) { io(c.range, c.at); }
void List(auto& io, kv::ReadChanges& c) { io(c.range, c.positions, c.max_bytes); }

void List(auto& io, mvcc::Snapshot& s) { io(s.at, s.passed, s.committed); }
void List(auto& io, mvcc::Lock& l) {
  io(l.kind, l.start, l.primary, l.ttl, l.for_update, l.min_commit, l.txn_size, l.async,
     l.secondaries, l.value_ttl);
}
void List(auto& io, mvcc::Mutation& m) {
  io(m.key, m.op, m.value, m.belief, m.was_locked, m.locked_for_update);
}
void List(auto& io, mvcc::Acquire::Want& want) { io(want.key, want.absent); }
void List(auto& io, mvcc::Row& r) { io(r.key, r.found, r.value, r.commit, r.lock, r.deadline); }
void List(auto& io, mvcc::Fault& f) { io(f.kind, f.key, f.lock, f.start, f.commit); }

void List(auto& io, mvcc::Read& c) { io(c.snapshot, c.keys); }
void List(auto& io, mvcc::Scan& c) { io(c.snapshot, c.range, c.limit, c.with_values, c.direction); }
void List(auto& io, mvcc::ScanLocks& c) { io(c.at, c.range, c.limit); }
void List(auto& io, mvcc::Prewrite& c) {
  io(c.lock, c.mutations, c.one_phase, c.max_commit, c.voucher.gate, c.voucher.stamp);
}
void List(auto& io, mvcc::Acquire& c) {
  io(c.lock, c.wants, c.with_values, c.only_existing, c.despite_conflict);
}
void List(auto& io, mvcc::Release& c) { io(c.start, c.for_update, c.keys); }
void List(auto& io, mvcc::Commit& c) { io(c.start, c.commit, c.keys, c.resolving); }
void List(auto& io, mvcc::Rollback& c) { io(c.start, c.keys, c.resolving); }
void List(auto& io, mvcc::Heartbeat& c) { io(c.start, c.primary, c.ttl); }
void List(auto& io, mvcc::CheckPrimary& c) {
  io(c.start, c.primary, c.now, c.reader, c.roll_back_if_missing, c.ignore_async,
     c.for_pessimistic);
}
void List(auto& io, mvcc::CheckSecondaries& c) { io(c.start, c.keys); }
void List(auto& io, mvcc::Answer& a) {
  io(a.faults, a.rows, a.fate, a.commit, a.min_commit, a.keys_done, a.unvouched_gate);
}

void List(auto& io, kv::Result& r) {
  io(r.refusal, r.found, r.applied, r.deadline, r.number, r.value, r.rows, r.resume, r.guard);
}

template <typename T>
concept Number = std::integral<T> || std::is_enum_v<T>;
template <typename T>
concept Optional = requires(T maybe) { *maybe, maybe.reset(); };
template <typename T>
concept Sequence = requires(T items) { items.emplace_back(); };

class Writer {
 public:
  Writer(pb::Fields& out, GuardToToken token_of) : out_(out), token_of_(token_of) {}

  void operator()(auto&... fields) { (Write(fields), ...); }

 private:
  void Add(Number auto number) { out_.add_numbers(static_cast<int64_t>(number)); }

  void Write(std::string& text) { out_.add_texts(text); }
  void Write(Time& time) { Add(ToUnixMillis(time)); }
  void Write(Millis& span) { Add(span.count()); }
  void Write(Stamp& stamp) { Add(stamp.bits()); }
  // Exact, and the same on every kind of processor.
  void Write(long double& number) { out_.add_texts(absl::StrFormat("%a", number)); }
  void Write(absl::Status& status) {
    Add(status.code());
    if (!status.ok()) out_.add_texts(status.message());
  }
  void Write(kv::Command& command) {
    Add(command.index());
    std::visit(*this, command);
  }
  void Write(std::shared_ptr<const mvcc::Command>& step) {
    Add(step->index());
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the lists serve both directions.
    std::visit(*this, const_cast<mvcc::Command&>(*step));
  }
  void Write(kv::Guard& guard) {
    (*this)(guard.key, guard.existed);
    Add(guard.writes != nullptr);
    if (guard.writes != nullptr) Add(token_of_(guard));
  }

  template <typename T>
  void Write(T& field) {
    if constexpr (Number<T>) {
      Add(field);
    } else if constexpr (Optional<T>) {
      Add(static_cast<bool>(field));
      if (field) Write(*field);
    } else if constexpr (Sequence<T>) {
      Add(field.size());
      for (auto& item : field) Write(item);
    } else {
      List(*this, field);
    }
  }

  pb::Fields& out_;
  GuardToToken token_of_;
};

template <typename Command, size_t... kKinds>
Command BlankCommand(size_t kind, std::index_sequence<kKinds...>) {
  static const std::array blanks = {Command(std::in_place_index<kKinds>)...};
  return blanks.at(kind);
}

class Reader {
 public:
  Reader(pb::Fields& in, TokenToGuard restore) : in_(in), restore_(restore) {}

  void operator()(auto&... fields) { (Read(fields), ...); }
  bool understood() const { return understood_; }

 private:
  int64_t NextNumber() { return numbers_ < in_.numbers_size() ? in_.numbers(numbers_++) : 0; }
  std::string NextText() {
    return texts_ < in_.texts_size() ? std::move(*in_.mutable_texts(texts_++)) : "";
  }

  void Read(std::string& text) { text = NextText(); }
  void Read(Time& time) { time = FromUnixMillis(NextNumber()); }
  void Read(Millis& span) { span = Millis(NextNumber()); }
  void Read(Stamp& stamp) { stamp = Stamp(NextNumber()); }
  void Read(long double& number) { number = std::strtold(NextText().c_str(), nullptr); }
  void Read(absl::Status& status) {
    const auto code = static_cast<absl::StatusCode>(NextNumber());
    status = code == absl::StatusCode::kOk ? absl::OkStatus() : absl::Status(code, NextText());
  }
  void Read(std::shared_ptr<const mvcc::Command>& step) {
    const auto read = std::make_shared<mvcc::Command>();
    Read(*read);
    step = read;
  }
  template <typename... Kinds>
  void Read(std::variant<Kinds...>& command) {
    constexpr size_t kKinds = sizeof...(Kinds);
    const auto kind = static_cast<size_t>(NextNumber());
    understood_ &= kind < kKinds;
    if (!understood_) return;
    command = BlankCommand<std::variant<Kinds...>>(kind, std::make_index_sequence<kKinds>());
    std::visit(*this, command);
  }
  void Read(kv::Guard& guard) {
    (*this)(guard.key, guard.existed);
    if (NextNumber() != 0) restore_(NextNumber(), guard);
  }
  void Read(std::unique_ptr<kv::Guard>& guard) {
    if (NextNumber() != 0) Read(*(guard = std::make_unique<kv::Guard>()));
  }

  template <typename T>
  void Read(T& field) {
    if constexpr (Number<T>) {
      field = static_cast<T>(NextNumber());
    } else if constexpr (Optional<T>) {
      if (NextNumber() != 0) Read(field.emplace());
    } else if constexpr (Sequence<T>) {
      field.clear();
      // Each item has a field, so there can be no more.
      field.resize(std::clamp<int64_t>(NextNumber(), 0, in_.numbers_size() + in_.texts_size()));
      for (auto& item : field) Read(item);
    } else {
      List(*this, field);
    }
  }

  pb::Fields& in_;
  TokenToGuard restore_;
  int numbers_ = 0;
  int texts_ = 0;
  bool understood_ = true;
};

// It follows all the results, whose own list cannot grow.
bool HasAnswer(const kv::Request& request) {
  return kv::StepOf(request) != nullptr && !request.results.empty();
}

}  // namespace

void EncodeRequest(kv::Request& request, GuardToToken token_of, pb::Fields& out) {
  Writer(out, token_of)(request.commands, request.guards, request.after, request.expires);
}

absl::Status DecodeRequest(pb::Fields& in, TokenToGuard restore, kv::Request& request) {
  Reader read(in, restore);
  read(request.commands, request.guards, request.after, request.expires);
  if (read.understood()) return absl::OkStatus();
  return absl::UnimplementedError("the region's leader lacks this command; upgrade all nodes");
}

void EncodeAnswer(kv::Request& request, GuardToToken token_of, pb::Fields& out) {
  Writer write(out, token_of);
  write(request.status, request.now, request.results);
  if (HasAnswer(request)) write(*request.results.front().answer);
  write(request.stamp);
}

void DecodeAnswer(pb::Fields& in, TokenToGuard restore, kv::Request& request) {
  Reader read(in, restore);
  read(request.status, request.now, request.results);
  if (HasAnswer(request)) {
    read(*(request.results.front().answer = std::make_unique<mvcc::Answer>()));
  }
  read(request.stamp);
}

}  // namespace ebbkv::coordinator

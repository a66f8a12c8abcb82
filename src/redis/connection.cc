#include "redis/connection.h"

#include <asio/executor_work_guard.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/cork.h"
#include "base/units.h"

namespace ebbkv::redis {
namespace {

constexpr size_t kInputBytes = 32 * kKiB;
// A larger output buffer is given back once it is empty.
constexpr size_t kKeptOutputBytes = 256 * kKiB;

Client Identify(const Socket& socket, Service& service) {
  const auto describe = [](const asio::ip::tcp::endpoint& endpoint) {
    return Address{endpoint.address().to_string(), endpoint.port()}.ToString();
  };
  std::error_code ignored;  // A client that is gone already is noticed by the first read.
  return {.id = ++service.connections_accepted,
          .address = describe(socket.remote_endpoint(ignored)),
          .local_address = describe(socket.local_endpoint(ignored))};
}

}  // namespace

Connection::Connection(Socket socket, Service& service, Commons& commons)
    : wire_(std::move(socket), service.options.tls),
      timer_(wire_.socket().get_executor()),
      service_(service),
      commons_(commons),
      session_(service, commons.counters, Identify(wire_.socket(), service)),
      input_(std::make_unique_for_overwrite<char[]>(kInputBytes)) {
  commons_.open.insert(this);
}

Connection::~Connection() {
  commons_.open.erase(this);
  --service_.connections;
}

void Connection::Stop() {
  stopping_ = true;
  session_.Abandon();
  Pump();
}

void Connection::Pump() {
  bool was_backed_up = true;
  while (was_backed_up && wire_.is_open()) {
    RunCommands();
    was_backed_up = backed_up();
    Send();
    if (backed_up()) break;
  }
  if (!wire_.is_open()) return;

  const bool over = (session_.ended() || input_ended_) && !submitted_ && session_.idle();
  if (over && unsent() == 0) {
    if (input_ended_ || stopping_) {
      Close();
      return;
    }
    // Closing with input unread would reset the connection, and could lose the last reply.
    wire_.EndOutput();
  }
  Receive();
  if (over || backed_up()) WaitForClient();
}

void Connection::RunCommands() {
  while (true) {
    session_.Feed(unparsed_);
    if (submitted_) return;
    const std::span<kv::Request> batch = session_.NextBatch();
    if (batch.empty() || backed_up()) return;
    Submit(batch);
  }
}

void Connection::Submit(std::span<kv::Request> batch) {
  // It may read from the disk, which the writes of others should not wait for.
  if (Cork::HoldsAny() && service_.node.alone() && kv::IsReadOnly(batch.front())) Cork::Release();
  submitted_ = true;
  submitted_at_ = std::chrono::steady_clock::now();
  auto done = [self = shared_from_this(),
               work = asio::make_work_guard(wire_.socket().get_executor())](size_t count) mutable {
    if (work.get_executor().running_in_this_thread()) {
      self->OnAnswered(count);
      return;
    }
    Inbox& inbox = self->commons_.inbox;
    inbox.Run([self = std::move(self), work = std::move(work), count] {
      self->OnAnswered(count);
      self->Pump();
    });
  };
  service_.node.keys().Submit(batch, std::move(done));
}

void Connection::OnAnswered(size_t count) {
  submitted_ = false;
  session_.Answer(count, output_);
  commons_.counters.CountBatch(std::chrono::steady_clock::now() - submitted_at_);
}

void Connection::Send() {
  if (unsent() == 0 || awaiting_writable_) return;
  const std::optional<size_t> sent = wire_.Send(std::string_view(output_).substr(sent_));
  if (!sent) {
    Close();
    return;
  }
  client_has_read_ |= *sent > 0;
  sent_ += *sent;
  if (sent_ >= unsent()) output_.erase(0, std::exchange(sent_, 0));
  if (output_.empty()) {
    if (output_.capacity() > kKeptOutputBytes) output_.shrink_to_fit();
    return;
  }
  awaiting_writable_ = true;
  wire_.socket().async_wait(asio::socket_base::wait_write,
                            [self = shared_from_this()](std::error_code) {
                              self->awaiting_writable_ = false;
                              self->Pump();
                            });
}

void Connection::Receive() {
  if (receiving_ || input_ended_ || !unparsed_.empty()) return;
  receiving_ = true;
  wire_.Receive({input_.get(), kInputBytes},
                [self = shared_from_this()](std::error_code error, size_t size) {
                  self->receiving_ = false;
                  self->input_ended_ = static_cast<bool>(error);
                  self->unparsed_ = {self->input_.get(), size};
                  self->Pump();
                });
}

void Connection::WaitForClient() {
  if (std::exchange(timing_, true)) return;
  client_has_read_ = false;
  timer_.expires_after(service_.options.patience);
  timer_.async_wait([self = shared_from_this()](std::error_code canceled) {
    self->timing_ = false;
    if (!canceled) self->OnPatienceOver();
  });
}

void Connection::OnPatienceOver() {
  if (submitted_ || (client_has_read_ && !stopping_)) {
    Pump();
  } else if (backed_up() && !stopping_ && !std::exchange(given_up_, true)) {
    // The client may be stuck writing. Discarding its input lets it get to reading this.
    session_.Abandon();
    Reply(output_, Protocol::kResp2)
        .Error(absl::StrCat("ERR unread replies are over the limit of ",
                            FormatBytes(service_.options.max_unread_bytes),
                            ", so later commands were not run; read replies while sending, or "
                            "raise --max-unread-replies"));
    Pump();
  } else if (session_.ended() || input_ended_) {
    Close();
  }
}

void Connection::Close() {
  session_.Abandon();
  timer_.cancel();
  wire_.Close();
}

}  // namespace ebbkv::redis

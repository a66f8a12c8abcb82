#include "tls/session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace ebbkv::tls {

Session::Session(const Context& context, int socket)
    : ssl_(SSL_new(context.context_.get()), SSL_free) {
  SSL_set_fd(ssl_.get(), socket);
  SSL_set_accept_state(ssl_.get());
}

Session::Progress Session::Read(std::span<char> into) {
  size_t bytes = 0;
  const int result = SSL_read_ex(ssl_.get(), into.data(), into.size(), &bytes);
  return Judge(result, bytes);
}

Session::Progress Session::Write(std::string_view bytes) {
  // Each call sends one record of 16 KiB at most.
  Progress total{State::kDone, 0};
  while (total.state == State::kDone && total.bytes < bytes.size()) {
    size_t sent = 0;
    const std::string_view rest = bytes.substr(total.bytes);
    const int result = SSL_write_ex(ssl_.get(), rest.data(), rest.size(), &sent);
    total = {Judge(result, sent).state, total.bytes + sent};
  }
  return total;
}

void Session::EndOutput() {
  // A second call would wait for the other side's end, and take its data for a fault.
  if ((SSL_get_shutdown(ssl_.get()) & SSL_SENT_SHUTDOWN) == 0) SSL_shutdown(ssl_.get());
  ERR_clear_error();
}

Session::Progress Session::Judge(int result, size_t bytes) {
  switch (SSL_get_error(ssl_.get(), result)) {
    case SSL_ERROR_NONE:
      return {State::kDone, bytes};
    case SSL_ERROR_WANT_READ:
      return {State::kWantsRead, 0};
    case SSL_ERROR_WANT_WRITE:
      return {State::kWantsWrite, 0};
    default:
      // The errors belong to the thread, and would be blamed on its next session.
      ERR_clear_error();
      return {State::kClosed, 0};
  }
}

}  // namespace ebbkv::tls

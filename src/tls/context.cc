#include "tls/context.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace ebbkv::tls {
namespace {

absl::Status Unusable(std::string_view flag, std::string_view path, std::string_view remedy) {
  const auto error = ERR_peek_error();
  const std::string cause =
      ERR_SYSTEM_ERROR(error)
          ? std::generic_category().message(ERR_GET_REASON(error))
          : std::string(absl::NullSafeStringView(ERR_reason_error_string(error)));
  ERR_clear_error();
  return absl::InvalidArgumentError(
      absl::StrCat("cannot use ", flag, " ", path, " (", cause, "); give ", remedy));
}

}  // namespace

Context::Context() : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  SSL_CTX* context = context_.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  // A client that ends its input without a word is still owed its replies.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // By default an encrypted key would make OpenSSL ask on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
}

absl::StatusOr<Context> Context::Load(const Files& files) {
  if (files.cert.empty() != files.key.empty()) {
    return absl::InvalidArgumentError("--tls-cert and --tls-key go together; give both");
  }
  for (const std::string& path : {files.cert, files.key, files.ca}) {
    // Each port's library reads them again.
    if (std::error_code ignored; std::filesystem::is_other(path, ignored)) {
      return absl::InvalidArgumentError(absl::StrCat(
          path, " is a pipe or a device, which cannot be read twice; save it to a file"));
    }
  }
  Context loaded;
  SSL_CTX* context = loaded.context_.get();
  if (!files.cert.empty()) {
    if (SSL_CTX_use_certificate_chain_file(context, files.cert.c_str()) != 1) {
      return Unusable("--tls-cert", files.cert, "a certificate in PEM format");
    }
    if (SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1) {
      return Unusable("--tls-key", files.key,
                      "the private key that matches --tls-cert, in PEM format and not encrypted");
    }
  }
  if (!files.ca.empty() && SSL_CTX_load_verify_file(context, files.ca.c_str()) != 1) {
    return Unusable("--tls-ca", files.ca, "the authority's certificate in PEM format");
  }
  return loaded;
}

absl::Status Context::CheckExpiry() const {
  const X509* ours = SSL_CTX_get0_certificate(context_.get());
  if (ours == nullptr || X509_cmp_current_time(X509_get0_notAfter(ours)) >= 0) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError("--tls-cert has expired, so it will be refused; renew it");
}

}  // namespace ebbkv::tls

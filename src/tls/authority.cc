#include "tls/authority.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace ebbkv::tls {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;
using Extensions = std::vector<std::pair<int, std::string>>;

constexpr size_t kMaxCommonNameBytes = 64;
constexpr size_t kMaxHostBytes = 253;
constexpr int kSerialBits = 127;
// For the hosts whose clocks are behind.
constexpr std::chrono::hours kBackdating{24};

time_t Seconds(Time time) { return ToUnixMillis(time) / 1000; }

Owned<BIO> Reading(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free_all};
}

Owned<X509> ReadCert(const std::string& pem) {
  return {PEM_read_bio_X509(Reading(pem).get(), nullptr, nullptr, nullptr), X509_free};
}

// Null unless it belongs to `cert`.
Owned<EVP_PKEY> ReadKeyOf(const X509* cert, const std::string& pem) {
  const auto no_password = [](char*, int, int, void*) { return -1; };
  Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(Reading(pem).get(), nullptr, no_password, nullptr),
                      EVP_PKEY_free);
  if (cert == nullptr || (key && X509_check_private_key(cert, key.get()) != 1)) key.reset();
  ERR_clear_error();
  return key;
}

std::string Written(const auto& write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_free_all);
  write(memory.get());
  std::string text(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

bool IsIpAddress(const std::string& host) {
  return Owned<ASN1_OCTET_STRING>(a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free) != nullptr &&
         !host.contains(' ');
}

bool IsHostName(std::string_view host) {
  const auto is_label = [](std::string_view label) {
    return !label.empty() && std::ranges::all_of(label, [](char c) {
      return absl::ascii_isalnum(c) || c == '-' || c == '_';
    });
  };
  const std::vector<std::string_view> labels = absl::StrSplit(absl::StripPrefix(host, "*."), '.');
  return host.size() <= kMaxHostBytes && std::ranges::all_of(labels, is_label) &&
         !std::ranges::all_of(labels.back(), absl::ascii_isdigit);
}

absl::StatusOr<Extensions> ExtensionsFor(const Subject& subject) {
  std::vector<std::string> names;
  for (const std::string& host : subject.hosts) {
    if (!IsIpAddress(host) && !IsHostName(host)) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", absl::CHexEscape(host),
                       "' is no host name or IP address; give one such as db1.example.com, "
                       "*.db.example.com or 10.0.0.1"));
    }
    names.push_back(absl::StrCat(IsIpAddress(host) ? "IP:" : "DNS:", host));
  }
  // Nodes are each other's clients.
  Extensions extensions = {
      {NID_basic_constraints, "critical,CA:FALSE"},
      {NID_key_usage, "critical,digitalSignature"},
      {NID_ext_key_usage, names.empty() ? "clientAuth" : "serverAuth,clientAuth"}};
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  if (!names.empty()) extensions.emplace_back(NID_subject_alt_name, absl::StrJoin(names, ","));
  return extensions;
}

Owned<X509_EXTENSION> MakeExtension(X509V3_CTX* context, int id, const std::string& value) {
  return {X509V3_EXT_conf_nid(nullptr, context, id, value.c_str()), X509_EXTENSION_free};
}

// With no issuer, it signs itself.
absl::StatusOr<Credentials> Sign(const std::string& name, Extensions extensions, Time now,
                                 Millis lifetime, X509* issuer, EVP_PKEY* issuer_key) {
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Owned<X509> owned(X509_new(), X509_free);
  const Owned<BIGNUM> serial(BN_new(), BN_free);
  X509* cert = owned.get();
  const std::vector<unsigned char> common(
      name.begin(), name.begin() + std::min<ptrdiff_t>(std::ssize(name), kMaxCommonNameBytes));
  bool ok = key && X509_set_version(cert, X509_VERSION_3) && X509_set_pubkey(cert, key.get()) &&
            BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
            BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(cert)) &&
            ASN1_TIME_set(X509_getm_notBefore(cert), Seconds(now - kBackdating)) &&
            ASN1_TIME_set(X509_getm_notAfter(cert), Seconds(now + lifetime)) &&
            X509_NAME_add_entry_by_NID(X509_get_subject_name(cert), NID_commonName, MBSTRING_UTF8,
                                       common.data(), static_cast<int>(common.size()), -1, 0) &&
            X509_set_issuer_name(cert, X509_get_subject_name(issuer ? issuer : cert));
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer ? issuer : cert, cert, nullptr, nullptr, 0);
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  if (issuer) extensions.emplace_back(NID_authority_key_identifier, "keyid,issuer");
  for (const auto& [id, value] : extensions) {
    const auto extension = MakeExtension(&context, id, value);
    ok = ok && extension && X509_add_ext(cert, extension.get(), -1);
  }
  if (!ok || X509_sign(cert, issuer ? issuer_key : key.get(), nullptr) == 0) {
    return absl::InternalError(
        absl::StrCat("cannot make a certificate (",
                     absl::NullSafeStringView(ERR_reason_error_string(ERR_get_error())),
                     "); use an authority that `ebbkv cert` has made"));
  }
  return Credentials{
      Written([&](BIO* out) { PEM_write_bio_X509(out, cert); }), Written([&](BIO* out) {
        PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
      })};
}

Time NotAfter(const X509* cert) {
  tm end{};
  ASN1_TIME_to_tm(X509_get0_notAfter(cert), &end);
  return FromUnixMillis(timegm(&end) * 1000);
}

}  // namespace

struct Authority::Pair {
  Owned<X509> cert;
  Owned<EVP_PKEY> key;
};

absl::StatusOr<Credentials> Authority::Create(Time now, Millis lifetime) {
  // The time keeps its name apart from that of its successor, while both are trusted.
  return Sign(absl::StrCat("EbbKV authority ", ToUnixMillis(now)),
              {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
               {NID_key_usage, "critical,keyCertSign,cRLSign"}},
              now, lifetime, nullptr, nullptr);
}

absl::StatusOr<Authority> Authority::Load(const Credentials& own) {
  Owned<X509> cert = ReadCert(own.cert);
  Owned<EVP_PKEY> key = ReadKeyOf(cert.get(), own.key);
  if (!key || X509_check_ca(cert.get()) == 0) {
    return absl::InvalidArgumentError(
        "they are not an authority's certificate and its key, in PEM and not encrypted");
  }
  return Authority(std::make_shared<Pair>(std::move(cert), std::move(key)));
}

absl::StatusOr<Credentials> Authority::Issue(const Subject& subject, Time now,
                                             Millis lifetime) const {
  ABSL_ASSIGN_OR_RETURN(Extensions extensions, ExtensionsFor(subject));
  const Millis left = NotAfter(own_->cert.get()) - now;
  if (left <= Millis(0)) {
    return absl::FailedPreconditionError(
        "the authority has expired; make a new one in another --dir, and all certificates with it");
  }
  return Sign(subject.name, std::move(extensions), now, std::min(lifetime, left), own_->cert.get(),
              own_->key.get());
}

bool Authority::HasIssued(const Credentials& credentials, const Subject& subject, Time at) const {
  const Owned<X509> cert = ReadCert(credentials.cert);
  const auto wanted = ExtensionsFor(subject);
  if (!wanted.ok() || !ReadKeyOf(cert.get(), credentials.key) ||
      X509_verify(cert.get(), own_->key.get()) != 1 ||
      NotAfter(cert.get()) < std::min(at, NotAfter(own_->cert.get()))) {
    return false;
  }
  return std::ranges::all_of(*wanted, [&](const auto& extension) {
    X509_EXTENSION* found =
        X509_get_ext(cert.get(), X509_get_ext_by_NID(cert.get(), extension.first, -1));
    const auto made = MakeExtension(nullptr, extension.first, extension.second);
    return found != nullptr && made &&
           ASN1_OCTET_STRING_cmp(X509_EXTENSION_get_data(found),
                                 X509_EXTENSION_get_data(made.get())) == 0;
  });
}

absl::StatusOr<Time> EndOf(const std::string& cert) {
  if (const Owned<X509> read = ReadCert(cert)) return NotAfter(read.get());
  return absl::InvalidArgumentError("it is no certificate; give one in PEM format");
}

bool IsTrustedBy(const std::string& chain, const std::string& authorities_path) {
  const Owned<X509_STORE> store(X509_STORE_new(), X509_STORE_free);
  const Owned<X509_STORE_CTX> check(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  const Owned<STACK_OF(X509)> certs(sk_X509_new_null(), OSSL_STACK_OF_X509_free);
  const Owned<BIO> text = Reading(chain);
  while (X509* cert = PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)) {
    sk_X509_push(certs.get(), cert);
  }
  const bool is_trusted =
      X509_STORE_load_file(store.get(), authorities_path.c_str()) &&
      X509_STORE_set_flags(store.get(), X509_V_FLAG_NO_CHECK_TIME | X509_V_FLAG_PARTIAL_CHAIN) &&
      X509_STORE_CTX_init(check.get(), store.get(), sk_X509_value(certs.get(), 0), certs.get()) &&
      X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  return is_trusted;
}

bool Names(const std::string& cert, const std::string& host) {
  const Owned<X509> read = ReadCert(cert);
  return read && (IsIpAddress(host)
                      ? X509_check_ip_asc(read.get(), host.c_str(), 0)
                      : X509_check_host(read.get(), host.data(), host.size(), 0, nullptr)) == 1;
}

}  // namespace ebbkv::tls

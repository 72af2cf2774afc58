#include "http/tls.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"

namespace leasehold::http {
namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

auto open_memory(const std::string& text) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>{
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), &BIO_free};
}

// Without this, OpenSSL would prompt on the terminal for an encrypted key.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

std::vector<Certificate> read_certificates(const std::string& pem, std::string_view what) {
  const auto source = open_memory(pem);
  std::vector<Certificate> found;
  while (X509* next = PEM_read_bio_X509(source.get(), nullptr, no_password, nullptr)) {
    found.emplace_back(next, &X509_free);
    // Fills its cache now, rather than in the first handshakes, which threads make at once.
    X509_check_purpose(next, -1, 0);
  }
  ERR_clear_error();
  if (found.empty())
    throw Error("{} holds no PEM certificate, which starts with -----BEGIN CERTIFICATE-----", what);
  return found;
}

// A static OpenSSL would look where it was built, not where the system keeps its roots.
void trust_system_roots(SSL_CTX* context) {
  for (const std::string& bundle :
       {environment("SSL_CERT_FILE"), std::string{"/etc/ssl/certs/ca-certificates.crt"},
        std::string{"/etc/pki/tls/certs/ca-bundle.crt"}, std::string{"/etc/ssl/cert.pem"}}) {
    if (file_exists(bundle) && SSL_CTX_load_verify_file(context, bundle.c_str()) == 1) return;
  }
}

void trust_only(SSL_CTX* context, const std::string& pem) {
  for (const auto& root : read_certificates(pem, "the certificate authority")) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), root.get());
  }
}

void present_certificate(SSL_CTX* context, const TlsFiles& files) {
  const auto chain = read_certificates(files.certificate, "the client certificate");
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{
      PEM_read_bio_PrivateKey(open_memory(files.key).get(), nullptr, no_password, nullptr),
      &EVP_PKEY_free};
  if (!key) throw Error("the client key is not a PEM private key, or it needs a passphrase");
  if (SSL_CTX_use_cert_and_key(context, chain.front().get(), key.get(), nullptr, 1) != 1) {
    throw Error("the client certificate and key cannot be used together: {}", take_tls_error());
  }
  for (auto link = chain.begin() + 1; link != chain.end(); ++link) {
    SSL_CTX_add1_chain_cert(context, link->get());
  }
}

}  // namespace

TlsContext make_tls_context(const TlsFiles& files) {
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  TlsContext context{SSL_CTX_new(TLS_client_method()), &SSL_CTX_free};
  if (!context) throw Error("cannot set up TLS: {}", take_tls_error());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);  // HTTP frames its own ends
  SSL_CTX_set_quiet_shutdown(context.get(), 1);
  SSL_CTX_set_read_ahead(context.get(), 1);

  // As in Go: any listed certificate is an anchor, and only alternative names count.
  X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(context.get());
  X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
  X509_VERIFY_PARAM_set_hostflags(
      checks, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  if (!files.skip_verification) {
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    if (files.authority.empty()) {
      trust_system_roots(context.get());
    } else {
      trust_only(context.get(), files.authority);
    }
  }
  if (!files.certificate.empty() || !files.key.empty()) present_certificate(context.get(), files);
  return context;
}

std::string take_tls_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason == nullptr ? "" : reason;
}

}  // namespace leasehold::http

#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace leasehold::http {

// All PEM.
struct TlsFiles {
  std::string authority;    // the only roots trusted; the system's when empty
  std::string certificate;  // ours, followed by its chain
  std::string key;
  bool skip_verification = false;

  bool operator==(const TlsFiles&) const = default;
};

using TlsContext = std::shared_ptr<SSL_CTX>;

// Throws an Error that says which part is unusable.
TlsContext make_tls_context(const TlsFiles& files);

// Why the last OpenSSL call on this thread failed. Clears the record.
std::string take_tls_error();

}  // namespace leasehold::http

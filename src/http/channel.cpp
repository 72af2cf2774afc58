#include "http/channel.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/error.hpp"
#include "http/address_order.hpp"

namespace leasehold::http {

Channel::Channel(const Address& address, const WaitLimit& limit)
    : connected_(connect_to(address, limit)),
      layers_(BIO_new_socket(socket(), BIO_NOCLOSE), &BIO_free_all) {}

void Channel::start_tls(const TlsContext& context, const std::string& name,
                        const WaitLimit& limit) {
  BIO* layer = BIO_new_ssl(context.get(), 1);
  if (layer == nullptr) throw Error("cannot start TLS: {}", take_tls_error());
  layers_.reset(BIO_push(layer, layers_.release()));
  SSL* session = nullptr;
  BIO_get_ssl(layer, &session);
  const bool is_ip = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name.c_str()) == 1;
  if (!is_ip && (SSL_set1_host(session, name.c_str()) != 1 ||
                 SSL_set_tlsext_host_name(session, name.c_str()) != 1)) {
    throw Error("{} cannot be a TLS server name", name);
  }

  ERR_clear_error();
  while (BIO_do_handshake(layer) != 1) {
    const long verdict = SSL_get_verify_result(session);
    if (verdict != X509_V_OK && SSL_get_verify_mode(session) != SSL_VERIFY_NONE) {
      throw Error(
          "its TLS certificate is not valid for {} ({}); check the certificate authority and the "
          "server name",
          name, X509_verify_cert_error_string(verdict));
    }
    await_retry(limit);
  }
}

std::size_t Channel::receive(std::span<char> buffer, const WaitLimit& limit) {
  ERR_clear_error();
  while (true) {
    const int count = BIO_read(layers_.get(), buffer.data(), static_cast<int>(buffer.size()));
    if (count > 0 && std::exchange(awaits_answer_, false)) {
      AddressOrder::shared().note_answered(connected_.peer);
    }
    if (count > 0 || (count == 0 && !BIO_should_retry(layers_.get()))) return count;
    await_retry(limit);
  }
}

void Channel::send(std::string_view bytes, const WaitLimit& limit) {
  if (!bytes.empty() && !std::exchange(awaits_answer_, true)) {
    AddressOrder::shared().note_asked(connected_.peer);
  }
  ERR_clear_error();
  while (!bytes.empty()) {
    const int count = BIO_write(layers_.get(), bytes.data(), static_cast<int>(bytes.size()));
    if (count > 0) {
      bytes.remove_prefix(count);
    } else {
      await_retry(limit);
    }
  }
}

void Channel::await_retry(const WaitLimit& limit) {
  if (!BIO_should_retry(layers_.get())) {
    const std::string reason = take_tls_error();
    if (reason.empty()) throw Error("the connection was closed");
    throw Error("TLS failed: {}", reason);
  }
  limit.await(socket(), BIO_should_write(layers_.get()) ? POLLOUT : POLLIN);
}

}  // namespace leasehold::http

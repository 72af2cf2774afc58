#include "peers/proof.hpp"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace leasehold::peers {

std::string proof_of(std::string_view key, Parts parts) {
  std::string message;
  for (const std::string_view part : parts) message += fmt::format("{}:{}", part.size(), part);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned int size = 0;
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(message.data()), message.size(), digest.data(),
           &size) == nullptr) {
    throw Error("cannot sign a message");
  }
  return base64_encode({reinterpret_cast<const char*>(digest.data()), size});
}

bool is_proof_of(std::string_view proof, std::string_view key, Parts parts) {
  const std::string expected = proof_of(key, parts);
  return proof.size() == expected.size() &&
         CRYPTO_memcmp(proof.data(), expected.data(), expected.size()) == 0;
}

}  // namespace leasehold::peers

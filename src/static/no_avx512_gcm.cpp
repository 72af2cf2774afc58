// OpenSSL's unrolled AVX-512 AES-GCM is 700 kB, a twelfth of our memory, and pays off only on bulk
// data. Defining its symbols keeps it out of a static link. The first tells OpenSSL that this
// processor can't run it, so OpenSSL uses its AES-NI code and never calls the others.

#include <cstdlib>

extern "C" {
int ossl_vaes_vpclmulqdq_capable() { return 0; }
void ossl_aes_gcm_init_avx512() { std::abort(); }
void ossl_aes_gcm_setiv_avx512() { std::abort(); }
void ossl_aes_gcm_update_aad_avx512() { std::abort(); }
void ossl_aes_gcm_encrypt_avx512() { std::abort(); }
void ossl_aes_gcm_decrypt_avx512() { std::abort(); }
void ossl_aes_gcm_finalize_avx512() { std::abort(); }
void ossl_gcm_gmult_avx512() { std::abort(); }
}

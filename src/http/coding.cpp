#include "http/coding.hpp"

#include <httplib.h>

namespace leasehold::http {

std::string escape(std::string_view text) {
  return httplib::encode_query_component(std::string{text});
}

std::string unescape(std::string_view text) {
  return httplib::decode_query_component(std::string{text}, false);
}

}  // namespace leasehold::http

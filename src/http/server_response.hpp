#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace leasehold::http {

using HeaderList = std::vector<std::pair<std::string, std::string>>;

struct ServerResponse {
  int status = 200;
  const char* content_type = "application/json";
  std::string body;
  HeaderList headers;  // beyond those that every response has
};

// RFC 9457, with a stable `code`.
ServerResponse problem(int status, std::string_view code, std::string_view detail);

// The status line and the response's own headers, without the empty line that ends a head.
std::string format_head(const ServerResponse& response);

}  // namespace leasehold::http

#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "http/server_response.hpp"

namespace leasehold::http {

using QueryParameters = std::multimap<std::string, std::string>;

// A request to us. It has no body, since none is accepted that could mean anything.
struct ServerRequest {
  std::string method;
  std::string path;
  QueryParameters query;
  HeaderList headers;
  bool is_http_1_0 = false;
  bool keep_alive = false;
  std::size_t size = 0;  // how many bytes of the input it took

  // The name may be in any case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;
};

struct IncompleteRequest {
  bool expects_continue = false;  // the client won't send the body until we ask for it
};

// A ServerResponse is a refusal, after which the connection must close.
using ParseResult = std::variant<IncompleteRequest, ServerRequest, ServerResponse>;

// Parses the first request in `input`, which may be any bytes. It does no I/O and keeps no state.
// Input beyond the sizes in limits.hpp is never incomplete.
ParseResult parse_request(std::string_view input);

bool equals_ignoring_case(std::string_view left, std::string_view right);

}  // namespace leasehold::http

#include "http/server_response.hpp"

#include <fmt/format.h>
#include <httplib.h>

#include <nlohmann/json.hpp>

#include "base/json.hpp"

namespace leasehold::http {

ServerResponse problem(int status, std::string_view code, std::string_view detail) {
  return {.status = status,
          .content_type = "application/problem+json",
          .body = to_text(OrderedJson{{"status", status},
                                      {"code", code},
                                      {"title", httplib::status_message(status)},
                                      {"detail", detail}})};
}

std::string format_head(const ServerResponse& response) {
  std::string head =
      fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nCache-Control: no-store\r\n",
                  response.status, httplib::status_message(response.status), response.content_type);
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  return head;
}

}  // namespace leasehold::http

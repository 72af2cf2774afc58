#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.hpp"
#include "http/url.hpp"

// Single requests to the app's own server, as the kubelet makes them for probes and hooks. Failures
// throw Error.
namespace leasehold::http {

using HeaderList = std::vector<std::pair<std::string, std::string>>;

struct Link {
  std::string scheme;  // http or https
  Address address;
  std::string target;  // the path and the query, escaped

  [[nodiscard]] std::string text() const;
  bool operator==(const Link&) const = default;
};

// Adds any missing first slash, drops a fragment, and escapes what a request line can't hold.
std::string as_target(std::string_view path);

// Whether it starts with http:// or https://.
bool is_link(std::string_view text);
Link parse_link(std::string_view text);
// Where a Location header leads.
Link follow(const Link& from, std::string_view location);

struct Visit {
  int status = 0;
  std::string location;
};

// On a connection of its own, with no proxy, and without checking the server's certificate.
Visit visit(const char* method, const Link& link, const HeaderList& headers, Instant deadline);

}  // namespace leasehold::http

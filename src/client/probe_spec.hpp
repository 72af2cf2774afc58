#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "http/visit.hpp"

namespace leasehold::client {

// A Kubernetes Probe, with Kubernetes' defaults.
struct ProbeSpec {
  enum class Handler : std::uint8_t { none, exec, http_get, tcp_socket, grpc };

  Handler handler = Handler::none;
  std::vector<std::string> command;
  http::Link link{.scheme = "http", .target = "/"};  // its address serves tcpSocket and grpc too
  http::HeaderList headers;
  std::string service;
  Duration initial_delay{};
  Duration period = 10s;
  Duration timeout = 1s;
  std::int64_t failure_threshold = 3;

  // How long after the start a startup probe may still fail.
  [[nodiscard]] Duration allowance() const;
};

// From words such as "httpGet.port=8080". With no words there is no handler. Throws Error.
ProbeSpec parse_probe(const std::vector<std::string>& words, const std::string& default_host);

}  // namespace leasehold::client

#pragma once

#include <httplib.h>

namespace leasehold::http {

// cpp-httplib parses and writes HTTP; we own the sockets, because its own handling has no
// whole-request deadline, polls idle connections and silently resends writes.
// This is the part of its stream interface that we have no use for.
class OwnedStream : public httplib::Stream {
 public:
  [[nodiscard]] bool is_readable() const final { return true; }
  [[nodiscard]] bool wait_readable() const final { return true; }
  [[nodiscard]] bool wait_writable() const final { return true; }
  [[nodiscard]] time_t duration() const final { return 0; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const final {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const final {}
};

}  // namespace leasehold::http

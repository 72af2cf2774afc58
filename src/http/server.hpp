#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "http/listener.hpp"
#include "http/url.hpp"

namespace leasehold::http {

using Parameters = std::multimap<std::string, std::string>;

struct Incoming {
  std::string_view method;
  std::string_view path;
  const Parameters& parameters;
  std::string_view accept;
  std::string_view authorization;
  std::string_view owner;
  std::string_view user_agent;
  bool has_origin;
  Peer& peer;
};

// False once the client is gone.
using Send = std::function<bool(std::string_view bytes)>;

struct Answer {
  int status = 200;
  const char* content_type = "application/json";
  std::string body;
  std::pair<const char*, std::string> header{nullptr, ""};
  std::function<void(const Send&)> stream;  // instead of a body
};

// RFC 9457, with a stable `code`.
Answer problem(int status, std::string_view code, std::string_view detail);

// HTTP/1.1 within the bounds of limits.hpp. Lives until the process exits.
class Server {
 public:
  using Handler = std::function<Answer(const Incoming&)>;

  Server(Fd socket, int capacity, Handler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  void start() { listener_.start(); }
  // Lets answers that are under way reach their clients before the process exits.
  void await_answers(Instant deadline) const;

 private:
  class Protocol;

  void serve(Peer& peer);

  std::unique_ptr<Protocol> protocol_;
  std::atomic<int> answering_ = 0;
  Listener listener_;
};

}  // namespace leasehold::http

// The baseline for /fence: cpp-httplib's own server, with a handler that does nothing.

#include <httplib.h>

#include <cstdio>
#include <limits>
#include <span>
#include <string>

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::span arguments{argv, static_cast<std::size_t>(argc)};
  if (arguments.size() != 2) {
    (void)std::fputs("usage: bare-handler PORT\n", stderr);
    return 2;
  }
  constexpr int kThreads = 32;  // it needs one for each connection
  httplib::Server server;
  server.new_task_queue = [] {
    return new httplib::ThreadPool(kThreads);
  };  // NOLINT(*-owning-memory)
  server.set_tcp_nodelay(true);
  server.set_keep_alive_max_count(std::numeric_limits<int>::max());
  server.Get("/fence", [](const httplib::Request&, httplib::Response& response) {
    response.set_content(R"({"token":8123,"validForMs":14210,"waitedMs":0})", "application/json");
  });
  return server.listen("127.0.0.1", std::stoi(arguments[1])) ? 0 : 1;
}

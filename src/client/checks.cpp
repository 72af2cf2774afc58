#include "client/checks.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "client/grpc_health.hpp"
#include "client/process_group.hpp"
#include "http/channel.hpp"

namespace leasehold::client {
namespace {

// Apps know probes by the first word, to let them in or to keep them out of their logs.
constexpr const char* kProbeAgent = "kube-probe/1.0 (leasehold)";
constexpr int kMostRequests = 10;

bool is_redirect(const http::Visit& reply) {
  constexpr std::array kStatuses{301, 302, 303, 307, 308};
  return !reply.location.empty() && std::ranges::count(kStatuses, reply.status) > 0;
}

void check_http(const ProbeSpec& spec, Instant deadline) {
  const auto named = [](std::string_view name) {
    return [name](const auto& header) { return to_lower(header.first) == name; };
  };
  http::HeaderList headers = spec.headers;
  if (std::ranges::none_of(headers, named("user-agent"))) {
    headers.emplace_back("User-Agent", kProbeAgent);
  }
  http::Link link = spec.link;
  for (int requests = 0; requests < kMostRequests; ++requests) {
    const http::Visit reply = http::visit("GET", link, headers, deadline);
    if (reply.status < 200 || reply.status >= 400) {
      throw Error("the answer is HTTP {}", reply.status);
    }
    if (!is_redirect(reply)) return;
    link = http::follow(link, reply.location);
    if (link.address.host != spec.link.address.host) return;
    if (http::is_link(reply.location)) std::erase_if(headers, named("host"));
  }
  throw Error("stopped after {} redirects", kMostRequests);
}

void check_grpc(const ProbeSpec& spec, Instant deadline) {
  const http::WaitLimit limit{.deadline = deadline};
  http::Channel channel{spec.link.address, limit};
  GrpcHealthCall call{spec.link.address.text(), kProbeAgent, spec.service};
  std::array<char, 4096> block{};
  while (BootClock::now() < deadline) {
    channel.send(call.take_output(), limit);
    const std::size_t count = channel.receive(block, limit);
    if (count == 0) throw Error("the connection was closed");
    if (call.receive({block.data(), count})) return;
  }
  throw Error("timed out");
}

void check_command(const ProbeSpec& spec, Instant deadline) {
  const auto path = find_program(spec.command.front());
  if (!path) throw Error("it is not a program, or not on PATH");
  sigset_t exits{};
  sigemptyset(&exits);
  sigaddset(&exits, SIGCHLD);
  const Fd signals = receive_signals(exits);
  const Pipe pipe = make_pipe();
  ProcessGroup group{{.path = *path, .arguments = spec.command, .output = pipe.writer.get()}};

  std::string output;
  std::array<char, 4096> block{};
  const auto take_output = [&] {
    if (!poll_until(pipe.reader.get(), POLLIN, kLongAgo)) return;
    const ssize_t count = read(pipe.reader.get(), block.data(), block.size());
    if (count > 0 && output.size() <= limits::kQuotedText) output.append(block.data(), count);
  };
  std::array<pollfd, 2> watched{
      {{.fd = signals.get(), .events = POLLIN}, {.fd = pipe.reader.get(), .events = POLLIN}}};
  while (!group.exit_code()) {
    if (BootClock::now() >= deadline) throw Error("timed out");
    poll_until(watched, deadline);
    take_signal(signals);
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      group.note_exit(child, status);
    }
    take_output();
  }
  if (group.exit_code() == 0) return;
  throw Error("it exited with {}{}", *group.exit_code(),
              output.empty() ? "" : " and printed " + quote(excerpt(trim(output))));
}

}  // namespace

void run_check(const ProbeSpec& spec) {
  const Instant deadline = BootClock::now() + spec.timeout;
  const http::Address& address = spec.link.address;
  switch (spec.handler) {
    case ProbeSpec::Handler::none:
      break;
    case ProbeSpec::Handler::exec:
      blaming(quote(excerpt(spec.command.front())), [&] { check_command(spec, deadline); });
      break;
    case ProbeSpec::Handler::http_get:
      blaming("GET " + spec.link.text(), [&] { check_http(spec, deadline); });
      break;
    case ProbeSpec::Handler::tcp_socket:
      blaming("TCP " + address.text(), [&] { http::connect_to(address, {.deadline = deadline}); });
      break;
    case ProbeSpec::Handler::grpc:
      blaming("gRPC " + address.text(), [&] { check_grpc(spec, deadline); });
      break;
  }
}

}  // namespace leasehold::client

#include "client/probe_spec.hpp"

#include <algorithm>
#include <string_view>

#include "base/error.hpp"
#include "base/text.hpp"

namespace leasehold::client {
namespace {

using Handler = ProbeSpec::Handler;

constexpr std::int64_t kLongestAllowanceSeconds = INT32_MAX;  // so that sums can't overflow

std::int64_t number_between(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto number = parse_unsigned(text);
  if (!number || *number < least || *number > most) {
    throw Error("{} is not a number from {} to {}", quote(excerpt(text)), least, most);
  }
  return static_cast<std::int64_t>(*number);
}

// Kubernetes takes 0 for "not set".
std::int64_t count_or(std::string_view text, std::int64_t preset) {
  const std::int64_t count = number_between(text, 0, INT32_MAX);
  return count == 0 ? preset : count;
}

bool set_timing(ProbeSpec& spec, std::string_view path, std::string_view value) {
  const auto set = [&](Duration& span) { span = 1s * count_or(value, span / 1s); };
  if (path == "initialDelaySeconds") {
    set(spec.initial_delay);
  } else if (path == "periodSeconds") {
    set(spec.period);
  } else if (path == "timeoutSeconds") {
    set(spec.timeout);
  } else if (path == "failureThreshold") {
    spec.failure_threshold = count_or(value, spec.failure_threshold);
  } else if (path == "successThreshold") {
    count_or(value, 1);  // the kubelet does the counting
  } else {
    return false;
  }
  return true;
}

void add_header(ProbeSpec& spec, std::string_view line) {
  const std::size_t colon = line.find(':');
  if (colon == 0 || colon == std::string_view::npos || !is_one_line(line)) {
    throw Error("write a header on one line, as NAME: VALUE");
  }
  spec.headers.emplace_back(line.substr(0, colon), trim(line.substr(colon + 1)));
}

Handler set_action(ProbeSpec& spec, std::string_view path, std::string_view value) {
  if (path == "exec.command") {
    spec.command.emplace_back(value);
    return Handler::exec;
  }
  if (path == "httpGet.port" || path == "tcpSocket.port" || path == "grpc.port") {
    spec.link.address.port = static_cast<int>(number_between(value, 1, UINT16_MAX));
  } else if (path == "httpGet.host" || path == "tcpSocket.host") {
    if (!is_one_line(value)) throw Error("a host must not hold a control character");
    if (!value.empty()) spec.link.address.host = value;
  } else if (path == "httpGet.path") {
    spec.link.target = http::as_target(value);
  } else if (path == "httpGet.scheme") {
    spec.link.scheme = to_lower(value);
    if (spec.link.scheme != "http" && spec.link.scheme != "https") {
      throw Error("{} is unknown; use HTTP or HTTPS", quote(excerpt(value)));
    }
  } else if (path == "httpGet.httpHeaders") {
    add_header(spec, value);
  } else if (path == "grpc.service") {
    spec.service = value;
  } else {
    throw Error("a probe has no such field");
  }
  if (path.starts_with("httpGet")) return Handler::http_get;
  return path.starts_with("grpc") ? Handler::grpc : Handler::tcp_socket;
}

}  // namespace

Duration ProbeSpec::allowance() const {
  // A try that times out delays the next.
  const std::int64_t seconds = failure_threshold * (std::max(period, timeout) / 1s);
  return initial_delay + 1s * std::min(seconds, kLongestAllowanceSeconds);
}

ProbeSpec parse_probe(const std::vector<std::string>& words, const std::string& default_host) {
  ProbeSpec spec;
  spec.link.address.host = default_host;
  for (const std::string_view word : words) {
    const std::size_t equals = word.find('=');
    if (equals == std::string_view::npos) {
      throw Error("{} is not FIELD=VALUE, such as httpGet.port=8080", quote(excerpt(word)));
    }
    const std::string_view path = word.substr(0, equals);
    const std::string_view value = word.substr(equals + 1);
    blaming(quote(excerpt(path)), [&] {
      if (set_timing(spec, path, value)) return;
      const Handler handler = set_action(spec, path, value);
      if (spec.handler != Handler::none && spec.handler != handler) {
        throw Error("a probe has only one of exec, httpGet, tcpSocket and grpc");
      }
      spec.handler = handler;
    });
  }
  if (!words.empty() && spec.command.empty() && spec.link.address.port == 0) {
    throw Error("a probe needs exec.command, httpGet.port, tcpSocket.port or grpc.port");
  }
  return spec;
}

}  // namespace leasehold::client

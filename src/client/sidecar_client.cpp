#include "client/sidecar_client.hpp"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "http/coding.hpp"

namespace leasehold::client {
namespace {

constexpr Duration kRequestTimeout = 5s;  // beyond any wait that we ask for

http::Url sidecar_url(const std::string& text) {
  try {
    http::Url url = http::parse_url(text);
    if (url.scheme == "http" && url.user.empty()) return url;
  } catch (const Error& error) {
    throw Error("--url must be http://HOST:PORT or unix:PATH: {}", error.what());
  }
  throw Error("--url must be http://HOST:PORT or unix:PATH");
}

// Without a name, the commands of one container count as one program, and apart from another's.
std::string user_agent() {
  return fmt::format("leasehold/{} (container {})", LEASEHOLD_VERSION, namespace_id("mnt"));
}

std::string checked_owner(const std::string& name) {
  if (name.size() > limits::kOwnerName || !is_one_line(name) || trim(name) != name) {
    throw Error("--owner must be one line of at most {} bytes, with no space at its ends",
                limits::kOwnerName);
  }
  return name;
}

// Whatever else listens at --url may answer anything.
Json parse_or_null(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const Error&) {
    return nullptr;
  }
}

Duration span_of(const Json& object, const char* key) {
  constexpr std::uint64_t kCentury =
      100ULL * 365 * 24 * 3600 * 1000;  // so that sums can't overflow
  return std::chrono::milliseconds{std::min(unsigned_field(object, {key}), kCentury)};
}

Reply decode(std::string_view text, Instant sent) {
  const Json object = parse_or_null(text);
  if (!object.contains("token") && !object.contains("released")) {
    throw Error("the answer is not a leasehold sidecar's; check --url");
  }
  return {
      .leader = bool_field(object, {"leader"}),
      .released = bool_field(object, {"released"}),
      .state = text_field(object, {"state"}),
      .reason = text_field(object, {"reason"}),
      .name = text_field(object, {"name"}),
      .identity = text_field(object, {"identity"}),
      .lease = text_field(object, {"lease"}),
      .campaign = text_field(object, {"campaign"}),
      .revision = text_field(object, {"revision"}),
      .error = text_field(object, {"error"}),
      .summary = text_field(object, {"summary"}),
      .token = unsigned_field(object, {"token"}),
      .valid_for = span_of(object, "validForMs"),
      .grant_end = sent + span_of(object, "waitedMs") + span_of(object, "validForMs"),
      .held_end = span_of(object, "heldForMs") == 0s
                      ? kLongAgo
                      : sent + span_of(object, "waitedMs") + span_of(object, "heldForMs"),
      .json = std::string{trim(text)},
  };
}

}  // namespace

Target& Target::with(std::string_view name, std::string_view value) {
  const char separator = text_.find('?') == std::string::npos ? '?' : '&';
  text_ += fmt::format("{}{}={}", separator, name, http::escape(value));
  return *this;
}

Target& Target::with(std::string_view name, std::optional<std::uint64_t> value) {
  return value ? with(name, std::to_string(*value)) : *this;
}

Target& Target::with(std::string_view name, std::optional<Duration> value) {
  if (!value) return *this;
  return with(name,
              fmt::format("{}ms", std::chrono::ceil<std::chrono::milliseconds>(*value).count()));
}

Target& Target::waiting(std::optional<Duration> wait) {
  wait_ = std::min(wait.value_or(0s), limits::kLongestWait);
  return with("wait", wait);
}

SidecarClient::SidecarClient(const Options& options, const Flag* cancel)
    : http_({.url = sidecar_url(options.url)}, cancel),
      auth_file_(options.auth_file),
      user_agent_(user_agent()),
      owner_(checked_owner(options.owner)) {}

Reply SidecarClient::call(std::string_view method, const Target& target) {
  const Instant sent = BootClock::now();
  return decode(exchange(method, target, sent + target.wait() + kRequestTimeout, nullptr).body,
                sent);
}

void SidecarClient::stream(const Target& target, const std::function<void(Reply)>& on_event) {
  constexpr std::string_view kEventPrefix = "data:";
  const Instant sent = BootClock::now();
  exchange("POST", target, kNever, [&](std::string_view line) {
    if (line.starts_with(kEventPrefix)) on_event(decode(line.substr(kEventPrefix.size()), sent));
    return true;
  });
}

http::Response SidecarClient::exchange(std::string_view method, const Target& target,
                                       Instant deadline, const http::LineHandler& on_line) {
  // Read each time, because the sidecar creates the file and may not have started yet.
  const http::Request request{.method = std::string{method},
                              .target = target.text(),
                              .bearer = auth_file_.empty() ? "" : read_word(auth_file_),
                              .user_agent = user_agent_,
                              .owner = owner_};
  http::Response response;
  try {
    response = http_.stream(request, deadline, Duration::max(), on_line);
  } catch (const Error& error) {
    throw Error("no answer from the sidecar at {}: {}", http_.endpoint().url.text(), error.what());
  }
  if (response.status == 200 || response.status == 202) return response;

  const Json problem = parse_or_null(response.body);
  const Json& stated = field(problem, {"code"});
  const std::string code = stated.is_string() ? excerpt(stated.get<std::string>()) : "";
  if (code.empty()) throw Error("HTTP {} is not a sidecar's answer; check --url", response.status);
  throw SidecarError(response.status, code,
                     response.status == 401 ? "pass its secret's file as --auth-file"
                                            : excerpt(text_field(problem, {"detail"})));
}

void say(std::string_view message) {
  (void)std::fputs(fmt::format("leasehold: {}\n", message).c_str(), stderr);
}

}  // namespace leasehold::client

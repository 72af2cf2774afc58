#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "client/commands.hpp"
#include "http/client.hpp"

namespace leasehold::client {

// Any successful answer of the sidecar. The fields that its route lacks are empty.
struct Reply {
  bool leader = false;
  bool released = false;
  std::string state;
  std::string reason;
  std::string name;
  std::string identity;
  std::string lease;
  std::string campaign;
  std::string revision;
  std::string error;
  std::string summary;
  std::uint64_t token = 0;
  Duration valid_for{};
  Instant grant_end = kLongAgo;
  Instant held_end = kLongAgo;  // in a drain, no other pod can lead until then
  std::string json;             // as it arrived
};

// The sidecar understood the request and said no.
class SidecarError : public Error {
 public:
  SidecarError(int status, std::string_view code, std::string_view detail)
      : Error("the sidecar answered {} {}: {}", status, code, detail), status_(status) {}

  [[nodiscard]] bool is_conflict() const { return status_ == 409; }
  // Asking again won't help.
  [[nodiscard]] bool is_lasting() const {
    return status_ < 500 && status_ != 408 && !is_conflict();
  }

 private:
  int status_;
};

// A path and its query. A parameter without a value is left out.
class Target {
 public:
  explicit Target(std::string_view path) : text_(path) {}

  Target& with(std::string_view name, std::string_view value);
  Target& with(std::string_view name, std::optional<std::uint64_t> value);
  Target& with(std::string_view name, std::optional<Duration> value);
  Target& waiting(std::optional<Duration> wait);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] Duration wait() const { return wait_; }

 private:
  std::string text_;
  Duration wait_{};
};

// One connection to the sidecar, for one thread. Failures throw SidecarError or Error.
class SidecarClient {
 public:
  explicit SidecarClient(const Options& options, const Flag* cancel = nullptr);

  Reply get(const Target& target) { return call("GET", target); }
  Reply post(const Target& target) { return call("POST", target); }
  // Hands over each event of a POST's stream, and returns when the sidecar ends it.
  void stream(const Target& target, const std::function<void(Reply)>& on_event);

  [[nodiscard]] int socket() const { return http_.socket(); }

 private:
  Reply call(std::string_view method, const Target& target);
  http::Response exchange(std::string_view method, const Target& target, Instant deadline,
                          const http::LineHandler& on_line);

  http::Client http_;
  std::string auth_file_;
  std::string user_agent_;
  std::string owner_;
};

// Writes one line to standard error.
void say(std::string_view message);

}  // namespace leasehold::client

#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace leasehold::election {

// The program in the pod that a request comes from: the name that it gives, else its User-Agent.
struct Owner {
  std::uint64_t id = 0;
  bool is_named = false;

  static Owner named(std::string_view name) { return {std::hash<std::string_view>{}(name), true}; }
  static Owner unnamed(std::string_view agent) { return {std::hash<std::string_view>{}(agent)}; }

  // One app may use several HTTP clients, so only a name rules that out.
  [[nodiscard]] bool may_be(const Owner& other) const {
    return *this == other || (!is_named && !other.is_named);
  }
  auto operator<=>(const Owner&) const = default;
};

// How a program asks whether it leads.
enum class Via : std::uint8_t {
  request,     // the answer says how long it lasts
  heartbeat,   // a bare GET /leader, which is how an attached app shows that it is alive
  attachment,  // the stream of POST /start?attach=true
  name_poll,   // GET /, whose answer has no time limit
};

}  // namespace leasehold::election

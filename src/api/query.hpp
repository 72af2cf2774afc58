#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "base/error.hpp"
#include "http/server_request.hpp"

namespace leasehold::api {

struct BadParameter : Error {
  using Error::Error;
};

// A request's query. Anything unknown, repeated or malformed throws BadParameter.
class Query {
 public:
  Query(const http::QueryParameters& given, std::initializer_list<std::string_view> known);

  [[nodiscard]] std::optional<std::string> text(const char* name) const;
  [[nodiscard]] std::optional<Duration> duration(const char* name, Duration longest) const;
  [[nodiscard]] std::optional<std::uint64_t> number(const char* name) const;
  [[nodiscard]] std::optional<bool> flag(const char* name) const;
  // The parameter `wait`, which has the same limit on every route.
  [[nodiscard]] Duration wait(Duration otherwise) const;

 private:
  const http::QueryParameters& given_;
};

}  // namespace leasehold::api

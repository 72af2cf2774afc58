#pragma once

#include <string>

#include "api/snapshot.hpp"
#include "election/settings.hpp"

namespace leasehold::api {

enum class Reader : std::uint8_t { app, attached_app, person };

// What answers say of a status, to programs and to people.
class StatusFormatter {
 public:
  StatusFormatter(election::Settings settings, std::string_view lease);

  [[nodiscard]] const election::Settings& settings() const { return settings_; }
  [[nodiscard]] Duration valid_for(const View& view) const;

  // `arrived` is when the request did, which is no earlier than the app sent it.
  [[nodiscard]] std::string status_json(const View& view, Instant arrived,
                                        Reader reader = Reader::app) const;
  [[nodiscard]] std::string grant_json(const View& view, Instant arrived) const;
  // One sentence: what this pod is doing, and what it waits for.
  [[nodiscard]] std::string summary(const election::Status& status, Instant now) const;

 private:
  [[nodiscard]] std::string describe_role(const election::Status& status, Instant now) const;

  election::Settings settings_;
  std::string lease_;
};

}  // namespace leasehold::api

#include "kube/ride_terms.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace leasehold::kube {

std::string encode_ride_terms(const election::Request& request, const election::RideTerms& terms) {
  return to_text(OrderedJson{{"deputies", terms.deputies},
                             {"wantsDeputies", terms.wants_deputies},
                             {"shortSeconds", terms.short_duration.count()},
                             {"address", terms.address},
                             {"key", terms.key},
                             {"holderIdentity", request.holder},
                             {"renewTime", format_time(request.time)},
                             {"leaseDurationSeconds", request.duration.count()},
                             {"settlingSeconds", request.settling.count()}});
}

std::optional<election::RideTerms> decode_ride_terms(const std::string& text,
                                                     const election::Record& record) {
  if (text.empty()) return std::nullopt;
  try {
    const Json fields = parse_json(text);
    election::RideTerms terms{
        .address = text_field(fields, {"address"}),
        .key = text_field(fields, {"key"}),
        .short_duration = std::chrono::seconds{number_field(fields, {"shortSeconds"})},
        .wants_deputies = bool_field(fields, {"wantsDeputies"})};
    for (const Json& deputy : list_field(fields, {"deputies"})) {
      if (!deputy.is_string()) return std::nullopt;
      terms.deputies.push_back(deputy.get<std::string>());
    }
    const bool fits = text_field(fields, {"holderIdentity"}) == record.holder &&
                      time_field(fields, {"renewTime"}) == record.renewed &&
                      number_field(fields, {"leaseDurationSeconds"}) == record.duration.count() &&
                      number_field(fields, {"settlingSeconds"}) == record.settling.count();
    const bool is_sound = !terms.key.empty() && terms.deputies.size() <= election::kMostDeputies &&
                          terms.short_duration > 0s && terms.short_duration <= record.duration;
    return fits && is_sound ? std::optional{terms} : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace leasehold::kube

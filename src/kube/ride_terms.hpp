#pragma once

#include "base/json.hpp"
#include "election/events.hpp"

// The annotation in which a holder with --ride-out names its deputies. It repeats the holder, time
// and duration of its write, since other writers leave an annotation in place.
namespace leasehold::kube {

inline constexpr const char* kRideOut = "leasehold/ride-out";

std::string encode_ride_terms(const election::Request& request, const election::RideTerms& terms);
// Nothing if the text is spoilt, or was written with another spec than the record's.
std::optional<election::RideTerms> decode_ride_terms(const std::string& text,
                                                     const election::Record& record);

}  // namespace leasehold::kube

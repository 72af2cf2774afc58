#pragma once

#include <string>
#include <string_view>

// Percent-encoding.
namespace leasehold::http {

// Makes any text safe as one query value.
std::string escape(std::string_view text);
std::string unescape(std::string_view text);

}  // namespace leasehold::http

#pragma once

#include <string>
#include <string_view>

// Percent-encoding. Defined in client.cpp, which already pays for compiling cpp-httplib.
namespace leasehold::http {

// Makes any text safe as one query value.
std::string escape(std::string_view text);
std::string unescape(std::string_view text);

}  // namespace leasehold::http

#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

// Peers sign each message with the key that the holder keeps in the Lease. So only those who can
// read the Lease are heard, and only by the process that wrote that key.
namespace leasehold::peers {

using Parts = std::initializer_list<std::string_view>;

std::string proof_of(std::string_view key, Parts parts);
bool is_proof_of(std::string_view proof, std::string_view key, Parts parts);

}  // namespace leasehold::peers

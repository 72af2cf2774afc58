#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.hpp"

// Each of these throws an Error that names the path.
namespace leasehold {

std::string read_file(const std::string& path);

// Reads a pipe or a file to its end.
std::string read_all(int fd, std::string_view name, Instant deadline);

// A one-line secret or name, without the byte order mark and line end that editors add.
std::string read_word(const std::string& path);

// Readers see the whole file or none. An existing file is left alone.
void create_file(const std::string& path, std::string_view content, mode_t mode);

bool file_exists(const std::string& path);

// Tells our Linux namespace of this kind, such as "ipc", from every other that exists. 0 if
// unknown.
std::uint64_t namespace_id(std::string_view kind);

// Empty when unset.
std::string environment(const char* name);

}  // namespace leasehold

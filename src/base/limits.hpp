#pragma once

#include <cstddef>

#include "base/time.hpp"

// Every bound on what others can make us hold or wait for. docs/guarantees.md lists them.
namespace leasehold::limits {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;

// Requests to us.
inline constexpr std::size_t kRequestHead = 8 * kKiB;
inline constexpr std::size_t kRequestBody = kKiB;
inline constexpr Duration kRequestTime = 5s;
inline constexpr Duration kIdleConnection = 2min;
inline constexpr Duration kLongestWait = 5min;
inline constexpr int kWaiters = 1024;
inline constexpr int kSpareConnections = 256;  // beyond the waiters, so that /fence gets through
// For each connection and direction. The kernel doubles it, and charges what is in use to our
// memory limit.
inline constexpr int kSocketBuffer = 4 * kKiB;

inline constexpr std::size_t kOwnerName = 128;
inline constexpr std::size_t kOwners = 32;  // told apart at one time
inline constexpr int kOpsWaiters = 16;
inline constexpr int kOpsConnections = 64;

// Peers, with --ride-out.
inline constexpr std::size_t kPeers = 16;  // whose vouches we keep
inline constexpr std::size_t kPeerName = 512;
inline constexpr int kPeerConnections = 64;
inline constexpr Duration kLongestRideOut = 6h;

// Replies to us. etcd stores at most 1.5 MiB for an object, which JSON escapes can swell.
inline constexpr std::size_t kReply = 4 * kMiB;
inline constexpr int kJsonDepth = 64;
inline constexpr int kJsonValues = 200'000;
inline constexpr std::size_t kQuotedText = 400;

// Files and settings.
inline constexpr std::size_t kFile = 4 * kMiB;
inline constexpr std::size_t kIdentity = 320;
inline constexpr Duration kLongestSetting = 24h;
inline constexpr Duration kExecPluginTime = 30s;

// Our own queues.
inline constexpr std::size_t kLogBacklog = 256 * kKiB;
inline constexpr std::size_t kEventBacklog = 16;

}  // namespace leasehold::limits

#include "http/address_order.hpp"

#include <algorithm>

namespace leasehold::http {
namespace {

constexpr std::size_t kMostOwing = 32;

}  // namespace

AddressOrder& AddressOrder::shared() {
  static AddressOrder& order = *new AddressOrder;  // never destroyed, since threads outlive main
  return order;
}

void AddressOrder::note_asked(const SocketAddress& address) {
  const std::scoped_lock lock{mutex_};
  std::erase(owing_, address);
  if (owing_.size() == kMostOwing) owing_.erase(owing_.begin());
  owing_.push_back(address);
}

void AddressOrder::note_answered(const SocketAddress& address) {
  const std::scoped_lock lock{mutex_};
  std::erase(owing_, address);
}

std::vector<SocketAddress> AddressOrder::best_first(std::vector<SocketAddress> addresses) {
  const std::scoped_lock lock{mutex_};
  for (const SocketAddress& owing : owing_) {
    if (std::erase(addresses, owing) > 0) addresses.push_back(owing);
  }
  return addresses;
}

}  // namespace leasehold::http

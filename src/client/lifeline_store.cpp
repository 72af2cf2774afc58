#include "client/lifeline_store.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "client/process_group.hpp"

namespace leasehold::client {
namespace {

// Clear of the numbers that scripts pick.
constexpr int kLowestInherited = 100;

}  // namespace

LifelineStore::LifelineStore() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  in_ = Fd{ends[0]};
  const Fd out{ends[1]};
  out_ = Fd{checked(fcntl(out.get(), F_DUPFD, kLowestInherited), "share a socket")};
}

void LifelineStore::keep(int lifeline) const {
  char byte = 0;
  recv(out_.get(), &byte, 1, MSG_DONTWAIT);
  iovec data{.iov_base = &byte, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof lifeline)> control{};
  const cmsghdr header{
      .cmsg_len = CMSG_LEN(sizeof lifeline), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(control.data(), &header, sizeof header);
  std::memcpy(&control.at(CMSG_LEN(0)), &lifeline, sizeof lifeline);
  const msghdr message{.msg_iov = &data,
                       .msg_iovlen = 1,
                       .msg_control = control.data(),
                       .msg_controllen = control.size()};
  checked(static_cast<int>(sendmsg(in_.get(), &message, 0)), "share the connection");
}

}  // namespace leasehold::client

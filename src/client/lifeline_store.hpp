#pragma once

#include "base/fd.hpp"

namespace leasehold::client {

// Keeps the lifeline open for as long as any process of `exec` or any descendant lives, even one
// that started before the connection was made. They all inherit one end of a socket pair, and a
// descriptor that was sent there stays open until it is received.
class LifelineStore {
 public:
  LifelineStore();

  // In place of the previous one.
  void keep(int lifeline) const;

 private:
  Fd in_;
  Fd out_;
};

}  // namespace leasehold::client

#pragma once

#include <string>
#include <string_view>

namespace leasehold::client {

// One call of grpc.health.v1.Health/Check over plain HTTP/2. It does no I/O.
class GrpcHealthCall {
 public:
  GrpcHealthCall(std::string_view authority, std::string_view user_agent, std::string_view service);

  // What must be sent next.
  std::string take_output();
  // True once the server has said SERVING. Any other end throws an Error that says what it was.
  bool receive(std::string_view bytes);

 private:
  bool take_frame(std::string_view bytes);
  void judge_answer() const;

  std::string output_;
  std::string unread_;
  std::string answer_;
};

}  // namespace leasehold::client

#include "client/grpc_health.hpp"

#include <cstdint>
#include <utility>

#include "base/error.hpp"

namespace leasehold::client {
namespace {

// HTTP/2, as in RFC 9113.
enum class FrameType : std::uint8_t {
  data = 0,
  headers = 1,
  reset = 3,
  settings = 4,
  ping = 6,
  go_away = 7
};
constexpr std::string_view kPreface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
constexpr std::size_t kFrameHead = 9;
constexpr std::size_t kLargestFrame = 16384;
constexpr unsigned kEndStream = 1;
constexpr unsigned kAck = 1;
constexpr unsigned kEndHeaders = 4;
constexpr unsigned kPadded = 8;
constexpr unsigned kOurStream = 1;

// A gRPC message starts with a byte for "compressed" and four for its length.
constexpr std::size_t kMessageHead = 5;
constexpr char kServiceField = 0x0a;
constexpr char kStatusField = 0x08;
constexpr char kServing = 1;
constexpr char kNotServing = 2;

std::string big_endian(std::size_t number, unsigned size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
  return bytes;
}

std::size_t number_in(std::string_view bytes) {
  std::size_t number = 0;
  for (const unsigned char byte : bytes) number = (number << 8U) | byte;
  return number;
}

std::string varint(std::size_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
  return bytes + static_cast<char>(number);
}

std::string frame(FrameType type, unsigned flags, unsigned stream, std::string_view payload) {
  return fmt::format("{}{}{}{}{}", big_endian(payload.size(), 3), static_cast<char>(type),
                     static_cast<char>(flags), big_endian(stream, 4), payload);
}

// HPACK's literal form, which needs no table.
std::string literal_header(std::string_view name, std::string_view value) {
  constexpr std::size_t kLong = 0x7f;
  std::string bytes(1, '\0');
  for (const std::string_view text : {name, value}) {
    bytes +=
        text.size() < kLong ? varint(text.size()) : varint(kLong) + varint(text.size() - kLong);
    bytes += text;
  }
  return bytes;
}

std::string_view without_padding(std::string_view payload) {
  const std::size_t padding = number_in(payload.substr(0, 1));
  if (padding >= payload.size()) throw Error("the reply is not valid HTTP/2");
  return payload.substr(1, payload.size() - 1 - padding);
}

}  // namespace

GrpcHealthCall::GrpcHealthCall(std::string_view authority, std::string_view user_agent,
                               std::string_view service)
    : output_(kPreface) {
  const std::string headers =
      literal_header(":method", "POST") + literal_header(":scheme", "http") +
      literal_header(":path", "/grpc.health.v1.Health/Check") +
      literal_header(":authority", authority) + literal_header("content-type", "application/grpc") +
      literal_header("te", "trailers") + literal_header("user-agent", user_agent);
  const std::string question =
      fmt::format("{}{}{}", kServiceField, varint(service.size()), service);
  output_ += frame(FrameType::settings, 0, 0, "");
  output_ += frame(FrameType::headers, kEndHeaders, kOurStream, headers);
  output_ += frame(FrameType::data, kEndStream, kOurStream,
                   big_endian(question.size(), kMessageHead) + question);
}

std::string GrpcHealthCall::take_output() { return std::exchange(output_, {}); }

bool GrpcHealthCall::receive(std::string_view bytes) {
  unread_ += bytes;
  while (unread_.size() >= kFrameHead) {
    const std::size_t size = number_in(unread_.substr(0, 3));
    if (size > kLargestFrame) throw Error("the reply is not HTTP/2 without TLS");
    if (unread_.size() < kFrameHead + size) break;
    if (take_frame(std::string_view{unread_}.substr(0, kFrameHead + size))) {
      judge_answer();
      return true;
    }
    unread_.erase(0, kFrameHead + size);
  }
  return false;
}

// True if it ends the answer.
bool GrpcHealthCall::take_frame(std::string_view bytes) {
  const auto type = static_cast<FrameType>(bytes[3]);
  const std::size_t flags = number_in(bytes.substr(4, 1));
  const bool is_ours = number_in(bytes.substr(5, 4)) == kOurStream;
  const std::string_view payload = bytes.substr(kFrameHead);
  if ((type == FrameType::settings || type == FrameType::ping) && (flags & kAck) == 0) {
    output_ += frame(type, kAck, 0, type == FrameType::ping ? payload : "");
  }
  // A server that is shutting down may still answer the streams up to the one that it names.
  if (type == FrameType::reset ||
      (type == FrameType::go_away && number_in(payload.substr(0, 4)) < kOurStream)) {
    throw Error("the server broke off the call");
  }
  if (!is_ours || (type != FrameType::data && type != FrameType::headers)) return false;
  if (type == FrameType::data)
    answer_ += (flags & kPadded) == 0 ? payload : without_padding(payload);
  return (flags & kEndStream) != 0 || answer_.size() > kLargestFrame;
}

// The headers are not decoded. A call that fails has no message, which says enough.
void GrpcHealthCall::judge_answer() const {
  if (answer_.empty()) {
    throw Error("the call failed; the server may lack grpc.health.v1, or not know the service");
  }
  if (answer_.size() < kMessageHead ||
      number_in(answer_.substr(0, kMessageHead)) != answer_.size() - kMessageHead) {
    throw Error("the reply is not gRPC");
  }
  const std::string message = answer_.substr(kMessageHead);
  const char status = message.size() >= 2 && message[0] == kStatusField ? message[1] : '\0';
  if (status != kServing) {
    throw Error("the service is {}", status == kNotServing ? "NOT_SERVING" : "UNKNOWN");
  }
}

}  // namespace leasehold::client

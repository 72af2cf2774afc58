#include "peers/protocol.hpp"

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "http/coding.hpp"
#include "peers/proof.hpp"

namespace leasehold::peers {
namespace {

constexpr std::string_view kVouchPath = "/vouch";
constexpr std::size_t kNonceLength = 16;

// With no challenge, it asks for one. The nonce ties the answer to this call.
struct Message {
  std::string peer;
  std::string node;
  std::string nonce;
  std::string challenge;
};

std::string challenge_text(Instant challenge) {
  return std::to_string(challenge.time_since_epoch().count());
}

std::optional<Instant> parse_challenge(std::string_view text) {
  const auto number = parse_unsigned(text);
  if (!number || *number > INT64_MAX) return std::nullopt;
  return Instant{Duration{*number}};
}

http::ServerResponse give_challenge(const Message& message, const std::string& key,
                                    api::Election& election) {
  const api::View view = election.submit(election::PeerAsked{});
  if (view.refused) return http::problem(409, "not_leader", "this pod needs no vouches");
  const std::string challenge = challenge_text(view.now);
  return {.body = to_text(Json{{"challenge", challenge},
                               {"proof", proof_of(key, {"answer", message.nonce, challenge})}})};
}

http::ServerResponse take_vouch(const Message& message, api::Election& election) {
  const auto challenge = parse_challenge(message.challenge);
  if (!challenge ||
      election.submit(election::Vouched{message.peer, message.node, *challenge}).refused) {
    return http::problem(409, "vouch_refused", "this vouch is stale, repeated or not needed");
  }
  return {.body = to_text(Json::object())};
}

std::optional<Instant> read_challenge(const http::Response& response, const Message& message,
                                      const std::string& key) {
  if (response.status == 409) return std::nullopt;
  if (response.status != 200)
    throw Error("another program answers there, with HTTP {}", response.status);
  if (!message.challenge.empty()) return std::nullopt;
  const Json answer = parse_json(response.body);
  const std::string challenge = text_field(answer, {"challenge"});
  if (!is_proof_of(text_field(answer, {"proof"}), key, {"answer", message.nonce, challenge})) {
    throw Error("the answer is not the holder's");
  }
  return parse_challenge(challenge);
}

}  // namespace

void answer_peer(const http::ServerRequest& request, http::Exchange& exchange,
                 const election::Settings& settings, api::Election& election) {
  if (request.method != "POST" || request.path != kVouchPath) {
    exchange.respond(http::problem(404, "not_found", "this port is only for leasehold's peers"));
    return;
  }
  const auto parameter = [&](const char* name) {
    const auto found = request.query.find(name);
    return found == request.query.end() ? "" : found->second;
  };
  const Message message{parameter("peer"), parameter("node"), parameter("nonce"),
                        parameter("challenge")};
  const std::string& key = settings.ride_out.key;
  if (!is_proof_of(parameter("proof"), key,
                   {"call", message.peer, message.node, message.nonce, message.challenge})) {
    exchange.respond(http::problem(403, "bad_proof", "this is not signed with the Lease's key"));
    return;
  }
  if (message.peer.size() > limits::kPeerName || message.node.size() > limits::kPeerName) {
    exchange.respond(
        http::problem(400, "bad_parameter", "the peer's or the node's name is too long"));
    return;
  }
  const bool is_vouch = !message.challenge.empty();
  const http::ServerResponse response =
      is_vouch ? take_vouch(message, election) : give_challenge(message, key, election);
  // Only a vouch can't be replayed. A flood of connections must not push out the peer that sent it.
  if (is_vouch && response.status == 200) exchange.favour_connection();
  exchange.respond(response);
}

election::PeerReplied call_holder(const election::PeerCall& call,
                                  const election::Settings& settings,
                                  std::optional<http::Client>& client) {
  const Message message{settings.holder(), settings.node, random_name(kNonceLength),
                        call.challenge ? challenge_text(*call.challenge) : ""};
  const std::string proof =
      proof_of(call.key, {"call", message.peer, message.node, message.nonce, message.challenge});
  const std::string target = fmt::format(
      "{}?peer={}&node={}&nonce={}&challenge={}&proof={}", kVouchPath, http::escape(message.peer),
      http::escape(message.node), message.nonce, message.challenge, http::escape(proof));
  try {
    const http::Endpoint holder{
        .url = {.scheme = "http", .address = http::parse_address(call.address)}};
    if (!holder.url.address.socket_path.empty()) throw Error("it is not HOST:PORT");
    if (!client || client->endpoint() != holder) client.emplace(holder);
    const http::Response response =
        client->send({.method = "POST", .target = target}, call.deadline);
    return {.key = call.key, .challenge = read_challenge(response, message, call.key)};
  } catch (const Error& error) {
    client.reset();
    return {.key = call.key,
            .error = fmt::format(
                "cannot reach the holder at {}: {}; if it is running, let the pods reach each "
                "other's --peer-listen port",
                excerpt(call.address), error.what())};
  }
}

}  // namespace leasehold::peers

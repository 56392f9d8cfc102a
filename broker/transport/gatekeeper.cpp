#include "broker/transport/gatekeeper.hpp"

#include <array>
#include <bit>
#include <utility>

#include <wipecast/text.hpp>

#include "lib/net/socket.hpp"

namespace wipecast::detail {

namespace {

/// ZMQ_ZAP_ENFORCE_DOMAIN, which the header hides. Without it, a server whose handler is gone admits every key.
constexpr int enforce_domain = 93;

std::string key_text(std::string_view bytes) {
    std::array<char, 41> text{};
    if (bytes.size() == 32) zmq_z85_encode(text.data(), reinterpret_cast<const std::uint8_t*>(bytes.data()), 32);
    return text.data();
}

}  // namespace

Gatekeeper::Gatekeeper(const Context& context, std::string secret_key, const std::vector<AllowedKey>& allowed)
    : secret_key_(std::move(secret_key)), questions_(make_socket(context, zmq::socket_type::rep)) {
    if (zmq_bind(questions_.handle(), "inproc://zeromq.zap.01") != 0) {
        throw Unavailable("only one broker with keys can use a Context; give this one its own");
    }
    replace(allowed);
}

void Gatekeeper::guard(zmq::socket_t& socket) const {
    const int on = 1;
    if (zmq_setsockopt(socket.handle(), enforce_domain, &on, sizeof on) != 0 || zmq_has("curve") == 0) {
        throw Unavailable("this libzmq cannot enforce keys", Code::unsupported);
    }
    socket.set(zmq::sockopt::zap_domain, "wipecast");
    socket.set(zmq::sockopt::curve_server, true);
    socket.set(zmq::sockopt::curve_secretkey, secret_key_);
}

std::vector<std::string> Gatekeeper::replace(const std::vector<AllowedKey>& allowed) {
    const auto before = std::exchange(rights_, {});
    for (const AllowedKey& key : allowed) {
        Rights rights{.name = key.name,
                      .may_announce = key.role != Role::listen,
                      .may_query = key.role == Role::admin,
                      .entities = key.entities};
        std::ranges::sort(rights.entities);
        rights_[key.public_key] = std::make_shared<const Rights>(std::move(rights));
    }
    std::vector<std::string> revoked;
    for (const auto& [key, rights] : before) {
        if (!rights_.contains(key)) revoked.push_back(key);
    }
    return revoked;
}

std::shared_ptr<const Rights> Gatekeeper::rights_of(std::string_view key) const {
    if (const auto found = rights_.find(key); found != rights_.end()) return found->second;
    return std::make_shared<const Rights>(Rights{.may_listen = false, .may_announce = false, .may_query = false});
}

bool Gatekeeper::answer(std::vector<Diagnostic>& diagnostics) {
    // Version, request id, domain, address, routing id, mechanism, key.
    std::vector<std::string> question;
    for (zmq::message_t part; (question.empty() || part.more()) && try_receive(questions_, part);) {
        question.push_back(part.to_string());
    }
    if (question.empty()) return false;
    question.resize(7);
    const std::string key = question[5] == "CURVE" ? key_text(question[6]) : "";
    const bool allowed = rights_.contains(key);
    refusals_ += allowed ? 0 : 1;
    if (!allowed && (refusals_ <= 16 || std::has_single_bit(refusals_))) {
        diagnostics.push_back({Diagnostic::Level::warning,
                               "refused public key " + key + " from " + printable(question[3]) +
                                   ": it is not on the allow-list (" + std::to_string(refusals_) + " refused so far)",
                               Code::rejected});
    }
    for (const std::string& part : std::array<std::string, 5>{"1.0", question[1], allowed ? "200" : "400", "", key}) {
        try_send(questions_, part, true);
    }
    try_send(questions_, "");
    return true;
}

}  // namespace wipecast::detail

#pragma once

#include <bitset>
#include <deque>
#include <memory>
#include <set>
#include <string>

#include "node/core/effects.hpp"
#include "tests/simulation/mix.hpp"

namespace wipecast::sim {

/// One direction of one channel.
enum Way : std::uint8_t { control_up, control_down, events_up, events_down };
using Ways = std::bitset<4>;
inline constexpr Ways all_ways{0b1111};

class Link;

/// Each broker's two sockets, and every link to them.
class Network {
public:
    struct Server {
        std::function<bool()> responds{};
        std::function<void(const std::string& route, const std::string& frame)> receive{};
        std::uint64_t binding = 1;
    };

    Network(World& world, const Mix& mix);
    ~Network();
    Network(const Network&) = delete;
    Network& operator=(const Network&) = delete;
    Network(Network&&) = delete;
    Network& operator=(Network&&) = delete;

    /// Returns its address: its place in the list of brokers.
    std::size_t serve(Server server);
    /// `on_input` is called when a frame has come, or the control connection has come or gone.
    Link& add_link(bool sheltered, Step on_input);

    void reply(const std::string& route, const std::string& frame);
    /// False if the connection has closed.
    [[nodiscard]] bool reaches(const std::string& route) const;
    void publish(std::size_t address, const std::string& frame);
    /// The broker's sockets are gone. If its host vanished with it, nobody is told.
    void unbind(std::size_t address, bool silently);

    /// No frame is lost, doubled or held up from now on. Returns when the last trouble is over.
    Time heal();

private:
    friend class Link;

    World* world_;
    const Mix* mix_;
    std::vector<Server> servers_;
    std::vector<std::unique_ptr<Link>> links_;
    std::vector<Link*> routes_;  ///< By connection, from 1.
    bool healed_ = false;
    Time troubled_until_{};
};

/// A node's DEALER and SUB, and the wire from them to a broker. Like ZeroMQ, it reconnects by itself.
class Link {
public:
    Link(Network& network, bool sheltered, Step on_input);

    /// Each time, the next broker of the list.
    void dial();
    void dial_events();
    void change(const TopicChange& change);
    void send(const std::string& frame);
    void close();
    [[nodiscard]] bool up() const { return control_.connection != 0; }
    [[nodiscard]] std::deque<std::string>& control_frames() { return control_.frames; }
    [[nodiscard]] std::deque<std::string>& events_frames() { return events_.frames; }

    /// Swallows what is sent these ways, and both ends believe that they are connected.
    void cut(Ways ways, Duration length);
    /// Adds `delay` to what is sent these ways.
    void lag(Ways ways, Duration delay, Duration length);
    /// Breaks both connections, as a reset packet would, and refuses new ones for a while.
    void disconnect(Duration length);
    /// From now on the events socket never connects, as when only one port is mapped.
    void close_events_port() { one_port_ = true; }
    [[nodiscard]] bool has_one_port() const { return one_port_; }
    /// A cut of all ways, but to one broker only.
    void hide(std::size_t address, Duration length);

private:
    friend class Network;

    struct Socket {
        Way up = control_up;
        Way down = control_down;
        bool open = false;
        std::uint64_t dial = 0;
        std::uint64_t connection = 0;  ///< 0 while there is none.
        std::uint64_t binding = 0;     ///< Of the broker's sockets that the connection leads to.
        std::deque<std::string> frames{};
    };
    struct Wire {
        Time cut_until{};
        Time lags_until{};
        Duration lag{};
        Time last_arrival{};
    };

    void reopen(Socket& socket, bool open);
    void connect(Socket& socket, Duration delay);
    void break_connection(Socket& socket);
    void send_topics(Duration delay);
    void send_down(Socket& socket, const std::string& frame);
    void transmit(Way way, Step arrive);
    [[nodiscard]] bool reaches_broker(const Socket& socket) const;
    [[nodiscard]] Network::Server& server() const { return network_->servers_[address_]; }
    [[nodiscard]] bool is_cut(Way way) const {
        return world_->now() < std::max(wires_[way].cut_until, hidden_until_[address_]);
    }
    [[nodiscard]] bool is_rough() const { return !sheltered_ && !network_->healed_; }
    [[nodiscard]] bool accepts_old_frame();
    [[nodiscard]] Duration latency();
    Time trouble_for(Duration length);

    Network* network_;
    World* world_;
    const Mix* mix_;
    bool sheltered_;
    bool one_port_ = false;
    Step on_input_;
    std::size_t address_;             ///< Of the broker that it dialled last.
    std::vector<Time> hidden_until_;  ///< By address.
    Socket control_;
    Socket events_{.up = events_up, .down = events_down};
    std::array<Wire, 4> wires_{};
    Time refused_until_{};
    std::set<std::string> topics_;
    std::set<std::string> served_topics_;  ///< Those that have reached the broker.
    bool topics_on_their_way_ = false;
};

}  // namespace wipecast::sim

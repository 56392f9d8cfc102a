#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include <wipecast/options.hpp>

namespace wipecast::cli {

enum class ExitCode : std::uint8_t { done = 0, failed = 1, bad_input = 2, check_failed = 3 };

struct Flag {
    std::string name{};        ///< Such as "--wait".
    std::string value_name{};  ///< Such as "FILE"; empty if the flag takes no value.
    std::string help{};
    std::function<void(const std::string& value)> take{};  ///< Throws InvalidInput for a bad value.
    std::string variable{};  ///< The environment variable that stands in for an absent flag.
    bool repeats = false;    ///< It may be given several times.
};

// Each of these stores into `target`, which must outlive the flag.
[[nodiscard]] Flag switch_flag(std::string name, std::string help, bool& target);
[[nodiscard]] Flag text_flag(std::string name, std::string value_name, std::string help, std::string& target);
/// Takes a whole number from 1.
[[nodiscard]] Flag count_flag(std::string name, std::string help, std::uint64_t& target);
[[nodiscard]] Flag timeout_flag(std::chrono::milliseconds& target);
[[nodiscard]] Flag json_flag(bool& target);

inline constexpr std::chrono::milliseconds default_timeout = std::chrono::seconds(10);
inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

struct Usage {
    std::string name{};
    std::string operands{};  ///< As shown in the help, such as "[ENTITY...]".
    std::size_t max_operands = 0;
    std::string summary{};
    std::vector<Flag> flags{};
    std::string examples{};
};

/// One command of the program. To add one, write its file and list it in main.cpp.
class Command {
public:
    Command() = default;
    virtual ~Command() = default;
    Command(const Command&) = delete;
    Command& operator=(const Command&) = delete;
    Command(Command&&) = delete;
    Command& operator=(Command&&) = delete;

    /// The flags that it returns store into this object.
    [[nodiscard]] virtual Usage usage() = 0;
    /// `options` holds what the global flags said. Errors: InvalidInput is exit code 2, any other exception 1.
    [[nodiscard]] virtual ExitCode run(const std::vector<std::string>& operands, Options options) = 0;
};

[[nodiscard]] std::unique_ptr<Command> make_announce_command();
[[nodiscard]] std::unique_ptr<Command> make_listen_command();
[[nodiscard]] std::unique_ptr<Command> make_forward_command();
[[nodiscard]] std::unique_ptr<Command> make_purge_command();
[[nodiscard]] std::unique_ptr<Command> make_forget_command();
[[nodiscard]] std::unique_ptr<Command> make_follow_command();
[[nodiscard]] std::unique_ptr<Command> make_relay_command();
[[nodiscard]] std::unique_ptr<Command> make_reset_command();
[[nodiscard]] std::unique_ptr<Command> make_sync_command();
[[nodiscard]] std::unique_ptr<Command> make_status_command();
[[nodiscard]] std::unique_ptr<Command> make_failures_command();
[[nodiscard]] std::unique_ptr<Command> make_log_command();
[[nodiscard]] std::unique_ptr<Command> make_keygen_command();

}  // namespace wipecast::cli

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "lib/postgres/url.hpp"
#include "lib/wire/guard_checks.hpp"
#include "tools/cli/commands/command.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/interruptions.hpp"

#ifdef WIPECAST_POSTGRES
#include "tools/sources/outbox/relay.hpp"
#endif

namespace wipecast::cli {
namespace {

class RelayCommand : public Command {
public:
    Usage usage() override {
        Flag timeout = timeout_flag(timeout_);
        timeout.help =
            "Give up a connection to the database that is silent this long (default " + format_duration(timeout_) + ")";
        const Flag poll{"--poll", "DURATION", "Look for new events this often (default " + format_duration(poll_) + ")",
                        [this](const std::string& value) {
                            poll_ = parse_duration(value);
                            if (poll_.count() <= 0 || poll_ > std::chrono::minutes(1)) {
                                throw InvalidInput("it must be from 1ms to 1m");
                            }
                        }};
        const Flag source{"--source", "NAME", "Vouch to the broker, under this name, for how far it has got",
                          [this](const std::string& value) {
                              detail::check_source_name(value);
                              source_ = value;
                          }};
        const Flag entity{.name = "--entity",
                          .value_name = "ENTITY",
                          .help = "Also vouch for this entity, which writers announce in SQL; may be repeated",
                          .take =
                              [this](const std::string& value) {
                                  detail::check_guardable(value);
                                  entities_.push_back(value);
                              },
                          .repeats = true};
        return {
            .name = "relay",
            .operands = "URL",
            .max_operands = any_number,  // The usual error would repeat the extra word, which may be a password.
            .summary = "Announce what a PostgreSQL database's transactions commit",
            .flags = {switch_flag(
                          "--install",
                          "First make the outbox and its functions, or upgrade them; with --source, also mend watches",
                          install_),
                      source, entity, poll, timeout},
            .examples = R"(  wipecast relay postgresql://app@db-1/shop --install
  wipecast relay postgresql://app@db-1/shop --install --source shop --entity order

Then, in the database, announce each change of a table by its key column, or one event in any transaction:
  SELECT wipecast.watch('prices', 'price', 'item');
  SELECT wipecast.announce('price', 'update', 'tea');

Delivery is at least once. With --source and a [[guard]] in the broker, the promise of freshness starts at the commit.
Without them, it starts when the broker accepts an event.)"};
    }

    ExitCode run(const std::vector<std::string>& operands, [[maybe_unused]] Options options) override {
        if (operands.size() == 1 && !detail::postgres::is_url(operands.front()) &&
            operands.front().find(':') != std::string::npos) {
            throw InvalidInput(
                "relay works with PostgreSQL only; give it a URL such as postgresql://USER@HOST:PORT/DATABASE",
                Code::unsupported);
        }
        if (operands.size() != 1 || !detail::postgres::is_url(operands.front())) {
            throw InvalidInput("relay needs one URL, such as postgresql://USER@HOST:PORT/DATABASE");
        }
        if (timeout_ > std::chrono::hours(1)) throw InvalidInput("--timeout: it must be at most 1h", Code::over_limit);
        if (source_.empty() && !entities_.empty()) throw InvalidInput("--entity needs --source");
#ifdef WIPECAST_POSTGRES
        const sources::RelaySettings settings{.url = operands.front(),
                                              .install = install_,
                                              .timeout = timeout_,
                                              .poll = poll_,
                                              .source = source_,
                                              .entities = entities_};
        sources::Relay(settings, options, catch_interruptions(), report).run();
        return ExitCode::done;
#else
        throw Unavailable(
            "relay needs libpq, and this wipecast was built without it; install libpq-dev, and build "
            "with -DWIPECAST_POSTGRES=ON",
            Code::unsupported);
#endif
    }

private:
    bool install_ = false;
    std::string source_;
    std::vector<std::string> entities_;
    std::chrono::milliseconds timeout_ = std::chrono::seconds(5);
    std::chrono::milliseconds poll_{10};
};

}  // namespace

std::unique_ptr<Command> make_relay_command() { return std::make_unique<RelayCommand>(); }

}  // namespace wipecast::cli

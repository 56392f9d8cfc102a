#include <utility>

#include <wipecast/wipecast.hpp>

#include "tools/cli/commands/command.hpp"
#include "tools/cli/commands/listening_flags.hpp"
#include "tools/cli/listen/http_target.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/purge/purger.hpp"

namespace wipecast::cli {
namespace {

class PurgeCommand : public Command {
public:
    Usage usage() override {
        const Flag header{.name = "--header",
                          .value_name = "HEADER",
                          .help = "Add a header, such as 'xkey: {key}'; give it once for each",
                          .take = [this](const std::string& value) { headers_.push_back(value); },
                          .repeats = true};
        const Flag again{.name = "--again",
                         .value_name = "DURATION",
                         .help = "Purge once more after this, the longest that an origin takes (default " +
                                 format_duration(schedule_.again) + ")",
                         .take = [this](const std::string& value) { take_again(value); }};
        return {
            .name = "purge",
            .operands = "ENTITY...",
            .max_operands = any_number,
            .summary = "Purge each changed key from Varnish, nginx or another caching proxy",
            .flags = {text_flag("--name", "NAME", "The name by which the broker remembers this proxy", settings_.name),
                      text_flag("--request", "REQUEST", "The method and URL that drop one key", request_),
                      text_flag("--reset-request", "REQUEST", "The method and URL that drop a whole entity",
                                reset_request_),
                      header, again, collapse_flag(settings_), credentials_flag(credentials_file_), ca_file_flag(http_),
                      request_timeout_flag(http_), json_flag(settings_.json)},
            .examples = R"(  wipecast purge product --name edge-1 \
      --request 'PURGE http://127.0.0.1:6081/p/{key}' --reset-request 'BAN http://127.0.0.1:6081/p/'

{entity}, {action} and {key} are percent-encoded in a URL; {path} is the key with its slashes kept. A key that cannot be
sent safely resets its entity. Anything but 2xx is tried again, and then becomes a reset. The node is durable: while it
is stopped, receipts and status name it as absent, until `wipecast forget`.)"};
    }

    ExitCode run(const std::vector<std::string>& operands, Options options) override {
        if (operands.empty()) throw InvalidInput("purge needs an ENTITY whose keys the proxy caches");
        if (settings_.name.empty()) throw InvalidInput("purge needs --name, by which the broker remembers the proxy");
        if (request_.empty()) throw InvalidInput("purge needs --request, such as 'PURGE http://edge/p/{key}'");
        if (reset_request_.empty()) {
            throw InvalidInput("purge needs --reset-request, such as 'BAN http://edge/', for when events were missed");
        }
        check_listening(settings_, operands);
        PurgeRoutes routes(operands, request_, reset_request_, headers_);
        const std::string origin = routes.for_keys().origin();
        const std::string reset_origin = routes.for_resets().origin();
        check_http_origin(origin, "--request");
        check_http_origin(reset_origin, "--reset-request");
        if (!http_.ca_file.empty() && !origin.starts_with("https:") && !reset_origin.starts_with("https:")) {
            throw InvalidInput("--ca-file needs an https URL");
        }
        if (!routes.for_keys().names_the_key()) {
            report_warning("neither --request nor a --header holds {key} or {path}, so every key sends the same");
        }
        warn_if_it_fetches(routes.for_keys(), "--request");
        warn_if_it_fetches(routes.for_resets(), "--reset-request");
        http_.credentials = read_credentials(credentials_file_);
        schedule_.collapse_after = settings_.collapse_after;
        Purger purger(std::move(routes), schedule_, http_);
        Listening(settings_, options, &purger).run(operands, "purging " + origin + " of");
        return ExitCode::done;
    }

private:
    /// Some proxies do purge by GET, so it is no error.
    static void warn_if_it_fetches(const RequestTemplate& request, const std::string& flag) {
        if (request.method() != "GET" && request.method() != "HEAD") return;
        report_warning(flag + " uses " + request.method() +
                       ", to which a proxy also answers 2xx when it only serves its copy; check that it purges");
    }

    void take_again(const std::string& value) {
        schedule_.again = parse_duration(value);
        if (schedule_.again.count() <= 0 || schedule_.again > std::chrono::hours(1)) {
            throw InvalidInput("it must be from 1ms to 1h");
        }
    }

    PurgeSchedule::Settings schedule_;
    ListenSettings settings_{.durable = true, .collapse_after = schedule_.collapse_after};
    HttpSettings http_{
        .timeout = default_timeout,
        .hint_for_404 =
            "; check the URL, and if it is right, have the proxy answer 2xx also for a page that it does not hold"};
    std::string request_;
    std::string reset_request_;
    std::vector<std::string> headers_;
    std::string credentials_file_;
};

}  // namespace

std::unique_ptr<Command> make_purge_command() { return std::make_unique<PurgeCommand>(); }

}  // namespace wipecast::cli

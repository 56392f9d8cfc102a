#include "tests/support/postgres_process.hpp"

#include <csignal>
#include <stdexcept>

#include <doctest/doctest.h>

namespace wipecast::test {

PostgresProcess::PostgresProcess()
    : process_({{WIPECAST_POSTGRES_SCRIPT, "run", folder_.path(), std::to_string(port_.number())}}) {
    process_.wait_for_err("ready to accept connections");
}

PostgresProcess::~PostgresProcess() {
    try {
        process_.signal(SIGQUIT);
        process_.wait();
    } catch (const std::exception& error) {
        FAIL_CHECK(doctest::String(error.what()));
    }
}

std::string PostgresProcess::url_through(const std::string& endpoint) {
    return "postgresql://postgres@127.0.0.1" + endpoint.substr(endpoint.rfind(':')) + "/postgres";
}

std::string PostgresProcess::sql(const std::string& statements) const {
    static const std::string psql = lines(run({{WIPECAST_POSTGRES_SCRIPT, "bin"}}).out).at(0) + "/psql";
    const Outcome outcome = run({.args = {psql, "-XqAt", "-v", "ON_ERROR_STOP=1", url()}, .input = statements});
    if (outcome.exit_code != 0) throw std::runtime_error(outcome.err);
    return outcome.out;
}

}  // namespace wipecast::test

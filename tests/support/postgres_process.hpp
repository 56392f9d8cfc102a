#pragma once

#include <string>

#include "tests/support/port.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {

/// A throw-away PostgreSQL, serving from construction until destruction.
class PostgresProcess {
public:
    PostgresProcess();
    ~PostgresProcess();
    PostgresProcess(const PostgresProcess&) = delete;
    PostgresProcess& operator=(const PostgresProcess&) = delete;
    PostgresProcess(PostgresProcess&&) = delete;
    PostgresProcess& operator=(PostgresProcess&&) = delete;

    /// Such as "tcp://127.0.0.1:40123", for a Proxy.
    [[nodiscard]] std::string endpoint() const { return port_.endpoint(); }
    [[nodiscard]] std::string url() const { return url_through(endpoint()); }
    [[nodiscard]] static std::string url_through(const std::string& endpoint);

    /// Runs it in psql, and returns the bare rows. Throws std::runtime_error if it fails.
    std::string sql(const std::string& statements) const;  // NOLINT(modernize-use-nodiscard): many have no rows.

private:
    TempDirectory folder_;
    ReservedPort port_;
    Process process_;
};

}  // namespace wipecast::test

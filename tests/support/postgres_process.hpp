#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/support/port.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {

/// A throw-away PostgreSQL, serving from construction until destruction.
class PostgresProcess {
public:
    /// `options` are the server's, such as "--wal_level=logical".
    explicit PostgresProcess(std::vector<std::string> options = {});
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

    /// Stops every process of the server.
    void freeze();
    /// Does nothing unless it is frozen.
    void thaw();
    /// Ends every process of the server at once, as a crash would.
    void kill();
    /// After `kill`. Returns once it has recovered and is serving, on the same port.
    void start();

private:
    void signal_all(int number);

    std::vector<std::string> options_;
    TempDirectory folder_;
    ReservedPort port_;
    std::optional<Process> process_;
    bool frozen_ = false;
};

}  // namespace wipecast::test

// Prints what became of an announcement in a cluster inside the process.
#include <cstdio>
#include <string>

#include <wipecast/testing.hpp>

int main() {
    wipecast::testing::Cluster cluster;
    const wipecast::Receipt receipt = cluster.join().announce_reset("cube").wait(std::chrono::seconds(30));
    std::puts(std::string(to_string(receipt.state)).c_str());
}

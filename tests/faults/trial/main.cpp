// Usage: process_trial GROUP                                lists the trials of exits, forks or shortages
//        process_trial GROUP TRIAL PLACE DRAIN_TIMEOUT      runs one

#include <cstdio>
#include <string_view>

#include <wipecast/text.hpp>

#include "tests/faults/trial/trial.hpp"

int main(int argc, char** argv) {
    namespace trial = wipecast::trial;
    if (argc != 2 && argc != 5) return 2;
    const std::string_view group = argv[1];
    trial::Trials trials = trial::shortages();
    if (group == "exits") trials = trial::exits();
    if (group == "forks") trials = trial::forks();
    if (argc == 2) {
        for (const auto& [name, run] : trials) std::puts(name.c_str());
        return 0;
    }
    trial::name = argv[2];
    trial::place = argv[3];
    trial::drain_timeout = wipecast::parse_duration(argv[4]);
    trials.at(trial::name)();
}

#include <algorithm>
#include <deque>

#include "tools/benchmark/cached_nodes.hpp"
#include "tools/benchmark/writers/writers.hpp"

namespace wipecast::bench {
namespace {

class WipecastWriters : public Writers {
public:
    explicit WipecastWriters(const Setup& setup)
        : options_{.broker = setup.address, .name = "node", .context = Context()},
          count_(setup.nodes.size()),
          nodes_(options_, count_, Keys()) {
        for (std::size_t writer = 0; writer < setup.writers; ++writer) writers_.emplace_back(options_);
    }

    void write(std::size_t writer, std::string_view key) override {
        expect_settled(writers_[writer].announce("cube", Action::update, key), count_);
    }

    void check(std::span<const Tally> /*nodes*/, std::span<const Tally> sent) override {
        nodes_.check(sent.size() * std::ranges::min_element(sent, {}, &Tally::count)->count());
    }

private:
    Options options_;
    std::size_t count_;
    CachedNodes nodes_;
    std::deque<Broadcaster> writers_;
};

}  // namespace

std::unique_ptr<Writers> make_wipecast_writers(const Setup& setup) { return std::make_unique<WipecastWriters>(setup); }

}  // namespace wipecast::bench

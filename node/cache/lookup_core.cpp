#include "node/cache/lookup_core.hpp"

#include <algorithm>
#include <utility>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {

namespace {

/// Each key of a batch depends on all that its loader read, so the links grow as the product.
constexpr std::size_t max_links_of_a_batch = std::size_t{1} << 22;

}  // namespace

LookupCore::LookupCore(CacheCore& cache, Manner manner, std::shared_ptr<Loading> parent, std::uint64_t draw)
    : cache_(&cache),
      manner_(manner),
      parent_(std::move(parent)),
      draw_(draw),
      caller_{.blocking = manner != Manner::async} {}

void LookupCore::start(std::string_view key, Instant now) {
    only_ = {.key = key, .hash = cache_->hash(key), .caller = &caller_};
    reads_ = {&only_, 1};
    check(only_);
    look(only_, now);
}

void LookupCore::start(std::span<const std::string> keys, Instant now) {
    caller_.is_batch = true;
    many_.reserve(keys.size());
    in_order_.reserve(keys.size());
    by_key_.reserve(keys.size());
    for (const std::string& key : keys) {
        Read*& read = by_key_[key];
        if (read == nullptr) {
            many_.push_back({.key = key, .hash = cache_->hash(key), .caller = &caller_});
            read = &many_.back();
            check(*read);
        }
        in_order_.push_back(read);
    }
    reads_ = many_;
    for (Read& read : reads_) look(read, now);
}

void LookupCore::check(const Read& read) const {
    if (read.key.size() > limits::max_key_bytes || !is_plain_ascii(read.key)) check_key(read.key);
    for (const Loading* outer = parent_.get(); outer != nullptr; outer = outer->parent.get()) {
        if (outer->cache == cache_ && outer->kind != Loading::Kind::batch && outer->key == read.key &&
            !outer->sealed()) {
            throw UsageError("the loader of " + quote(read.key) + " in the cache of " +
                             quote(cache_->entities().front()) + " asked for its own key");
        }
    }
}

void LookupCore::look(Read& read, Instant now) {
    if (inherited()) return;
    read.value = cache_->look(read, parent_.get(), now, true);
    if (read.value && read.fresh && cache_->verifier().picks(draw_)) {
        read.to_verify = std::move(read.value);
        read.verified_generation = read.handle.generation;
    }
    // Far enough that the keys of a batch do not repeat the draws of the lookups after it.
    draw_ += std::uint64_t{1} << 40;
    read.done = read.value != nullptr;
}

Step LookupCore::step(Instant now) {
    if (step_ != Step::wait) return step_;
    if (std::exchange(is_waiting_, false) && !inherited()) caller_.signal.lower();
    step_ = next_step(now);
    is_waiting_ = step_ == Step::wait;
    return step_;
}

Step LookupCore::next_step(Instant now) {
    for (Read& read : reads_) advance(read, now);
    if (runner_) {
        if (!get_place(now)) return Step::wait;
        batch_keys_.clear();
        for (const Read& read : many_) {
            if (read.own) batch_keys_.emplace_back(read.key);
        }
        return Step::load;
    }
    return std::ranges::all_of(reads_, &Read::done) ? Step::done : Step::wait;
}

void LookupCore::advance(Read& read, Instant now) {
    if (read.done || read.own) return;
    if (inherited()) {
        read.own = make_loading(read);
        return;
    }
    if (read.awaited && !cache_->end_wait(read, parent_.get(), false)) return;
    if (const std::shared_ptr<Loading> answer = std::move(read.answer)) {
        take(read, *answer);
        return;
    }
    const auto make = [&] { return make_loading(read); };
    try {
        cache_->plan(read, parent_.get(), manner_ != Manner::impatient, std::cref(make), now);
    } catch (...) {
        // A runner without loads would have the loader called for nothing.
        if (std::ranges::none_of(reads_, [](const Read& each) { return each.own != nullptr; })) runner_ = nullptr;
        throw;
    }
}

std::shared_ptr<Loading> LookupCore::make_loading(const Read& read) {
    const auto make = [&](Loading::Kind kind, std::string_view key, const std::shared_ptr<Loading>& parent) {
        return std::make_shared<Loading>(*cache_, kind, key, read.hash, caller_.blocking, parent);
    };
    if (!caller_.is_batch) return runner_ = make(Loading::Kind::single, read.key, parent_);
    if (!runner_) runner_ = make(Loading::Kind::batch, {}, parent_);
    std::shared_ptr<Loading> part = make(Loading::Kind::part_of_batch, read.key, runner_);
    part->omitted = true;
    return part;
}

bool LookupCore::get_place(Instant now) {
    if (!cache_->places().is_limited() || inherited()) return true;
    if (!asked_for_place_) {
        if (parent_ && manner_ != Manner::impatient && !noted_in_waits_) {
            noted_in_waits_ = cache_->waits().add(*parent_, *runner_);
        }
        const bool may_wait = manner_ != Manner::impatient && (!parent_ || noted_in_waits_);
        cache_->places().ask(*runner_, may_wait ? &caller_.signal : nullptr);
        asked_for_place_ = true;
    }
    if (runner_->needs_place) return false;
    for (const Read& read : reads_) {
        if (read.own) cache_->begin(*read.own, now);
    }
    return true;
}

Loading& LookupCore::part_of_batch(std::string_view key) const {
    const auto found = by_key_.find(key);
    if (found == by_key_.end() || !found->second->own) {
        throw UsageError(quote(key) + " is not among the keys of this batch of " + quote(cache_->entities().front()) +
                         "; spell each as Batch::keys does");
    }
    return *found->second->own;
}

void LookupCore::complete(const std::exception_ptr& error, Instant now, Aftermath& aftermath) noexcept {
    if (caller_.is_batch && !inherited()) pass_terms_to_parts();
    for (Read& read : reads_) {
        if (!read.own) continue;
        Loading& loading = *read.own;
        loading.error = error;
        if (error) loading.omitted = false;
        if (!inherited()) cache_->finish(loading, now, aftermath);
        take(read, loading);
        // What could not be stored, such as a transaction's own write, says nothing about the entry.
        if (error || !loading.terms().may_store || loading.terms().overlapped) read.to_verify = nullptr;
    }
    end_runner(aftermath);
    compare_verified(now);
    step_ = std::ranges::all_of(reads_, &Read::done) ? Step::done : Step::wait;
}

void LookupCore::compare_verified(Instant now) noexcept {
    for (Read& read : reads_) {
        if (!read.done || !read.to_verify) continue;
        if (!inherited()) cache_->compare(read, now);
        read.to_verify = nullptr;
    }
}

void LookupCore::pass_terms_to_parts() noexcept {
    Terms& terms = runner_->seal();
    if (terms.named.size() * batch_keys_.size() > max_links_of_a_batch) {
        terms = {.overlapped = true};
        cache_->warn_once("\n", [] {
            return "a batch was not cached, as each of its keys would depend on all of the many entries that its "
                   "loader read; make smaller batches, or give each read its key's Load as the parent";
        });
    }
    for (const Read& read : reads_) {
        if (!read.own) continue;
        read.own->adopt({}, terms);
        if (read.own->bytes() == 0 && runner_->bytes() != 0) read.own->set_bytes(runner_->bytes());
    }
}

void LookupCore::take(Read& read, const Loading& loading) noexcept {
    read.done = true;
    read.value = loading.value;
    read.handle = loading.handle;
    if (!error_) error_ = loading.error;
    if (parent_ && !inherited()) parent_->inherit(*cache_, cache_->pair_of_own(read.hash), loading.terms());
}

void LookupCore::end_runner(Aftermath& aftermath) noexcept {
    if (runner_ && !inherited()) {
        if (!runner_->sealed()) runner_->seal();
        if (std::exchange(noted_in_waits_, false)) cache_->waits().remove(*parent_, *runner_);
        if (std::exchange(asked_for_place_, false)) cache_->places().release(*runner_, aftermath);
    }
    for (Read& read : reads_) read.own = nullptr;
    runner_ = nullptr;
}

const Read& LookupCore::outcome() const {
    if (error_) std::rethrow_exception(error_);
    return only_;
}

std::vector<CachedValue> LookupCore::values() const {
    if (error_) std::rethrow_exception(error_);
    std::vector<CachedValue> values;
    values.reserve(in_order_.size());
    for (const Read* read : in_order_) values.push_back(read->value);
    return values;
}

void LookupCore::abandon(Aftermath& aftermath) noexcept {
    if (inherited()) return;
    for (Read& read : reads_) {
        if (read.awaited) cache_->end_wait(read, parent_.get(), true);
        if (read.own) cache_->abandon(*read.own, aftermath);
    }
    end_runner(aftermath);
}

}  // namespace wipecast::detail

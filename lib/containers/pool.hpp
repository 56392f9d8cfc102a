#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>
#include <vector>

namespace wipecast::detail {

/// The number of a record. It takes half the room of a pointer, and a record has no allocation of its own.
using Slot = std::uint32_t;
inline constexpr Slot no_slot = ~Slot{0};

/// An array that grows a page at a time, so that nothing moves and little is spare.
template <typename Record>
class PagedArray {
public:
    Record& operator[](Slot slot) { return (*pages_[slot / page_size])[slot % page_size]; }
    const Record& operator[](Slot slot) const { return (*pages_[slot / page_size])[slot % page_size]; }
    [[nodiscard]] std::size_t size() const { return pages_.size() * page_size; }
    void grow_to(std::size_t count) {
        if (count >= no_slot) throw std::bad_alloc();
        while (size() < count) pages_.push_back(std::make_unique<Page>());
    }

private:
    static constexpr Slot page_size = 32;
    using Page = std::array<Record, page_size>;

    std::vector<std::unique_ptr<Page>> pages_;
};

/// Hands out slots. A free record's `chain` leads to the next. Only `reserve` allocates, so a change that has reserved
/// all it needs cannot fail halfway.
template <typename Record>
class Pool {
public:
    Record& operator[](Slot slot) { return records_[slot]; }
    const Record& operator[](Slot slot) const { return records_[slot]; }
    [[nodiscard]] std::size_t capacity() const { return records_.size(); }
    [[nodiscard]] std::size_t taken() const { return taken_; }

    void reserve(std::size_t more) { records_.grow_to(taken_ + more); }
    Slot take() noexcept {
        if (free_ == no_slot) return taken_++;
        ++taken_;
        return std::exchange(free_, records_[free_].chain);
    }
    void give_back(Slot slot) noexcept {
        --taken_;
        records_[slot].chain = std::exchange(free_, slot);
    }

private:
    PagedArray<Record> records_;
    Slot taken_ = 0;
    Slot free_ = no_slot;
};

/// A Pool whose records can be found by their `hash`. The `chain` of a listed record leads to the next of its bucket.
template <typename Record>
class HashedPool : public Pool<Record> {
public:
    [[nodiscard]] std::size_t listed() const { return listed_; }

    /// Where `find` begins, or no_slot.
    [[nodiscard]] Slot first_for(decltype(Record::hash) hash) const {
        return buckets_.empty() ? no_slot : buckets_[hash & (buckets_.size() - 1)];
    }
    [[gnu::always_inline]] void prefetch_bucket(decltype(Record::hash) hash) const {
        if (!buckets_.empty()) __builtin_prefetch(&buckets_[hash & (buckets_.size() - 1)]);
    }
    /// The first listed record of this hash that `matches`.
    template <typename Matches>
    [[nodiscard]] Slot find(decltype(Record::hash) hash, const Matches& matches) const {
        Slot slot = first_for(hash);
        while (slot != no_slot) {
            const Record& record = (*this)[slot];
            if (record.hash == hash && matches(record)) break;
            slot = record.chain;
        }
        return slot;
    }
    [[nodiscard]] Slot find(decltype(Record::hash) hash) const {
        return find(hash, [](const Record&) { return true; });
    }

    void reserve(std::size_t more) {
        Pool<Record>::reserve(more);
        if (listed_ + more <= buckets_.size()) return;
        std::size_t count = 8;
        while (count < listed_ + more) count *= 2;
        for (Slot slot : std::exchange(buckets_, std::vector<Slot>(count, no_slot))) {
            while (slot != no_slot) push(std::exchange(slot, (*this)[slot].chain));
        }
    }
    void list(Slot slot) noexcept {
        push(slot);
        ++listed_;
    }
    void unlist(Slot slot) noexcept {
        Slot* link = &bucket_of(slot);
        while (*link != slot) link = &(*this)[*link].chain;
        *link = (*this)[slot].chain;
        --listed_;
    }

private:
    Slot& bucket_of(Slot slot) { return buckets_[(*this)[slot].hash & (buckets_.size() - 1)]; }
    void push(Slot slot) { (*this)[slot].chain = std::exchange(bucket_of(slot), slot); }

    std::vector<Slot> buckets_;
    std::size_t listed_ = 0;
};

}  // namespace wipecast::detail

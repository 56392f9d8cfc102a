#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace wipecast::detail {

/// A queue that costs nothing while empty. std::deque takes 600 bytes at once, and we keep several for each entity.
template <typename Item>
class Fifo {
public:
    [[nodiscard]] bool empty() const { return size() == 0; }
    [[nodiscard]] std::size_t size() const { return items_.size() - first_; }
    [[nodiscard]] auto begin() { return items_.begin() + static_cast<std::ptrdiff_t>(first_); }
    [[nodiscard]] auto begin() const { return items_.begin() + static_cast<std::ptrdiff_t>(first_); }
    [[nodiscard]] auto end() { return items_.end(); }
    [[nodiscard]] auto end() const { return items_.end(); }
    [[nodiscard]] Item& front() { return items_[first_]; }
    [[nodiscard]] const Item& front() const { return items_[first_]; }
    [[nodiscard]] Item& back() { return items_.back(); }

    void push_back(Item item) { items_.push_back(std::move(item)); }

    void erase(const Item& item) { items_.erase(std::remove(begin(), end(), item), end()); }

    void pop_front() {
        items_[first_++] = Item{};
        if (first_ * 2 < items_.size()) return;
        items_.erase(items_.begin(), begin());
        first_ = 0;
        if (items_.capacity() > kept_capacity + (4 * items_.size())) items_.shrink_to_fit();
    }

private:
    static constexpr std::size_t kept_capacity = 16;

    std::vector<Item> items_;
    std::size_t first_ = 0;
};

}  // namespace wipecast::detail

#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <utility>

namespace crosstalk::analysis {

/// A map that keeps the order in which its keys first came, which for a sweep is the scenario's own.
template <typename Key, typename Item>
class Buckets {
 public:
  Item& operator[](const Key& key) {
    const auto [entry, added] = index_.try_emplace(key, items_.size());
    if (added) items_.emplace_back(key, Item{});
    return items_[entry->second].second;
  }
  [[nodiscard]] auto begin() const { return items_.begin(); }
  [[nodiscard]] auto end() const { return items_.end(); }
  [[nodiscard]] std::size_t size() const { return items_.size(); }

 private:
  std::deque<std::pair<Key, Item>> items_;
  std::map<Key, std::size_t> index_;
};

}  // namespace crosstalk::analysis

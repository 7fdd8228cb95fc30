#pragma once

#include <memory>
#include <vector>

#include "lib/base/archive.hh"

namespace pawl {

// Objects named by small integers. Ids are given out in the same order on every node, so they
// may stand in replicated state where a pointer may not. An object never moves.
template <class T>
class Slab {
  public:
    using Id = uint32_t;

    size_t size() const { return items_.size() - free_.size(); }
    // One more than the largest id ever given out.
    Id id_limit() const { return static_cast<Id>(items_.size()); }

    T& operator[](Id id) { return *items_[id]; }
    const T& operator[](Id id) const { return *items_[id]; }
    T* find(Id id) const { return id < items_.size() ? items_[id].get() : nullptr; }

    // Among many objects, most are out of the cache. This overlaps the misses of one.
    void prefetch(Id id) const {
        const auto* start = reinterpret_cast<const char*>(items_[id].get());
        for (size_t at = 0; at < sizeof(T); at += 64) __builtin_prefetch(start + at, 1);
    }

    Id create() {
        if (free_.empty()) {
            free_.push_back(id_limit());
            items_.emplace_back();
        }
        const Id id = free_.back();
        free_.pop_back();
        items_[id] = std::make_unique<T>();
        return id;
    }
    void erase(Id id) {
        items_[id].reset();
        free_.push_back(id);
    }

    // Each object is saved whole and apart from the others, by save_item(item).
    void save(Writer& out, auto save_item) const {
        out(free_, id_limit());
        for (const auto& item : items_) {
            out(item != nullptr);
            if (item) save_item(*item);
        }
    }
    void restore(Reader& in, auto restore_item) {
        in(free_);
        items_.resize(in.read_count());
        for (Id id = 0; id < id_limit(); ++id) {
            if (!in.read<bool>()) continue;
            items_[id] = std::make_unique<T>();
            restore_item(id, *items_[id]);
        }
        for (const Id id : free_) {
            if (id >= id_limit() || items_[id]) throw DecodeError("a free id is in use");
        }
    }

  private:
    std::vector<std::unique_ptr<T>> items_;
    std::vector<Id> free_;
};

}  // namespace pawl

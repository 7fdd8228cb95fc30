#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "lib/base/records.hh"

namespace pawl {

// The kinds of record that hold one slab's objects and its free ids.
struct SlabRecords {
    uint8_t object;
    uint8_t free_ids;
};

// What a snapshot says that a slab will hold. Only its records show whether that is true.
struct SlabShape {
    uint32_t id_limit;
    uint32_t objects;
};

// Objects named by small integers. Ids are given out in the same order on every node, so they
// may stand in replicated state where a pointer may not. An object never moves.
template <class T>
class Slab {
  public:
    using Id = uint32_t;
    class Sweep;
    class Loader;

    size_t size() const { return items_.size() - free_.size(); }
    // One more than the largest id ever given out.
    Id id_limit() const { return static_cast<Id>(items_.size()); }

    // Do not keep the reference past the start of a Sweep, which must hear of each change.
    T& operator[](Id id) {
        for (Sweep* sweep : sweeps_) sweep->save_object(id);
        return *items_[id];
    }
    const T& operator[](Id id) const { return *items_[id]; }
    const T* find(Id id) const { return id < items_.size() ? items_[id].get() : nullptr; }

    // Among many objects, most are out of the cache. This overlaps the misses of one.
    void prefetch(Id id) const {
        const auto* start = reinterpret_cast<const char*>(items_[id].get());
        for (size_t at = 0; at < sizeof(T); at += 64) __builtin_prefetch(start + at, 1);
    }

    Id create() {
        for (Sweep* sweep : sweeps_) sweep->before_create();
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
        for (Sweep* sweep : sweeps_) sweep->save_object(id);
        items_[id].reset();
        free_.push_back(id);
    }

    // What a Loader needs before the records of a Sweep that starts now.
    void save_shape(Writer& out) const { out(id_limit(), static_cast<Id>(free_.size())); }

  private:
    std::vector<std::unique_ptr<T>> items_;
    std::vector<Id> free_;
    mutable std::vector<Sweep*> sweeps_;
};

// Saves a slab as it was when this was made, while the slab goes on changing. Each object is
// written by T::save(Writer&), just before its first change or else by step().
template <class T>
class Slab<T>::Sweep {
  public:
    Sweep(const Slab& slab, RecordWriter& out, SlabRecords kinds)
        : slab_(slab),
          out_(out),
          kinds_(kinds),
          unsaved_(slab.id_limit(), true),
          unsaved_free_(slab.free_.size()) {
        slab.sweeps_.push_back(this);
    }
    Sweep(const Sweep&) = delete;
    Sweep& operator=(const Sweep&) = delete;
    ~Sweep() { std::erase(slab_.sweeps_, this); }

    // Writes at most one more record, or returns false when all are written. Passing over free ids
    // writes as many, so the work follows the output even where few objects are left of many.
    bool step() {
        for (size_t left = ids_per_record; left > 0 && next_ < unsaved_.size(); --left) {
            if (save_object(next_++)) return true;
        }
        return save_free_ids() || next_ < unsaved_.size();
    }

  private:
    friend class Slab;
    static constexpr size_t ids_per_record = 1024;

    bool save_object(Id id) {
        if (id >= unsaved_.size() || !unsaved_[id]) return false;
        unsaved_[id] = false;
        const T* object = slab_.find(id);
        if (object == nullptr) return false;
        out_.add(kinds_.object, [&](Writer& record) {
            record(id);
            object->save(record);
        });
        return true;
    }

    // From the top of the stack, which is where it changes.
    bool save_free_ids() {
        const auto count = static_cast<uint32_t>(std::min(unsaved_free_, ids_per_record));
        if (count == 0) return false;
        out_.add(kinds_.free_ids, [&](Writer& record) {
            record(count);
            for (uint32_t left = count; left > 0; --left) record(slab_.free_[--unsaved_free_]);
        });
        return true;
    }

    void before_create() {
        if (slab_.free_.empty()) return;
        if (slab_.free_.size() == unsaved_free_) save_free_ids();
        save_object(slab_.free_.back());  // Notes that it had none.
    }

    const Slab& slab_;
    RecordWriter& out_;
    SlabRecords kinds_;
    std::vector<bool> unsaved_;
    size_t unsaved_free_;
    Id next_ = 0;
};

// Fills an empty slab from the records of a Sweep, in any order. Each call throws DecodeError.
// restore(id, object) reads an object's own fields.
template <class T>
class Slab<T>::Loader {
  public:
    explicit Loader(Slab& slab) : slab_(slab) {}

    SlabShape read_shape(Reader& in) {
        const Id limit = in.read<Id>();
        const Id free = in.read<Id>();
        shape(limit, free);
        return {limit, limit - free};
    }
    void read_object(Reader& in, auto restore) { add_object(in.read<Id>(), restore); }
    void read_free_ids(Reader& in) {
        for (size_t left = in.read_count(); left > 0; --left) add_free_id(in.read<Id>());
    }
    // Snapshot version 1 has no records, but the free ids and then a flag before each object.
    void read_whole(Reader& in, auto restore) {
        auto free = in.read<std::vector<Id>>();
        shape(in.read_count(), free.size());
        for (; !free.empty(); free.pop_back()) add_free_id(free.back());
        for (Id id = 0; id < seen_.size(); ++id) {
            if (in.read<bool>()) add_object(id, restore);
        }
    }
    void finish() const {
        if (missing_ != 0 || missing_free_ != 0) throw DecodeError("an object is missing");
    }

  private:
    static constexpr size_t max_ids = size_t{1} << 26;

    // It only reserves, so that a false count takes addresses and no memory.
    void shape(size_t limit, size_t free) {
        if (limit > max_ids || free > limit) throw DecodeError("a count of objects is impossible");
        slab_.items_.reserve(limit);
        slab_.free_.reserve(free);
        seen_.assign(limit, false);
        missing_ = limit;
        missing_free_ = free;
    }
    void claim(Id id) {
        if (id >= seen_.size() || seen_[id]) throw DecodeError("an id is repeated or too large");
        seen_[id] = true;
        --missing_;
        if (id >= slab_.id_limit()) slab_.items_.resize(id + 1);
    }
    void add_object(Id id, auto restore) {
        claim(id);
        slab_.items_[id] = std::make_unique<T>();
        restore(id, *slab_.items_[id]);
    }
    void add_free_id(Id id) {
        if (missing_free_ == 0) throw DecodeError("too many ids are free");
        claim(id);
        slab_.free_.push_back(id);
        if (--missing_free_ == 0) std::ranges::reverse(slab_.free_);  // The top came first.
    }

    Slab& slab_;
    std::vector<bool> seen_;
    size_t missing_ = 0;
    size_t missing_free_ = 0;
};

}  // namespace pawl

#pragma once

#include <click/batchelement.hh>

#include <atomic>
#include <functional>
#include <list>

namespace pawl::stock {

using driver::BatchBuilder;

// A count that several threads may add to.
class Tally {
  public:
    // Returns the count as it was before.
    uint64_t add(uint64_t amount = 1) {
        return count_.fetch_add(amount, std::memory_order_relaxed);
    }
    uint64_t value() const { return count_.load(std::memory_order_relaxed); }
    void reset() { count_.store(0, std::memory_order_relaxed); }
    String unparse() const { return String(value()); }

  private:
    std::atomic<uint64_t> count_ = 0;
};

// The base of the stock elements. It lets a handler be a lambda.
class StockElement : public BatchElement {
  protected:
    using Reader = std::function<String()>;
    using Writer = std::function<int(const String& text, ErrorHandler* errh)>;

    void on_read(const String& name, Reader reader);
    void on_write(const String& name, Writer writer);
    // A write handler that takes no value.
    void on_press(const String& name, const std::function<void()>& action);
    // The read handler `lookup`, whose parameter is an IP address.
    void on_lookup(std::function<String(IPAddress)> answer);
    // The handlers `count` and `reset_counts`.
    void expose_count(Tally& count);

    template <typename T>
    void expose(const char* name, const T& variable) {
        on_read(name, [&variable] {
            if constexpr (requires { variable.unparse(); }) {
                return variable.unparse();
            } else {
                return String(variable);
            }
        });
    }

    // Exposes a variable for writing too. `changed` runs after each write that `parser` accepts.
    template <typename T, typename Parser = DefaultArg<T>>
    void expose_setting(const char* name, T& variable, const std::function<void()>& changed = {},
                        Parser parser = Parser()) {
        expose(name, variable);
        on_write(name, [=, this, &variable](const String& text, ErrorHandler* errh) {
            if (!parser.parse(cp_uncomment(text), variable, ArgContext(this))) {
                return errh->error("invalid value %<%s%>", text.c_str());
            }
            if (changed) changed();
            return 0;
        });
    }

  private:
    std::list<Reader> readers_;
    std::list<Writer> writers_;
    std::function<String(IPAddress)> lookup_;
};

}  // namespace pawl::stock

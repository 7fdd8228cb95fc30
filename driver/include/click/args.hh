#pragma once

#include <click/argparsers.hh>

// Reads an element's configuration:
//
//     Args(conf, this, errh).read_mp("DEV", name).read("BURST", burst).complete()
//
// `_m` is mandatory and `_p` may be given by position. Each read takes (KEYWORD, variable) or
// (KEYWORD, parser, variable...). Variables change only when the whole chain has succeeded.
class Args : public ArgContext {
  public:
    Args(ErrorHandler* errh = nullptr) : ArgContext(errh) {}
    Args(const Element* context, ErrorHandler* errh = nullptr) : ArgContext(context, errh) {}
    Args(const Vector<String>& conf, ErrorHandler* errh = nullptr) : Args(conf, nullptr, errh) {}
    Args(const Vector<String>& conf, const Element* context, ErrorHandler* errh = nullptr);
    Args(const Args&) = delete;
    Args& operator=(const Args&) = delete;
    ~Args();

    // Reads `conf` in place, so that consume() removes from it what was read.
    Args& bind(Vector<String>& conf);
    Args& push_back(const String& argument);
    Args& push_back_words(const String& text);
    Args& push_back_args(const String& text);

    template <typename... T>
    Args& read(const char* keyword, T&&... what) {
        return read_as(keyword, 0, what...);
    }
    template <typename... T>
    Args& read_m(const char* keyword, T&&... what) {
        return read_as(keyword, mandatory, what...);
    }
    template <typename... T>
    Args& read_p(const char* keyword, T&&... what) {
        return read_as(keyword, positional, what...);
    }
    template <typename... T>
    Args& read_mp(const char* keyword, T&&... what) {
        return read_as(keyword, mandatory | positional, what...);
    }
    template <typename T, typename V>
    Args& read_or_set(const char* keyword, T& variable, const V& fallback) {
        stage(variable) = fallback;
        return read(keyword, variable);
    }

    // Reads every occurrence of a keyword, in order.
    template <typename T>
    Args& read_all(const char* keyword, Vector<T>& variable) {
        return read_all(keyword, DefaultArg<T>(), variable);
    }
    template <typename P, typename T>
    Args& read_all(const char* keyword, P parser, Vector<T>& variable) {
        Vector<T>& values = stage(variable);
        values.clear();
        bool all_parsed = true;
        for (String text; take(keyword, first_match, text);) {
            all_parsed &= judge(parser.parse(text, values.emplace_back(), *this));
        }
        read_status_ = all_parsed && !values.empty();
        return *this;
    }

    // Whether the last read found its argument and parsed it.
    bool read_status() const { return read_status_; }
    Args& read_status(bool& found) {
        found = read_status_;
        return *this;
    }
    bool status() const { return ok_; }

    // Each of these assigns the variables and returns 0, or returns -EINVAL.
    int execute();   // Ignores arguments that nothing read.
    int consume();   // Leaves them in the bound vector.
    int complete();  // Rejects them.

  private:
    enum Flag : uint8_t { mandatory = 1, positional = 2, first_match = 4 };
    enum class Use : uint8_t { unread, by_position, by_keyword };

    struct Assignment {
        virtual ~Assignment() = default;
        virtual void commit() = 0;
    };
    template <typename T>
    struct AssignmentTo final : Assignment {
        explicit AssignmentTo(T& target) : variable(target), value(target) {}
        void commit() override { variable = std::move(value); }
        T& variable;
        T value;
    };

    template <typename T>
    T& stage(T& variable) {
        auto* assignment = new AssignmentTo<T>(variable);
        staged_.push_back(assignment);
        return assignment->value;
    }
    template <typename T>
    Args& read_as(const char* keyword, int flags, T& variable) {
        DefaultArg<T> parser;
        return read_as(keyword, flags, parser, variable);
    }
    template <typename P, typename T, typename... More>
    Args& read_as(const char* keyword, int flags, P& parser, T& variable, More&... more) {
        String text;
        read_status_ = take(keyword, flags, text) &&
                       judge(parser.parse(text, stage(variable), stage(more)..., *this));
        return *this;
    }

    bool take(const char* keyword, int flags, String& text);
    bool judge(bool parsed);

    Vector<String> own_conf_;
    Vector<String>* conf_ = &own_conf_;
    std::vector<Use> uses_;
    std::vector<Assignment*> staged_;
    String text_;  // The argument being read.
    bool ok_ = true;
    bool read_status_ = false;
};

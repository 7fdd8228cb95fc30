#pragma once

#include <click/task.hh>

class Notifier;

// Whether any of some notifiers is active: that a pull may find a packet, or a push find room.
class NotifierSignal {
  public:
    NotifierSignal() = default;  // Always active.
    static NotifierSignal busy_signal() { return {}; }
    static NotifierSignal idle_signal() {
        NotifierSignal never;
        never.busy_ = false;
        return never;
    }

    bool active() const;
    operator bool() const { return active(); }
    bool busy() const { return busy_; }
    bool idle() const { return !busy_ && sources_.empty(); }
    NotifierSignal& operator+=(const NotifierSignal& other);

  private:
    friend class Notifier;

    bool busy_ = true;
    std::vector<const Notifier*> sources_;
};

// An element offers a notifier by returning it from cast(EMPTY_NOTIFIER) or cast(FULL_NOTIFIER).
// It starts active.
class Notifier {
  public:
    // Whether the search for notifiers goes on past this one's element.
    enum SearchOp { SEARCH_STOP, SEARCH_CONTINUE };
    static constexpr char EMPTY_NOTIFIER[] = "empty";
    static constexpr char FULL_NOTIFIER[] = "full";

    explicit Notifier(SearchOp search = SEARCH_STOP) : search_(search) {}
    int initialize(const char* /*name*/, Router*) { return 0; }

    bool active() const { return active_; }
    void set_active(bool active) { active_ = active; }
    void wake() { set_active(true); }
    void sleep() { set_active(false); }
    int add_listener(Task* task);

    // The sum of the notifiers that feed an input, or that an output feeds; they will schedule
    // `listener` when they wake. Always active if some path ends without a notifier.
    static NotifierSignal upstream_empty_signal(Element* element, int port,
                                                Task* listener = nullptr);
    static NotifierSignal downstream_full_signal(Element* element, int port,
                                                 Task* listener = nullptr);

  protected:
    std::atomic<bool> active_ = true;
    std::vector<Task*> listeners_;

  private:
    static NotifierSignal search(Element* start, bool downstream, int port, Task* listener);

    SearchOp search_;
};

// A notifier that schedules its listeners when it turns active.
class ActiveNotifier : public Notifier {
  public:
    using Notifier::Notifier;

    void set_active(bool active, bool schedule = true);
    void wake() { set_active(true); }
};

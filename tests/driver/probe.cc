// A package that exercises the element API from inside, for test_element_api.py and others.
#include <click/config.h>
#include <click/element.hh>
#include <click/router.hh>
#include <click/straccum.hh>
#include <click/task.hh>
#include <click/timer.hh>

#include <deque>

// Keeps one argument of each type, and says when each stage of its life is reached.
class Probe final : public Element {
  public:
    const char* class_name() const override { return "Probe"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override {
        return Args(conf, this, errh)
            .read_p("TEXT", text_)
            .read("BYTE", byte_)
            .read("SIGNED", signed_)
            .read("FLAG", flag_)
            .read("TIME", time_)
            .read("MSEC", SecondsArg(3), msec_)
            .read("IP", ip_)
            .read("NET", IPPrefixArg(), ip_, mask_)
            .read("ETHER", ether_)
            .read("FAIL", fail_)
            .complete();
    }

    void add_handlers() override {
        add_data_handlers("text", Handler::f_read | Handler::f_write, &text_);
        add_data_handlers("byte", Handler::f_read | Handler::f_write, &byte_);
        add_data_handlers("signed", Handler::f_read, &signed_);
        add_data_handlers("flag", Handler::f_read, &flag_);
        add_data_handlers("time", Handler::f_read, &time_);
        add_data_handlers("msec", Handler::f_read, &msec_);
        add_data_handlers("ip", Handler::f_read, &ip_);
        add_data_handlers("net", Handler::f_read, &mask_);
        add_data_handlers("ether", Handler::f_read, &ether_);
        set_handler("packets", Handler::f_read | Handler::f_read_param, reshape_packets);
    }

    int initialize(ErrorHandler* errh) override {
        errh->message("initialize");
        return fail_ ? errh->error("asked to fail") : 0;
    }

    void cleanup(CleanupStage stage) override {
        click_chatter("cleanup %s %d", name().c_str(), stage);
    }

  private:
    // Wraps the parameter's bytes, changes a clone of them, and reports on both.
    static int reshape_packets(int, String& data, Element*, const Handler*, ErrorHandler*) {
        std::string buffer = data.str();
        int releases = 0;
        Packet* original = Packet::make(
            reinterpret_cast<unsigned char*>(buffer.data()), buffer.size(),
            [](unsigned char*, size_t, void* count) { ++*static_cast<int*>(count); }, &releases);
        original->set_network_header(original->data() + 1, 2);
        original->set_anno_u8(47, 9);
        Packet* survivor = original->clone();
        WritablePacket* changed = original->clone()->push(1)->put(1);
        changed->data()[0] = '<';
        changed->network_header()[0] = '!';
        changed->end_data()[-1] = '>';
        original->kill();

        StringAccum report;
        report << String(changed->data(), static_cast<int>(changed->length())) << ' '
               << String(survivor->data(), static_cast<int>(survivor->length())) << ' '
               << int{changed->anno_u8(47)} << ' ' << releases;
        survivor->kill();
        changed->kill();
        data = (report << ' ' << releases).take_string();
        return 0;
    }

    String text_;
    uint8_t byte_ = 0;
    int64_t signed_ = 0;
    bool flag_ = false, fail_ = false;
    Timestamp time_;
    uint32_t msec_ = 0;
    IPAddress ip_, mask_;
    EtherAddress ether_;
};
EXPORT_ELEMENT(Probe)

// Sets a timer for each argument, and cancels every third. Prints each as it fires, with its
// thread.
class Alarms final : public Element {
  public:
    const char* class_name() const override { return "Alarms"; }

    int configure(Vector<String>& conf, ErrorHandler*) override {
        for (const String& text : conf) {
            if (!TimestampArg().parse(text, delays_.emplace_back())) return -1;
        }
        return 0;
    }

    int initialize(ErrorHandler*) override {
        start_ = Timestamp::now_steady();
        for (const Timestamp& delay : delays_) {
            Timer& timer = timers_.emplace_back(this);
            timer.initialize(this);
            timer.schedule_after_sec(3600);
            timer.schedule_at_steady(start_ + delay);
        }
        for (size_t i = 2; i < timers_.size(); i += 3) timers_[i].unschedule();
        return 0;
    }

    void run_timer(Timer* fired) override {
        const Timestamp due = fired->expiry_steady();
        click_chatter("%ld %s %u", (due - start_).usecval(),
                      Timestamp::now_steady() < due ? "early" : "due", click_current_cpu_id());
        for (const Timer& timer : timers_) {
            if (timer.scheduled()) return;
        }
        router()->please_stop_driver();
    }

  private:
    Timestamp start_;
    std::vector<Timestamp> delays_;
    std::deque<Timer> timers_;
};
EXPORT_ELEMENT(Alarms)

// A task that never rests. A handler that ran beside it would see `inside` as true.
class Spinner final : public Element {
  public:
    const char* class_name() const override { return "Spinner"; }

    void add_handlers() override {
        add_data_handlers("inside", Handler::f_read, &inside_);
        add_data_handlers("runs", Handler::f_read, &runs_);
        add_data_handlers("thread", Handler::f_read, &thread_);
        add_task_handlers(&task_);
    }

    int initialize(ErrorHandler*) override {
        task_.initialize(this, true);
        return 0;
    }

    bool run_task(Task*) override {
        inside_ = true;
        const timespec nap = Timestamp::make_usec(200).timespec();
        nanosleep(&nap, nullptr);
        thread_ = click_current_cpu_id();
        ++runs_;
        inside_ = false;
        task_.fast_reschedule();
        return true;
    }

  private:
    Task task_{this};
    bool inside_ = false;
    unsigned runs_ = 0, thread_ = 0;
};
EXPORT_ELEMENT(Spinner)

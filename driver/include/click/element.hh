#pragma once

#include <click/args.hh>
#include <click/glue.hh>
#include <click/handler.hh>
#include <click/packetbatch.hh>
#include <click/vector.hh>

#include <list>

class NotifierSignal;
class Router;
class Task;
class Timer;

// The base of every element. Its timers and selects run on its home thread.
class Element {
  public:
    static constexpr char PORTS_0_0[] = "0";
    static constexpr char PORTS_0_1[] = "0/1";
    static constexpr char PORTS_1_0[] = "1/0";
    static constexpr char PORTS_1_1[] = "1";
    static constexpr char PORTS_1_1X2[] = "1/1-2";
    static constexpr char AGNOSTIC[] = "a";
    static constexpr char PUSH[] = "h";
    static constexpr char PULL[] = "l";
    static constexpr char PUSH_TO_PULL[] = "h/l";
    static constexpr char PULL_TO_PUSH[] = "l/h";
    static constexpr char PROCESSING_A_AH[] = "a/ah";
    static constexpr char COMPLETE_FLOW[] = "x/x";

    enum ConfigurePhase {
        CONFIGURE_PHASE_FIRST = 0,
        CONFIGURE_PHASE_INFO = 20,
        CONFIGURE_PHASE_PRIVILEGED = 90,
        CONFIGURE_PHASE_DEFAULT = 100,
        CONFIGURE_PHASE_LAST = 2000,
    };
    // How far the element got. `--check` ends at CLEANUP_CONFIGURED.
    enum CleanupStage {
        CLEANUP_NO_ROUTER,
        CLEANUP_BEFORE_CONFIGURE = CLEANUP_NO_ROUTER,
        CLEANUP_CONFIGURE_FAILED,
        CLEANUP_CONFIGURED,
        CLEANUP_INITIALIZE_FAILED,
        CLEANUP_INITIALIZED,
        CLEANUP_ROUTER_INITIALIZED,
        CLEANUP_MANUAL,
    };
    enum { SELECT_READ = 1, SELECT_WRITE = 2 };
    enum batch_mode { BATCH_MODE_NO, BATCH_MODE_IFPOSSIBLE, BATCH_MODE_NEEDED, BATCH_MODE_YES };

    // One end of a connection. Only push outputs and pull inputs are active.
    class Port {
      public:
        bool active() const { return element_ != nullptr; }
        Element* element() const { return element_; }
        int port() const { return port_; }
        void push(Packet* packet) const { element_->push(port_, packet); }
        void push_batch(PacketBatch* batch) const { element_->push_batch(port_, batch); }
        Packet* pull() const { return element_->pull(port_); }
        PacketBatch* pull_batch(unsigned limit) const { return element_->pull_batch(port_, limit); }

      private:
        friend class Router;
        Element* element_ = nullptr;
        int port_ = -1;
    };

    Element() = default;
    Element(const Element&) = delete;
    Element& operator=(const Element&) = delete;
    virtual ~Element() = default;

    virtual const char* class_name() const = 0;
    virtual const char* port_count() const { return PORTS_0_0; }
    virtual const char* processing() const { return AGNOSTIC; }
    virtual const char* flow_code() const { return COMPLETE_FLOW; }
    virtual const char* flags() const { return ""; }
    virtual void* cast(const char* type);
    virtual void* port_cast(bool is_output, int port, const char* type);

    // In the order in which the driver calls them. configure() must not open anything that needs
    // privilege: `--check` runs it.
    virtual int configure_phase() const { return CONFIGURE_PHASE_DEFAULT; }
    virtual int configure(Vector<String>& conf, ErrorHandler* errh);
    virtual void add_handlers() {}
    virtual int initialize(ErrorHandler*) { return 0; }
    virtual void cleanup(CleanupStage) {}

    // push() and pull() default to simple_action(); the batch forms default to one call a packet.
    virtual void push(int port, Packet* packet);
    virtual Packet* pull(int port);
    virtual Packet* simple_action(Packet* packet) { return packet; }
    virtual void push_batch(int port, PacketBatch* batch);
    virtual PacketBatch* pull_batch(int port, unsigned limit);

    virtual bool run_task(Task*) { return false; }
    virtual void run_timer(Timer*) {}
    virtual void selected(int /*fd*/, int /*mask*/) {}
    // Level-triggered. Remove a descriptor before closing it.
    int add_select(int fd, int mask);
    int remove_select(int fd, int mask);

    String name() const { return name_; }
    virtual String declaration() const { return name_ + " :: " + class_name(); }
    String configuration() const { return configuration_; }
    String landmark() const { return landmark_; }
    Router* router() const { return router_; }
    int eindex() const { return index_; }

    int nports(bool is_output) const { return ports_[is_output].size(); }
    int ninputs() const { return nports(false); }
    int noutputs() const { return nports(true); }
    const Port& port(bool is_output, int i) const { return ports_[is_output][i]; }
    const Port& input(int i) const { return port(false, i); }
    const Port& output(int i) const { return port(true, i); }
    bool input_is_pull(int i) const { return i >= 0 && i < ninputs() && input(i).active(); }
    bool input_is_push(int i) const { return i >= 0 && i < ninputs() && !input(i).active(); }
    bool output_is_push(int i) const { return i >= 0 && i < noutputs() && output(i).active(); }
    bool output_is_pull(int i) const { return i >= 0 && i < noutputs() && !output(i).active(); }
    // Kills the packet if there is no such output.
    void checked_output_push(int i, Packet* packet) const {
        if (i >= 0 && i < noutputs()) {
            output(i).push(packet);
        } else {
            packet->kill();
        }
    }

    void add_read_handler(const String& name, ReadHandlerCallback callback,
                          const void* user_data = nullptr, uint32_t flags = 0);
    void add_read_handler(const String& name, ReadHandlerCallback callback, int user_data,
                          uint32_t flags = 0);
    void add_write_handler(const String& name, WriteHandlerCallback callback,
                           const void* user_data = nullptr, uint32_t flags = 0);
    void add_write_handler(const String& name, WriteHandlerCallback callback, int user_data,
                           uint32_t flags = 0);
    void set_handler(const String& name, int flags, HandlerCallback callback,
                     const void* read_data = nullptr, const void* write_data = nullptr);
    void set_handler(const String& name, int flags, HandlerCallback callback, int read_data,
                     int write_data = 0);
    // Adds `scheduled` and `home_thread`.
    void add_task_handlers(Task* task, NotifierSignal* signal = nullptr);

    // Exposes a variable, for reading, writing or both as `flags` says.
    template <typename T>
    void add_data_handlers(const char* name, int flags, T* variable) {
        if (flags & Handler::f_read) add_read_handler(name, read_variable<T>, variable, flags);
        if (flags & Handler::f_write) add_write_handler(name, write_variable<T>, variable, flags);
    }

    // FastClick decides this for each element; here every element takes batches.
    batch_mode in_batch_mode = BATCH_MODE_YES;

  private:
    friend class Router;

    template <typename T>
    static String read_variable(Element*, void* variable) {
        if constexpr (requires(T value) { value.unparse(); }) {
            return static_cast<T*>(variable)->unparse();
        } else {
            return String(*static_cast<T*>(variable));
        }
    }
    template <typename T>
    static int write_variable(const String& text, Element* self, void* variable,
                              ErrorHandler* errh) {
        T& value = *static_cast<T*>(variable);
        if constexpr (std::is_same_v<T, String>) {
            value = text;
        } else if (!DefaultArg<T>().parse(cp_uncomment(text), value, ArgContext(self))) {
            return errh->error("invalid value %<%s%>", text.c_str());
        }
        return 0;
    }
    Handler& handler_named(const String& name);

    Vector<Port> ports_[2];
    Router* router_ = nullptr;
    int index_ = -1;
    String name_, configuration_, landmark_;
    std::list<Handler> handlers_;
};

#pragma once

#include <click/glue.hh>
#include <click/ipaddress.hh>
#include <click/timestamp.hh>

#include <atomic>

struct click_ether;
struct click_ip;
struct click_icmp;
struct click_tcp;
struct click_udp;
class WritablePacket;

// A view of a buffer, with annotations. Clones share the buffer until one is made unique.
// Any thread may kill a packet. A method that returns a packet consumes this one (clone() apart),
// and returns null when memory has run out.
class Packet {
  public:
    enum { default_headroom = 28, min_buffer_length = 64, anno_size = 48 };
    enum PacketType { HOST, BROADCAST, MULTICAST, OTHERHOST, OUTGOING, LOOPBACK, FASTROUTE };
    using buffer_destructor_type = void (*)(unsigned char* buffer, size_t size, void* argument);

    // Copies `data`, unless it is null.
    [[nodiscard]] static WritablePacket* make(uint32_t headroom, const void* data, uint32_t length,
                                              uint32_t tailroom);
    [[nodiscard]] static WritablePacket* make(const void* data, uint32_t length) {
        return make(default_headroom, data, length, 0);
    }
    [[nodiscard]] static WritablePacket* make(uint32_t length) { return make(nullptr, length); }
    // Wraps the caller's buffer, which starts at data - headroom. The destructor gets that start,
    // on whichever thread kills the last clone.
    [[nodiscard]] static WritablePacket* make(unsigned char* data, uint32_t length,
                                              buffer_destructor_type destructor,
                                              void* argument = nullptr, int headroom = 0,
                                              int tailroom = 0);
    static void empty_destructor(unsigned char*, size_t, void*) {}

    Packet(const Packet&) = delete;
    Packet& operator=(const Packet&) = delete;

    void kill();
    // Not in Click. Kills a packet that is not shared, and leaves its buffer to the caller.
    void kill_keeping_buffer();
    bool shared() const { return owner_ || users_.load(std::memory_order_acquire) > 1; }
    [[nodiscard]] Packet* clone();
    [[nodiscard]] inline WritablePacket* uniqueify();

    const unsigned char* data() const { return view_.data; }
    const unsigned char* end_data() const { return view_.tail; }
    uint32_t length() const { return view_.tail - view_.data; }
    uint32_t headroom() const { return view_.data - view_.head; }
    uint32_t tailroom() const { return view_.end - view_.tail; }
    const unsigned char* buffer() const { return view_.head; }
    const unsigned char* end_buffer() const { return view_.end; }
    uint32_t buffer_length() const { return view_.end - view_.head; }
    buffer_destructor_type buffer_destructor() const { return destructor_; }
    void* destructor_argument() const { return destructor_argument_; }

    // push and pull move the front of the data; put and take move its back.
    [[nodiscard]] WritablePacket* push(uint32_t bytes);
    [[nodiscard]] WritablePacket* push_mac_header(uint32_t bytes);
    [[nodiscard]] Packet* nonunique_push(uint32_t bytes);
    [[nodiscard]] WritablePacket* put(uint32_t bytes);
    void pull(uint32_t bytes) { view_.data += bytes < length() ? bytes : length(); }
    void take(uint32_t bytes) { view_.tail -= bytes < length() ? bytes : length(); }

    bool has_mac_header() const { return view_.mac != nullptr; }
    const unsigned char* mac_header() const { return view_.mac; }
    int mac_header_offset() const { return distance(view_.data, view_.mac); }
    uint32_t mac_header_length() const { return distance(view_.mac, view_.network); }
    int mac_length() const { return distance(view_.mac, view_.tail); }
    void set_mac_header(const unsigned char* start) { view_.mac = start; }
    void set_mac_header(const unsigned char* start, uint32_t size) {
        view_.mac = start;
        view_.network = start + size;
    }
    void clear_mac_header() { view_.mac = nullptr; }

    bool has_network_header() const { return view_.network != nullptr; }
    const unsigned char* network_header() const { return view_.network; }
    int network_header_offset() const { return distance(view_.data, view_.network); }
    uint32_t network_header_length() const { return distance(view_.network, view_.transport); }
    int network_length() const { return distance(view_.network, view_.tail); }
    void set_network_header(const unsigned char* start, uint32_t size) {
        view_.network = start;
        view_.transport = start + size;
    }
    void clear_network_header() { view_.network = nullptr; }

    bool has_transport_header() const { return view_.transport != nullptr; }
    const unsigned char* transport_header() const { return view_.transport; }
    int transport_header_offset() const { return distance(view_.data, view_.transport); }
    int transport_length() const { return distance(view_.transport, view_.tail); }
    void clear_transport_header() { view_.transport = nullptr; }

    const click_ether* ether_header() const { return as<click_ether>(view_.mac); }
    const click_ip* ip_header() const { return as<click_ip>(view_.network); }
    const click_icmp* icmp_header() const { return as<click_icmp>(view_.transport); }
    const click_tcp* tcp_header() const { return as<click_tcp>(view_.transport); }
    const click_udp* udp_header() const { return as<click_udp>(view_.transport); }
    int ip_header_offset() const { return network_header_offset(); }
    uint32_t ip_header_length() const { return network_header_length(); }
    void set_ether_header(const click_ether* header) {
        set_mac_header(as<unsigned char>(header), 14);
    }
    void set_ip_header(const click_ip* header, uint32_t size) {
        set_network_header(as<unsigned char>(header), size);
    }

    const Timestamp& timestamp_anno() const { return notes_.timestamp; }
    Timestamp& timestamp_anno() { return notes_.timestamp; }
    void set_timestamp_anno(const Timestamp& time) { notes_.timestamp = time; }
    PacketType packet_type_anno() const { return notes_.type; }
    void set_packet_type_anno(PacketType type) { notes_.type = type; }
    IPAddress dst_ip_anno() const { return anno_u32(0); }
    void set_dst_ip_anno(IPAddress address) { set_anno_u32(0, address.addr()); }

    // The annotation area. Offsets are in bytes.
    void* anno() { return notes_.bytes; }
    const void* anno() const { return notes_.bytes; }
    uint8_t* anno_u8() { return notes_.bytes; }
    const uint8_t* anno_u8() const { return notes_.bytes; }
    uint8_t anno_u8(int offset) const { return load<uint8_t>(offset); }
    uint16_t anno_u16(int offset) const { return load<uint16_t>(offset); }
    uint32_t anno_u32(int offset) const { return load<uint32_t>(offset); }
    uint64_t anno_u64(int offset) const { return load<uint64_t>(offset); }
    void set_anno_u8(int offset, uint8_t value) { store(offset, value); }
    void set_anno_u16(int offset, uint16_t value) { store(offset, value); }
    void set_anno_u32(int offset, uint32_t value) { store(offset, value); }
    void set_anno_u64(int offset, uint64_t value) { store(offset, value); }
    void copy_annotations(const Packet* from) { notes_ = from->notes_; }
    void clear_annotations(bool all = true);  // `all` adds the header pointers and the links.

    Packet* next() const { return next_; }
    Packet*& next() { return next_; }
    void set_next(Packet* packet) { next_ = packet; }
    Packet* prev() const { return prev_; }
    Packet*& prev() { return prev_; }
    void set_prev(Packet* packet) { prev_ = packet; }

  private:
    friend class PacketBatch;
    friend class WritablePacket;

    struct View {
        const unsigned char *head, *data, *tail, *end, *mac, *network, *transport;
    };
    struct Notes {
        alignas(8) uint8_t bytes[anno_size] = {};
        Timestamp timestamp;
        PacketType type = HOST;
    };

    Packet() = default;
    ~Packet() = default;
    static WritablePacket* allocate();
    WritablePacket* copy(uint32_t extra_headroom, uint32_t extra_tailroom);

    static int distance(const unsigned char* from, const unsigned char* to) {
        return static_cast<int>(to - from);
    }
    template <typename T>
    static const T* as(const void* bytes) {
        return static_cast<const T*>(bytes);
    }
    template <typename T>
    T load(int offset) const {
        T value;
        std::memcpy(&value, notes_.bytes + offset, sizeof value);
        return value;
    }
    template <typename T>
    void store(int offset, T value) {
        std::memcpy(notes_.bytes + offset, &value, sizeof value);
    }

    View view_{};
    Packet* next_ = nullptr;
    Packet* prev_ = nullptr;
    Notes notes_;
    uint32_t batch_count_ = 0;
    std::atomic<uint32_t> users_ = 1;  // This packet, and the clones whose owner it is.
    Packet* owner_ = nullptr;          // In a clone, the packet that holds the buffer.
    buffer_destructor_type destructor_ = nullptr;
    void* destructor_argument_ = nullptr;
};

// A packet that shares its buffer with no other.
class WritablePacket : public Packet {
  public:
    unsigned char* data() const { return writable(Packet::data()); }
    unsigned char* end_data() const { return writable(Packet::end_data()); }
    unsigned char* buffer() const { return writable(Packet::buffer()); }
    unsigned char* end_buffer() const { return writable(Packet::end_buffer()); }
    unsigned char* mac_header() const { return writable(Packet::mac_header()); }
    unsigned char* network_header() const { return writable(Packet::network_header()); }
    unsigned char* transport_header() const { return writable(Packet::transport_header()); }
    click_ether* ether_header() const { return writable(Packet::ether_header()); }
    click_ip* ip_header() const { return writable(Packet::ip_header()); }
    click_icmp* icmp_header() const { return writable(Packet::icmp_header()); }
    click_tcp* tcp_header() const { return writable(Packet::tcp_header()); }
    click_udp* udp_header() const { return writable(Packet::udp_header()); }

  private:
    friend class Packet;
    WritablePacket() = default;

    template <typename T>
    static T* writable(const T* pointer) {
        return const_cast<T*>(pointer);
    }
};

inline WritablePacket* Packet::uniqueify() {
    return shared() ? copy(0, 0) : static_cast<WritablePacket*>(this);
}

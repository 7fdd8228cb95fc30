#pragma once

#include <cstdio>

#include "driver/stock/support/contents.hh"
#include "driver/stock/support/stock_element.hh"

namespace pawl::stock {

// The base of elements that describe packets. While active it passes them on one at a time, so
// that the lines of several printers interleave as they do in Click.
class Printer : public StockElement {
  public:
    const char* port_count() const override { return PORTS_1_1; }
    void add_handlers() override { expose_setting("active", active_); }

    Packet* simple_action(Packet* packet) override;
    void push_batch(int port, PacketBatch* batch) override;
    PacketBatch* pull_batch(int port, unsigned limit) override;

  protected:
    virtual void print(const Packet* packet) const = 0;
    // Reads LABEL and ACTIVE.
    Args& read_common(Args&& args) { return args.read_p("LABEL", label_).read("ACTIVE", active_); }
    // The label and, if asked for, the packet's timestamp, each followed by ": ".
    std::string heading(const Packet* packet, bool timestamp) const;

  private:
    String label_;
    bool active_ = true;
};

/*
=c
Print([LABEL, MAXLENGTH, CONTENTS, TIMESTAMP, PRINTANNO, ACTIVE])
=s debugging
prints each packet's length and first bytes
=d
Writes a line to standard error with up to MAXLENGTH bytes (default 24; negative is all). CONTENTS
is HEX (the default), ASCII or NONE. TIMESTAMP and PRINTANNO add the annotations.
=h active read/write
*/
class Print : public Printer {
  public:
    const char* class_name() const override { return "Print"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;

  private:
    void print(const Packet* packet) const override;

    int max_length_ = 24;
    Contents contents_ = Contents::hex;
    bool timestamp_ = false;
    bool annotations_ = false;
};

/*
=c
IPPrint([LABEL, KEYWORDS])
=s ip
prints a summary of each IP packet, like tcpdump's
=d
Writes to standard error, or to OUTFILE. It skips packets that have no IP header annotation. The
Booleans TIMESTAMP (on by default), PAINT, AGGREGATE, ID, TTL, TOS and LENGTH each add a field.
CONTENTS or PAYLOAD, as HEX or ASCII, adds up to MAXLENGTH bytes (default 1500) of the packet or its
payload. With SWAP false, the numbers in an ICMP echo are read as little-endian.
=h active read/write
Set at first by ACTIVE.
*/
class IPPrint : public Printer {
  public:
    const char* class_name() const override { return "IPPrint"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage stage) override;

  private:
    void print(const Packet* packet) const override;
    std::string annotations(const Packet* packet) const;
    std::string header_fields(const IPHeader& ip) const;
    std::string dump(Bytes bytes, Contents contents) const;

    String filename_;
    FILE* file_ = nullptr;
    int max_length_ = 1500;
    Contents contents_ = Contents::none;
    Contents payload_ = Contents::none;
    bool timestamp_ = true;
    bool paint_ = false;
    bool aggregate_ = false;
    bool id_ = false;
    bool ttl_ = false;
    bool tos_ = false;
    bool length_ = false;
    bool swap_ = true;
};

}  // namespace pawl::stock

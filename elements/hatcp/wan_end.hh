#pragma once

#include <click/config.h>

#include <click/element.hh>

#include "elements/common/metric_source.hh"
#include "lib/wan/accelerator.hh"

CLICK_DECLS

class HATCP;

// What WANNear and WANFar share, which is all but one keyword.
class WANEnd : public Element, public MetricSource {
  public:
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void report(pawl::Exposition& out) override;

  protected:
    WANEnd(pawl::wan::End end, const char* tunnels_keyword, uint32_t tunnels)
        : settings_{.end = end, .tunnels = tunnels}, tunnels_keyword_(tunnels_keyword) {}

  private:
    // Of all the shards.
    struct Totals {
        pawl::wan::Counters counters;
        pawl::wan::Gauges gauges;
        std::string last_error;
    };

    int check_ranges(ErrorHandler* errh) const;
    Totals totals() const;
    pawl::Metrics numbers() const;
    static String read_last_error(Element* element, void*);

    HATCP* stack_ = nullptr;
    uint16_t port_ = 0;
    pawl::wan::Settings settings_;
    const char* tunnels_keyword_;
};

CLICK_ENDDECLS

#include <click/config.h>

#include "elements/ftc/region_survey.hh"

#include <click/error.hh>
#include <string>

#include "elements/ftc/ftc_element.hh"

CLICK_DECLS

namespace {

// Classes, with a space on both sides of each. Counts of their own drops do not make them stateful.
constexpr std::string_view stateless =
    " CheckARPHeader CheckICMPHeader CheckIP6Header CheckIPHeader CheckIPHeader2 CheckLength"
    " CheckPaint CheckTCPHeader CheckUDPHeader Classifier DecIP6HLIM DecIPTTL DropBroadcasts"
    " EnsureEther EtherEncap EtherMirror EtherRewrite FixIPSrc GetIP6Address GetIPAddress"
    " HashSwitch HostEtherFilter ICMPError ICMPPingResponder IP6Print IPClassifier IPFilter"
    " IPFragmenter IPMirror IPPrint MarkIP6Header MarkIPHeader MarkMACHeader Null Paint PaintSwitch"
    " PaintTee Print PushNull SetIPAddress SetIPChecksum SetIPDSCP SetTCPChecksum SetUDPChecksum"
    " StaticIPLookup StaticSwitch StoreData StoreIPAddress Strip StripIPHeader"
    " StripToNetworkHeader Tee Truncate Unstrip UnstripIPHeader VLANDecap VLANEncap ";
constexpr std::string_view dead_ends = " Discard Idle ";
// Each has a replicated equivalent, whose name is FTC and its own.
constexpr std::string_view convertible = " Counter ICMPPingRewriter ICMPRewriter IPRewriter ";
constexpr std::string_view stateful =
    " AddressTranslator AggregateCounter AggregateIPFlows AverageCounter BandwidthMeter"
    " BandwidthRatedSplitter EtherSwitch FTPPortMapper IPAddrPairRewriter IPAddrRewriter"
    " IPRateMonitor IPReassembler Meter RatedSplitter RoundRobinSwitch StrideSwitch Switch"
    " TCPRewriter UDPRewriter ";
constexpr std::string_view misplaced =
    " ARPQuerier FTCEdge FTCGateway FTCNode FTCRegion FTCSpread HATCP ";

bool is_among(const Element& element, std::string_view classes) {
    return classes.find(std::string(" ") + element.class_name() + " ") != std::string_view::npos;
}

bool only_pushes(const Element& element) {
    for (int port = 0; port < element.noutputs(); ++port) {
        if (!element.output_is_push(port)) return false;
    }
    return true;
}

class Survey {
  public:
    Survey(pawl::StateHost& host, const std::set<const Element*>& excused, ErrorHandler* errh)
        : host_(host), excused_(excused), errh_(errh) {}

    // Returns whether packets go on from this element.
    bool admit(Element& element) {
        if (auto* middlebox = static_cast<FTCElement*>(element.cast("FTCElement"))) {
            if (!middlebox->join(host_)) refuse(element, "is in another region too");
            return true;
        }
        if (is_among(element, dead_ends)) return false;
        if (is_among(element, misplaced) || !only_pushes(element)) {
            refuse(element, "keeps packets beyond their transaction: move it out of the region");
            return false;
        }
        if (!excused_.contains(&element) && !is_among(element, stateless)) complain(element);
        return true;
    }
    int result() const { return result_; }

  private:
    void complain(const Element& element) {
        if (is_among(element, convertible)) {
            refuse(element, std::string("has state that is not replicated: use FTC") +
                                element.class_name() + ", or name it in UNREPLICATED");
        } else if (is_among(element, stateful)) {
            refuse(element,
                   "has state that is not replicated: move it, or name it in UNREPLICATED");
        } else if (element.noutputs() == 0) {
            refuse(element,
                   "lets packets out before their state is replicated: move it behind an FTCEdge, "
                   "or name it in UNREPLICATED");
        } else {
            errh_->warning(
                "%s :: %s is not replicated: if it has no state, name it in UNREPLICATED",
                element.name().c_str(), element.class_name());
        }
    }
    void refuse(const Element& element, const std::string& why) {
        errh_->error("%s :: %s %s", element.name().c_str(), element.class_name(), why.c_str());
        result_ = -1;
    }

    pawl::StateHost& host_;
    const std::set<const Element*>& excused_;
    ErrorHandler* errh_;
    int result_ = 0;
};

}  // namespace

int survey_region(const Element& region, pawl::StateHost& host,
                  const std::set<const Element*>& excused, ErrorHandler* errh, int way_out) {
    Survey survey(host, excused, errh);
    std::set<const Element*> seen{&region};
    std::vector<const Element*> pending{&region};
    for (size_t next = 0; next < pending.size(); ++next) {
        const Element* from = pending[next];
        for (int port = 0; port < from->noutputs(); ++port) {
            if (from == &region && port == way_out) continue;
            Element* element = from->output(port).element();
            if (element != nullptr && seen.insert(element).second && survey.admit(*element)) {
                pending.push_back(element);
            }
        }
    }
    return survey.result();
}

CLICK_ENDDECLS

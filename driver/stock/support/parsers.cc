#include "driver/stock/support/parsers.hh"

#include <click/packet_anno.hh>

namespace pawl::stock {
namespace {

struct Annotation {
    const char* name;
    int offset;
    int size;
};

constexpr Annotation annotations[] = {
    {"AGGREGATE", AGGREGATE_ANNO_OFFSET, AGGREGATE_ANNO_SIZE},
    {"DST_IP", DST_IP_ANNO_OFFSET, DST_IP_ANNO_SIZE},
    {"EXTRA_LENGTH", EXTRA_LENGTH_ANNO_OFFSET, EXTRA_LENGTH_ANNO_SIZE},
    {"EXTRA_PACKETS", EXTRA_PACKETS_ANNO_OFFSET, EXTRA_PACKETS_ANNO_SIZE},
    {"FIX_IP_SRC", FIX_IP_SRC_ANNO_OFFSET, FIX_IP_SRC_ANNO_SIZE},
    {"ICMP_PARAMPROB", ICMP_PARAMPROB_ANNO_OFFSET, ICMP_PARAMPROB_ANNO_SIZE},
    {"PAINT", PAINT_ANNO_OFFSET, PAINT_ANNO_SIZE},
};

}  // namespace

bool AnnotationArg::parse(const String& text, int& offset, const ArgContext& context) const {
    for (const Annotation& annotation : annotations) {
        if (text != annotation.name || annotation.size != size_) continue;
        offset = annotation.offset;
        return true;
    }
    if (BoundedIntArg(0, Packet::anno_size - size_).parse(text, offset)) return true;
    context.error("expected the name or offset of a %d-byte annotation", size_);
    return false;
}

bool AddressListArg::parse(const String& text, Vector<IPAddress>& result,
                           const ArgContext& context) {
    result.clear();
    for (const String& word : split_words(text)) {
        if (!IPAddressArg::parse(word, result.emplace_back(), context)) return false;
    }
    return true;
}

Vector<String> split_words(const String& text) {
    Vector<String> words;
    cp_spacevec(text, words);
    return words;
}

}  // namespace pawl::stock

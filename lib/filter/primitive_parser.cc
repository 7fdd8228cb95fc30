#include "lib/filter/primitive_parser.hh"

#include <algorithm>
#include <netinet/in.h>
#include <utility>

namespace pawl::filter {
namespace {

using Direction = Primitive::Direction;
using Relation = Primitive::Relation;
using Subject = Primitive::Subject;

struct Keyword {
    std::string_view word;
    Subject subject;
    Field field = {};
    std::optional<uint32_t> protocol = {};
};

constexpr Keyword keywords[] = {
    {"host", Subject::host},
    {"net", Subject::net},
    {"proto", Subject::protocol},
    {"port", Subject::port},
    {"opt", Subject::tcp_flags},
    {"frag", Subject::fragment},
    {"unfrag", Subject::whole},
    {"ect", Subject::ecn_capable},
    {"ce", Subject::congested},
    {"vers", Subject::field, {Layer::network, 0, 4}},
    {"hl", Subject::field, {Layer::network, 4, 4}},
    {"tos", Subject::field, tos_field},
    {"dscp", Subject::field, {Layer::network, 8, 6}},
    {"len", Subject::field, {Layer::network, 16, 16}},
    {"id", Subject::field, {Layer::network, 32, 16}},
    {"ttl", Subject::field, {Layer::network, 64, 8}},
    {"win", Subject::field, {Layer::transport, 112, 16}, IPPROTO_TCP},
    {"type", Subject::field, icmp_type_field, IPPROTO_ICMP},
};

constexpr std::pair<std::string_view, Relation> relations[] = {
    {"=", Relation::equal},     {"==", Relation::equal},   {"!=", Relation::unequal},
    {">", Relation::greater},   {"<=", Relation::at_most}, {"<", Relation::less},
    {">=", Relation::at_least},
};

// One thing that a name such as `echo` could stand for.
struct Meaning {
    Subject subject;
    uint32_t value;
    std::optional<uint32_t> protocol;
};

bool is_address(Subject subject) {
    return subject == Subject::host || subject == Subject::net || subject == Subject::ethernet;
}

class PrimitiveParser {
  public:
    PrimitiveParser(Words& words, const Names& names, Primitive& previous)
        : words_(words), names_(names), previous_(previous) {}

    Expression parse() {
        const size_t start = words_.position();
        while (take_qualifier()) previous_ = {};
        if (previous_.subject == Subject::ethernet) header_ = Header::ethernet;
        if (words_.position() > start && words_.accept("[")) take_byte_range();
        if (words_.accept("&")) take_mask();
        const bool has_relation = take_relation();
        if (!take_value() && has_relation) words_.reject("a value");
        if (result_.subject == Subject::none && !result_.value && !result_.protocol) {
            words_.reject(words_.position() == start ? "a test" : "an address, a port or a field");
        }
        if (is_address(result_.subject) && !result_.value) words_.reject("an address");

        try {
            complete();
            Expression result = to_expression(result_);
            remember();
            return negated_ ? Expression::negation(std::move(result)) : result;
        } catch (const SyntaxError& error) {
            throw SyntaxError("'" + words_.text_since(start) + "': " + error.what());
        }
    }

  private:
    enum class Header : uint8_t { unspecified, ip, ethernet };

    bool is_icmp6(const Primitive& primitive) const {
        return names_.is_dual_stack() && primitive.protocol == IPPROTO_ICMPV6;
    }
    // Whether a type's name is one of ICMPv6's, as both are in `icmp6 type echo or toobig`.
    bool speaks_of_icmp6() const { return is_icmp6(result_.protocol ? result_ : previous_); }

    bool take_qualifier() {
        const std::string& word = words_.peek();
        const auto* keyword = std::ranges::find(keywords, word, &Keyword::word);
        if (keyword != std::end(keywords)) {
            set_subject(keyword->subject, keyword->field);
            const bool is_icmp6_type = keyword->field == icmp_type_field && is_icmp6(result_);
            if (keyword->protocol && !is_icmp6_type) set_protocol(*keyword->protocol);
        } else if (word == "src" || word == "dst" || word == "dest") {
            take_direction();
            return true;
        } else if (word == "ip" || word == "ether") {
            if (header_ != Header::unspecified) return false;
            header_ = word == "ip" ? Header::ip : Header::ethernet;
        } else if (word == "not" || word == "!") {
            negated_ = !negated_;
        } else if (const auto all = meanings(word);
                   all.size() == 1 && all[0].subject == Subject::protocol) {
            set_protocol(all[0].value);
        } else {
            return false;
        }
        words_.take();
        return true;
    }

    void take_direction() {
        if (result_.direction != Direction::unspecified) words_.reject("only one 'src' or 'dst'");
        result_.direction = words_.take() == "src" ? Direction::source : Direction::destination;
        const bool joined = words_.peek(1) == "dst" || words_.peek(1) == "dest";
        if (result_.direction != Direction::source || !joined) return;
        if (words_.accept("and", "&&")) result_.direction = Direction::both;
        if (words_.accept("or", "||")) result_.direction = Direction::either;
        if (result_.direction != Direction::source) words_.take();
    }

    void set_subject(Subject subject, Field field) {
        if (result_.subject != Subject::none) words_.reject("a value");
        result_.subject = subject;
        result_.field = field;
    }

    void set_protocol(uint32_t protocol) {
        if (result_.protocol.value_or(protocol) != protocol) words_.reject("only one protocol");
        result_.protocol = protocol;
    }

    // `[POS]`, `[POS:LENGTH]` or `[FIRST,LAST]`.
    void take_byte_range() {
        std::string range;
        while (!words_.done() && words_.peek() != "]") range += words_.take();
        words_.expect("]");
        const size_t split = range.find_first_of(":,");
        const int64_t first = parse_integer(range.substr(0, split)).value_or(-1);
        int64_t length = 1;
        if (split != std::string::npos) {
            length = parse_integer(range.substr(split + 1)).value_or(-1);
            if (range[split] == ',') length -= first - 1;
        }
        const int64_t limit = result_.protocol ? 8191 : 255;
        if (first < 0 || first > limit || length < 1 || first % 4 + length > 4) {
            throw SyntaxError("'[" + range + "]': expected 1 to 4 bytes of one aligned word, " +
                              "at offset " + std::to_string(limit) + " or below");
        }
        set_subject(Subject::field,
                    {result_.protocol ? Layer::transport : Layer::network,
                     static_cast<uint32_t>(first * 8), static_cast<uint32_t>(length * 8)});
        if (names_.is_dual_stack() && !result_.protocol) result_.version = 4;
    }

    void take_mask() {
        const std::string& word = words_.peek();
        if (const auto number = parse_integer(word); number > 0) {
            result_.mask = *number;
        } else if (const auto address = ip_address(word); address > 0U) {
            result_.mask = *address;
            mask_kind_ = Subject::host;
        } else if (const auto ethernet = ethernet_address(word)) {
            result_.mask = *ethernet;
            mask_kind_ = Subject::ethernet;
        } else {
            words_.reject("a mask other than zero");
        }
        words_.take();
    }

    bool take_relation() {
        for (const auto& [spelling, relation] : relations) {
            if (!words_.accept(spelling)) continue;
            result_.relation = relation;
            return true;
        }
        return false;
    }

    bool take_value() {
        const std::string& word = words_.peek();
        if (word == "ip") return false;  // A qualifier, though also the name of protocol 0.
        if (take_ipv6_value()) return true;
        if (const std::vector<Meaning> all = meanings(word); !all.empty()) {
            choose_meaning(all);
        } else if (const auto number = parse_integer(word)) {
            if (*number < INT32_MIN || *number > INT32_MAX) words_.reject("a signed 32-bit number");
            result_.value = static_cast<uint32_t>(*number);
        } else if (const auto ethernet = ethernet_address(word); ethernet && !is_ip_value(word)) {
            set_value(Subject::ethernet, *ethernet);
        } else {
            return take_ip_value();
        }
        words_.take();
        return true;
    }

    bool take_ipv6_value() {
        const std::string& word = words_.peek();
        if (!names_.is_dual_stack() || word.find(':') == std::string::npos) return false;
        const bool is_net = word.find('/') != std::string::npos;
        const std::optional<Prefix> prefix = Prefix::parse(is_net ? word : word + "/128");
        if (!prefix || prefix->address.is_v4()) return false;
        set_value(is_net ? Subject::net : Subject::host, 0);
        result_.version = 6;
        result_.ipv6 = *prefix;
        words_.take();
        return true;
    }

    bool is_ip_value(const std::string& word) const {
        return header_ != Header::ethernet && (names_.address(word) || names_.prefix(word));
    }

    // A name may stand for both an address and its network; only `net` picks the network.
    bool take_ip_value() {
        if (!is_ip_value(words_.peek())) return false;
        if (names_.is_dual_stack()) result_.version = 4;
        const std::string& word = words_.take();
        const std::optional<uint32_t> address = names_.address(word);
        std::optional<Names::Prefix> prefix = names_.prefix(word);
        if (address && words_.accept("mask")) {
            const std::optional<uint32_t> mask = names_.address(words_.peek());
            if (!mask) words_.reject("a netmask");
            words_.take();
            prefix = {*address, *mask};
        } else if (address && (!prefix || result_.subject != Subject::net)) {
            set_value(Subject::host, *address);
            return true;
        }
        if (!prefix) return false;
        set_value(Subject::net, prefix->address);
        netmask_ = prefix->mask;
        return true;
    }

    void set_value(Subject kind, uint64_t value) {
        value_kind_ = kind;
        result_.value = value;
    }

    std::optional<uint32_t> ip_address(const std::string& word) const {
        return header_ == Header::ethernet ? std::nullopt : names_.address(word);
    }

    std::optional<uint64_t> ethernet_address(const std::string& word) const {
        return header_ == Header::ip ? std::nullopt : names_.ethernet_address(word);
    }

    // A host may search its files for a name, which would be most of the work of a long list.
    static bool is_literal(const std::string& word) {
        const Names built_in;
        return parse_integer(word) || built_in.address(word) || built_in.prefix(word) ||
               word.find(':') != std::string::npos;
    }

    std::vector<Meaning> meanings(const std::string& word) const {
        if (word == "tcpudp") return {{Subject::protocol, tcp_or_udp, {}}};
        if (word == "transp") return {{Subject::protocol, any_transport, {}}};
        if (names_.is_dual_stack()) {
            if (word == "icmp6") return {{Subject::protocol, IPPROTO_ICMPV6, {}}};
            if (word == "ip4" || word == "ip6") return {};
        }
        std::vector<Meaning> all;
        if (word.empty() || is_literal(word)) return all;
        const auto add = [&](Subject subject, std::optional<uint32_t> value,
                             std::optional<uint32_t> protocol) {
            if (value) all.push_back({subject, *value, protocol});
        };
        add(Subject::protocol, names_.protocol(word), {});
        add(Subject::port, names_.port(word, IPPROTO_TCP), IPPROTO_TCP);
        add(Subject::port, names_.port(word, IPPROTO_UDP), IPPROTO_UDP);
        add(Subject::tcp_flags, find_number(tcp_flag_names(), word), IPPROTO_TCP);
        if (speaks_of_icmp6()) {
            add(Subject::field, find_number(icmp6_type_names(), word), IPPROTO_ICMPV6);
        } else {
            add(Subject::field, find_number(icmp_type_names(), word), IPPROTO_ICMP);
        }
        return all;
    }

    bool fits_qualifiers(const Meaning& meaning) const {
        if (result_.subject != Subject::none && result_.subject != meaning.subject) return false;
        if (result_.subject == Subject::field && result_.field != icmp_type_field) return false;
        if (!result_.protocol || !meaning.protocol) return true;
        return result_.protocol == meaning.protocol ||
               (result_.protocol == tcp_or_udp && meaning.protocol != IPPROTO_ICMP);
    }

    void choose_meaning(const std::vector<Meaning>& all) {
        const std::string quoted = "'" + words_.peek() + "'";
        for (const Meaning& meaning : all) {
            if (!fits_qualifiers(meaning)) continue;
            if (result_.value &&
                (value_kind_ != meaning.subject || result_.value != meaning.value)) {
                throw SyntaxError(quoted + " is ambiguous; put 'port' or a protocol before it");
            }
            set_value(meaning.subject, meaning.value);
        }
        if (!result_.value) throw SyntaxError(quoted + " means nothing after these qualifiers");
    }

    // Fills in what was left unsaid, and checks what was said against the value.
    void complete() {
        const bool has_direction = result_.direction != Direction::unspecified;
        if (result_.subject == Subject::none) infer_subject();
        if (header_ == Header::unspecified && value_kind_ == Subject::ethernet) {
            header_ = Header::ethernet;
        }
        Subject& subject = result_.subject;
        if (header_ == Header::ethernet && subject == Subject::host) subject = Subject::ethernet;
        if ((header_ == Header::ethernet) != (subject == Subject::ethernet)) {
            throw SyntaxError("expected an Ethernet address");
        }
        if (is_address(subject) ? value_kind_ != subject : is_address(value_kind_)) {
            throw SyntaxError("value is of the wrong kind");
        }
        const Subject mask_kind = subject == Subject::net ? Subject::host : subject;
        if (result_.mask && mask_kind_ != (is_address(subject) ? mask_kind : Subject::none)) {
            throw SyntaxError("mask is of the wrong kind");
        }
        if (has_direction && !is_address(subject) && subject != Subject::port) {
            throw SyntaxError("'src' and 'dst' apply only to addresses and ports");
        }

        if (subject == Subject::net && !result_.mask) result_.mask = netmask_;
        if (subject == Subject::port && !result_.protocol) result_.protocol = tcp_or_udp;
        if (subject == Subject::tcp_flags && !result_.protocol) result_.protocol = IPPROTO_TCP;
        if (subject == Subject::protocol) complete_protocol();
    }

    void infer_subject() {
        Subject& subject = result_.subject;
        if (value_kind_ != Subject::none) {
            subject = value_kind_;
            if (subject == Subject::field) {
                result_.field = icmp_type_field;
                result_.protocol = speaks_of_icmp6() ? int{IPPROTO_ICMPV6} : int{IPPROTO_ICMP};
            }
        } else if (result_.value) {
            subject = previous_.subject;
            result_.field = previous_.field;
            result_.version = previous_.version;
            if (subject != Subject::field && subject != Subject::port &&
                subject != Subject::protocol) {
                throw SyntaxError("a number needs 'port' or a header field before it");
            }
            if (subject == Subject::field && result_.field.layer == Layer::transport) {
                result_.protocol = previous_.protocol;
            }
        } else if (result_.protocol) {
            subject = Subject::protocol;
        }
        if (subject == Subject::port && !result_.protocol) result_.protocol = previous_.protocol;
        if (result_.direction == Direction::unspecified && subject != Subject::field &&
            subject != Subject::protocol) {
            result_.direction = previous_.direction;
        }
    }

    // The protocol may have come as a qualifier or as the value. Afterwards it is the value, and
    // also the qualifier if the test holds for that protocol alone.
    void complete_protocol() {
        if (result_.protocol) {
            if (result_.value.value_or(*result_.protocol) != *result_.protocol) {
                throw SyntaxError("two protocols");
            }
            result_.value = std::exchange(result_.protocol, {});
        } else if (value_kind_ == Subject::none && result_.value > UINT8_MAX) {
            return;  // A number must not pass for tcp_or_udp.
        }
        if (result_.value && result_.relation == Relation::equal && !result_.mask) {
            result_.protocol = static_cast<uint32_t>(*result_.value);
        }
    }

    void remember() {
        previous_ = result_;
        if (result_.subject == Subject::ecn_capable || result_.subject == Subject::congested) {
            previous_.subject = Subject::field;
            previous_.field = tos_field;
        }
    }

    Words& words_;
    const Names& names_;
    Primitive& previous_;
    Primitive result_;
    Header header_ = Header::unspecified;
    Subject value_kind_ = Subject::none;  // None for a bare number, as is mask_kind_.
    Subject mask_kind_ = Subject::none;
    std::optional<uint32_t> netmask_;
    bool negated_ = false;
};

}  // namespace

Expression parse_primitive(Words& words, const Names& names, Primitive& previous) {
    return PrimitiveParser(words, names, previous).parse();
}

}  // namespace pawl::filter

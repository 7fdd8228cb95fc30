// What an operator writes: pipelines, their arguments, and patterns.

#include <click/config.h>
#include <click/args.hh>
#include <click/router.hh>

#include "driver/lang/pipeline.hh"
#include "driver/runtime/scheduler.hh"
#include "lib/base/text.hh"
#include "lib/channel/cipher.hh"
#include "lib/filter/byte_pattern.hh"
#include "lib/filter/dual_stack.hh"
#include "lib/filter/ip_pattern.hh"
#include "lib/firewall/rules.hh"
#include "lib/net/device_name.hh"
#include "tests/fuzz/harness.hh"
#include "tests/unit/transit_packets.hh"

namespace pawl::fuzz {
namespace {

// The real elements open files and devices. These only read their arguments.
class Probe : public Element {
    const char* class_name() const override { return "Probe"; }
    const char* port_count() const override { return "-/-"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override {
        Vector<String> words;
        Element* other = nullptr;
        IPAddress mask;
        return Args(conf, this, errh)
            .read_p("TEXT", text_)
            .read_p("NUMBER", number_)
            .read("ON", on_)
            .read("TIME", time_)
            .read("NET", IPPrefixArg(true), address_, mask)
            .read("ELEMENT", other)
            .read_all("WORD", WordArg(), words)
            .complete();
    }
    void add_handlers() override {
        constexpr int both = Handler::f_read | Handler::f_write;
        add_data_handlers("text", both, &text_);
        add_data_handlers("number", both, &number_);
        add_data_handlers("time", both, &time_);
        add_data_handlers("address", both, &address_);
        add_data_handlers("on", Handler::f_write, &on_);
    }

    String text_;
    int number_ = 0;
    bool on_ = false;
    Timestamp time_;
    IPAddress address_;
};

class PullingProbe final : public Probe {
    const char* class_name() const override { return "Pulling"; }
    const char* port_count() const override { return "1/1-2"; }
    const char* processing() const override { return "h/lh"; }
    const char* flow_code() const override { return "x/xy"; }
};

EXPORT_ELEMENT(Probe)
EXPORT_ELEMENT(PullingProbe)

std::optional<driver::Pipeline> compiled(const std::string& text) {
    try {
        return driver::compile(text, "fuzz", {{"GIVEN", "7"}});
    } catch (const driver::PipelineError& error) {
        require(std::string_view(error.what()).find(':') != std::string::npos, "errors say where");
        return std::nullopt;
    }
}

std::string outline_of(const std::optional<driver::Pipeline>& pipeline) {
    if (!pipeline) return "refused";
    std::string outline;
    for (const auto& element : pipeline->elements) {
        outline += encoded(element.name, element.configuration, element.landmark);
    }
    const auto exists = [&](size_t element) { return element < pipeline->elements.size(); };
    for (const auto& [from, to] : pipeline->connections) {
        require(exists(from.element) && exists(to.element) && from.port >= 0 && to.port >= 0,
                "connections join ports of elements");
        outline += encoded(from.element, from.port, to.element, to.port);
    }
    return outline;
}

void run_pipeline(Input& input) {
    const std::string text(input.text());
    if (text.find("library") != std::string::npos) return;  // It would read this machine's files.
    const auto pipeline = compiled(text);
    if (text.find_first_of("\r\xef") == std::string::npos) {
        std::string saved = "\xef\xbb\xbf";
        for (const char each : text) saved += each == '\n' ? "\r\n" : std::string(1, each);
        require(outline_of(compiled(saved)) == outline_of(pipeline), "CRLF and a BOM do no harm");
    }
    if (!pipeline || pipeline->elements.size() > 200) return;
    driver::Scheduler scheduler(1);
    Router router(scheduler);
    SilentErrorHandler errors;
    const bool configured = router.configure(*pipeline, &errors);
    require(configured == (errors.nerrors() == 0), "a refusal has a message");
}

Seeds pipeline_seeds() {
    return {
        "a :: Probe(\"x\\<41>\", 0x10, ON true, TIME 1.5ms, NET 10.0.0.0/8) -> b :: Probe;\n",
        "define($N 3, $M '$N');\na, b :: Probe(${M-none}, $(N), WORD $GIVEN); // note\n"
        "a [0, 1] => [1, 0] b; /* more */ b -> Pulling -> Probe(ELEMENT a);",
        "elementclass Pair { $x, SIZE $s, __REST__ $r | input -> Probe($x, $s, $r) -> output;\n"
        "|| input [1] -> output; input -> Probe; ... }\nProbe -> Pair(a, SIZE 2, ON 1) -> Probe",
        "require(package \"pawl\", compact_config);\n# 20 \"other.click\"\nelementclass P Probe;\n"
        "s :: P => ( [0] -> P -> [0]; [1] -> [1] ) => { input -> q :: P; input [1] -> q };\n"
        "s [2,] -> x/y@1 :: P;"};
}

// Any text that parses must print as text that parses alike.
template <class T>
void check_printing(std::string_view text) {
    const auto value = T::parse(text);
    if (!value) return;
    const auto again = T::parse(value->to_string());
    require(again && encoded(*again) == encoded(*value), "an address survives printing");
}

template <class T>
void check_unparsing(const String& text) {
    T value{};
    T again{};
    if (!DefaultArg<T>().parse(text, value)) return;
    String printed;
    if constexpr (std::is_integral_v<T>) {
        printed = String(value);
    } else {
        printed = value.unparse();
    }
    require(DefaultArg<T>().parse(printed, again) && again == value, "a value survives printing");
}

void check_device_name(std::string_view text) {
    try {
        const DeviceName name = DeviceName::parse(text);
        name.interface();
        name.port_number();
        name.is_pci_address();
        name.driver_option("iface");
    } catch (const std::runtime_error& error) {
        require(*error.what() != 0, "a refusal has a message");
    }
}

void check_saved_text(std::string_view saved) {
    note_on_lookalike(saved);
    if (saved.find('\0') != std::string_view::npos) return;
    const std::string plain = plain_text(saved);
    require(plain.find('\r') == std::string::npos && plain_text(plain) == plain,
            "text becomes plain");
}

void run_arguments(Input& input) {
    const String text(std::string(input.text()));
    require(cp_unquote(cp_quote(text)) == text, "quoting can be undone");
    Vector<String> parts;
    cp_argvec(cp_quote(text) + ", last", parts);
    require(parts.size() == 2, "quoted text is one argument");
    cp_argvec(text, parts);
    cp_spacevec(text, parts);
    String word;
    String rest = cp_unquote(text);
    cp_keyword(cp_uncomment(text), &word, &rest);
    cp_shift_spacevec(rest);
    WordArg::parse(text, word);

    check_unparsing<int64_t>(text);
    check_unparsing<uint16_t>(text);
    check_unparsing<bool>(text);
    check_unparsing<IPAddress>(text);
    check_unparsing<EtherAddress>(text);
    int bounded = 5;
    BoundedIntArg(-3, 300).parse(text, bounded);
    require(bounded >= -3 && bounded <= 300, "a bounded number is in bounds");
    double real = 0;
    uint32_t count = 0;
    Timestamp time;
    IPAddress address;
    IPAddress mask;
    DoubleArg::parse(text, real);
    SecondsArg().parse(text, real);
    SecondsArg(6).parse(text, count);
    if (TimestampArg(true).parse(text, time)) time.unparse();
    IPPrefixArg(true).parse(text, address, mask);

    check_printing<IpAddress>(input.text());
    check_printing<Prefix>(input.text());
    check_printing<Endpoint>(input.text());
    check_device_name(input.text());
    check_saved_text(input.text());
    channel::parse_key(input.text());
}

Seeds argument_seeds() {
    return {"-0x7f",
            "1.5e3 ms",
            "10.0.0.1/255.0.0.0",
            "2001:db8::1/64",
            "[::ffff:1.2.3.4]:80",
            "02:00:00:00:00:01",
            "KEY \"a\\n\\101\\x41\\<41 /* b */ 42>\" 'c', d // e",
            "af_xdp:eth0+queues=2+coalesce=false+x=1",
            "dpdk:0000:00:01.0+mtu=9000",
            "memif:/run/x+role=server",
            std::string(64, 'a') + "\n"};
}

// What a pattern means, with no graph, shortcut or index.
bool is_true_of(const filter::Expression& pattern, const filter::Layers& packet) {
    using Kind = filter::Expression::Kind;
    const auto holds = [&](const filter::Expression& part) { return is_true_of(part, packet); };
    const auto& parts = pattern.operands;
    switch (pattern.kind) {
        case Kind::negation: return !holds(parts[0]);
        case Kind::all: return std::ranges::all_of(parts, holds);
        case Kind::any: return std::ranges::any_of(parts, holds);
        case Kind::choice: return holds(parts[holds(parts[0]) ? 1 : 2]);
        case Kind::test: break;
    }
    const filter::Test& test = pattern.test;
    const auto word = packet.read(test.layer, test.offset, test.mask);
    if (!word) return test.when_short;
    return test.greater ? *word > test.value : *word == test.value;
}

void check_program(const std::vector<filter::Rule>& rules, const filter::Layers& packet) {
    const auto first = std::ranges::find_if(
        rules, [&](const filter::Rule& rule) { return is_true_of(rule.pattern, packet); });
    const int verdict = first == rules.end() ? filter::drop : first->verdict;
    require(filter::Program(rules).match(packet) == verdict, "the first matching rule decides");
    // A longer list gets an index.
    std::vector<filter::Rule> longer(17, {filter::Expression::constant(false)});
    longer.insert(longer.end(), rules.begin(), rules.end());
    require(filter::Program(longer).match(packet) == verdict, "an index changes no verdict");
}

// An IP packet, and then a rule in each step.
void run_patterns(Input& input) {
    const std::vector<Input> steps = input.steps();
    if (steps.empty()) return;
    const filter::DualStackNames<filter::Names> names;
    std::vector<filter::Rule> rules;
    const auto add = [&](auto parse) {
        try {
            rules.push_back({parse(), static_cast<int>(rules.size())});
        } catch (const filter::SyntaxError& error) {
            require(*error.what() != 0, "a refusal has a message");
        }
    };
    for (const Input& step : std::span(steps).subspan(1)) {
        add([&] { return filter::parse_byte_pattern(step.text()); });
        add([&] { return filter::parse_ip_pattern(step.text(), names); });
        add([&] { return filter::parse_ip_rule(step.text()).pattern; });
        add([&] {
            firewall::Rules(std::array{std::string(step.text())}, names).report();
            return filter::Expression::constant(false);
        });
    }
    const Bytes packet = steps[0].rest();
    if (const auto ip = IpView::parse(packet)) {
        return check_program(rules, filter::DualStackLayers(packet, *ip).layers());
    }
    check_program(rules, {packet, packet, packet});
}

Seeds pattern_seeds() {
    using transit::endpoint;
    return {script({text_of(transit::tcp(endpoint("10.0.0.1:99"), endpoint("10.0.1.2:80"), 2)),
                    "0/46 !9/06 12/0a??%ff0f", "udp or (dst port > 1023 && !syn) ? ttl < 5 : frag",
                    "deny src or dst net 10.2.0.0/16", "allow tcp opt ack and ip[8:2] & 0xff == 6",
                    "1 icmp type echo or ip tos 4 or ip hl >= 6", "tcp dst port www or 443", "-"}),
            script({text_of(transit::udp(endpoint("[fd00::1]:53"), endpoint("[fd00:1::2]:7"))),
                    "inbound allow icmp6 type 128", "src ether host 02:00:00:00:00:01",
                    "ip proto != udp and dst net 10.0.0.0 mask 255.0.0.0",
                    "ip6 and src host fd00::2 or dst net fd00:1::/32 and udp port domain"})};
}

}  // namespace

Harnesses language_target() {
    return {{"language.pipeline", run_pipeline, pipeline_seeds},
            {"language.arguments", run_arguments, argument_seeds},
            {"language.patterns", run_patterns, pattern_seeds, 1200}};
}

}  // namespace pawl::fuzz

// The control socket's protocol.

#include <click/config.h>
#include <click/router.hh>

#include "driver/control/control_session.hh"
#include "driver/lang/pipeline.hh"
#include "driver/runtime/scheduler.hh"
#include "tests/fuzz/harness.hh"

namespace pawl::fuzz {
namespace {

// Its elements are language.cc's.
std::string control_answers(Bytes sent, size_t piece, bool read_only) {
    static const driver::Pipeline pipeline =
        driver::compile("a :: Probe(first, 1) -> b :: { input -> c :: Probe };", "fuzz", {});
    driver::Scheduler scheduler(1);
    Router router(scheduler);
    require(router.configure(pipeline, ErrorHandler::silent_handler()), "the pipeline loads");
    driver::ControlSession session(router, read_only);
    const auto serve = [&] {
        while (session.step()) {
        }
    };
    for_each_piece(sent, piece, [&](Bytes part) {
        session.receive(as_text(part));
        serve();
    });
    session.receive_end();
    serve();
    require(session.closed(), "a session ends with its input");
    Element* written = router.find("a");
    require(!read_only || Router::handler(written, "text")->call_read(written) == "first",
            "a read-only client changes nothing");
    return session.output();
}

// As a client would read them: nothing that it sent may come back as a line of its own.
void check_reply_lines(std::string_view replies) {
    for (bool is_greeting = true; !replies.empty(); is_greeting = false) {
        const size_t end = replies.find_first_of("\r\n");
        require(end != std::string::npos && replies.substr(end, 2) == "\r\n", "lines end in CRLF");
        const std::string line(replies.substr(0, end));
        replies.remove_prefix(end + 2);
        if (line.starts_with("DATA ")) {
            const size_t size = std::stoul(line.substr(5));
            require(size <= replies.size(), "data is as long as announced");
            replies.remove_prefix(size);
        } else if (!is_greeting) {
            require(line.size() > 3 && line.find_first_not_of("0123456789") == 3 &&
                        (line[3] == ' ' || line[3] == '-'),
                    "each line starts with a code");
        }
    }
}

void run_control_session(Input& input) {
    const bool read_only = input.flag();
    const size_t piece = 1 + input.byte();
    const std::string answers = control_answers(input.rest(), SIZE_MAX / 2, read_only);
    check_reply_lines(answers);
    require(control_answers(input.rest(), piece, read_only) == answers,
            "the answers do not depend on how the input is cut");
}

Seeds control_session_seeds() {
    Seeds seeds;
    for (const uint8_t read_only : {0, 1}) {
        for (const char* commands :
             {"READ a.text\r\nWRITE a.number 5\r\nread b/c.config\nCHECKWRITE a.on\r\nQUIT\r\n",
              "WRITEDATA a.text 5\r\nab\r\ncREADDATA a.text 1\r\nxHELP\r\nCHECKREAD list",
              "WRITEUNTIL a.text END\r\none\r\nEND\r\nREADUNTIL 1.ports\r\n\r\nGET flatconfig\r\n",
              "SET a.time 1.5s\r\nREAD a.time\r\nWRITE stop 2\r\nREAD a.handlers\r\nLLRPC x\r\n"}) {
            seeds.push_back(chars({read_only, 2}) + commands);
        }
    }
    return seeds;
}

}  // namespace

Harnesses control_target() {
    return {{"control.session", run_control_session, control_session_seeds}};
}

}  // namespace pawl::fuzz

#pragma once

#include <click/config.h>
#include <click/element.hh>
#include <click/timer.hh>

#include "driver/runtime/scheduler.hh"

namespace pawl::driver {

/*
=c
DriverManager(INSTRUCTION, ...)

=s control
runs a script that decides when the driver stops

=d
The instructions run in order from the start, and the driver stops after the last. A request to
stop, such as a source's with C<STOP true>, ends the present C<pause> or C<wait> instead of
stopping the driver. On SIGINT or SIGTERM the remaining instructions run without waiting.

=over

=item pause [COUNT], wait_stop [COUNT], wait

Waits for COUNT requests to stop (default 1).

=item wait TIME, wait_time TIME, wait_for TIME

Waits for TIME.

=item write HANDLER [VALUE]

Calls a write handler.

=item read HANDLER

Prints a handler's name and value on standard error.

=item print [>FILE | >>FILE] HANDLER | "TEXT"

Prints a handler's value, or text, as a line on standard output or in FILE. C<printn> adds no
newline.

=item stop

Stops the driver.

=back

C<$(HANDLER)> in an instruction stands for that handler's value. Click's other script instructions
(variables, labels, arithmetic) are errors here. After an instruction fails the script goes on,
and the exit status is 1.
*/
class DriverManager final : public Element, private StopPolicy {
  public:
    const char* class_name() const override { return "DriverManager"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    int initialize(ErrorHandler* errh) override;
    void run_timer(Timer*) override;

  private:
    enum class Verb : uint8_t { pause, wait, write, read, print, printn, stop };
    struct Instruction {
        Verb verb;
        String operand;
        uint32_t count = 1;
        Timestamp time{};
    };

    void add_instruction(String text, ErrorHandler* errh);
    void stop_requested() override;
    void interrupted() override;
    void resume();
    void perform(const Instruction& instruction, ErrorHandler* errh);
    void write(const String& operand, ErrorHandler* errh);
    void read(const String& operand, ErrorHandler* errh);
    void print(String operand, bool newline, ErrorHandler* errh);
    String expand(const String& text, ErrorHandler* errh) const;

    std::vector<Instruction> script_;
    size_t next_ = 0;
    uint32_t requests_awaited_ = 0;
    bool started_ = false;
    bool hurrying_ = false;
    Timer timer_{this};
};

}  // namespace pawl::driver

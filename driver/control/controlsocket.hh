#pragma once

#include <click/config.h>
#include <click/element.hh>
#include <click/timer.hh>

#include <map>

#include "driver/control/control_session.hh"
#include "driver/control/listener.hh"

namespace pawl::driver {

/*
=c
ControlSocket(UNIX, FILENAME [, READONLY])
ControlSocket(TCP, PORT [, READONLY, LOCALHOST])

=s control
lets other programs call handlers

=d
Speaks version 1.3 of Click's ControlSocket protocol, less LLRPC. The first argument is TYPE. The
protocol has no authentication.

A socket file that a killed process left behind is replaced; a live one is an error.
A PORT that ends in C<+> moves on to the next free port, and says which.

It serves 64 clients at once, and takes 1 MiB in one request. A client that does not read its
answers is not served further until it does, and holds up nothing else.

=over

=item READONLY

Boolean. Refuse every write. Default false.

=item LOCALHOST

Boolean. Listen on 127.0.0.1 only. Default true, where Click's default is false.

=back

=h port read-only
The TCP port.

=h filename read-only
The Unix socket's path.

=h refused read-only
Clients turned away because there were too many, or cut off for too large a request.
*/
class ControlSocket final : public Element {
  public:
    const char* class_name() const override { return "ControlSocket"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void selected(int fd, int mask) override;
    void run_timer(Timer*) override;

  private:
    struct Client {
        FileDescriptor socket;
        ControlSession session;
        int awaited = SELECT_READ;
    };

    int listen_on_port(ErrorHandler* errh);
    void accept_client();
    int serve(Client& client);

    String path_;  // Empty for TCP.
    uint16_t port_ = 0;
    bool next_free_port_ = false;
    bool read_only_ = false;
    bool localhost_ = true;
    Listener listener_;
    Timer accept_again_{this};
    std::map<int, Client> clients_;
    uint64_t refused_ = 0;
};

}  // namespace pawl::driver

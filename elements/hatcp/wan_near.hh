#pragma once

#include <click/config.h>

#include "elements/hatcp/wan_end.hh"

CLICK_DECLS

/*
=c

WANNear(STACK, PORT, BACKEND, KEYFILE [, I<keywords> CACHE, WINDOW, LEVEL, MAX_STREAMS, TIMEOUT,
TUNNELS])

=s pawl

the clients' end of a WAN accelerator

=d

Listens on PORT of the HATCP element STACK, and carries each client's connection as a stream to the
WANFar at BACKEND, an address and port. Streams share a tunnel, which the first client opens. In
both directions, bytes that have crossed that tunnel before go as references, and the rest are
compressed. Nothing waits for more data. Half-closes and resets are passed on, after the bytes that
came before them.

The tunnel is authenticated, and not encrypted. A damaged frame resets its stream. A tunnel that
breaks resets all its streams, and the next one starts with empty caches.

Each shard has its own tunnels, caches and limits.

=over 8

=item KEYFILE

Required. A file of 64 hex digits, the same at both ends.

=item CACHE

Bytes that a tunnel remembers of each direction, from 1 MiB to 1 GiB. Both ends use the smaller of
their two settings. Default 67108864.

=item WINDOW

Bytes that a stream may have on their way to this end, from 64 KiB to 8 MiB. With more than 16
streams it shrinks in proportion, to no less than 64 KiB. A stream moves at most that much in a
round trip. Default 2097152.

=item LEVEL

The zstd level for what this end sends, from 1 to 9, or 0 for none. Default 3.

=item MAX_STREAMS

Further clients are reset. At most 16384. Default 4096.

=item TIMEOUT

A tunnel is closed after this much silence, or if its handshake takes this long. Each end pings
every 2 s. From 5s to 1h. Default 30s.

=item TUNNELS

How many tunnels the clients are dealt to, by their address. At most 256. Default 1.

=back

=h streams, streams_refused, streams_reset read-only

Streams opened, turned away at MAX_STREAMS, and ended by a reset.

=h tunnels, tunnels_refused, tunnels_broken read-only

Tunnels opened, turned away at MAX_TUNNELS, and ended.

=h connect_failures read-only

Connections to BACKEND that failed.

=h handshake_failures read-only

Connections whose other end did not prove the key.

=h damaged_frames read-only

Frames that failed a check.

=h bytes_encoded, bytes_decoded read-only

Streams' bytes into and out of tunnels.

=h bytes_deduplicated read-only

The part of C<bytes_encoded> that went as references.

=h bytes_sent, bytes_received read-only

Tunnels' bytes, with all framing.

=h open_streams, open_tunnels, buffered_bytes, cached_bytes read-only

Gauges. C<buffered_bytes> wait for a reader.

=h last_error read-only

Why the last tunnel ended or the last frame was refused, on one line for each shard.

=h metrics read-only

All the counters and gauges, for Prometheus.

=e

  ha :: HATCP(DEV eth0, VIP 10.77.0.100/24, GATEWAY 10.77.0.254, SYNC 10.78.0.1:7400,
              PEER 10.78.0.2:7400, KEYFILE /etc/pawl/key);
  WANNear(ha, PORT 80, BACKEND 10.76.0.100:7500, KEYFILE /etc/pawl/tunnel-key);
  PawlFromDevice(eth0, CLAIM ha) -> ha -> PawlToDevice(eth0);

=a WANFar, HATCP
*/
class WANNear final : public WANEnd {
  public:
    WANNear();

    const char* class_name() const override { return "WANNear"; }
};

CLICK_ENDDECLS

// The FTC paper's Ch-n: a chain of N monitors. It starts as ch-rec.click does.

require(library node.click);

// The same on every machine.
define($N           2,                // From 1 to 8.
       $SHARING     1,                // How many threads share one counter.
       $FAILURES    1,                // How many machines may die at once, from 0 to 4.
       $MTU         1500,
       $INSIDE      10.77.0.1/24,     // The chain's own addresses. No host may have them.
       $OUTSIDE     10.79.0.1/24,
       $GATEWAY     0.0.0.0,          // The default route, on the outside.
       $BUMP        false);           // A bump in the wire, which has no addresses, or a router.

// For each machine.
define($INSIDE_DEV  eth0,
       $OUTSIDE_DEV eth1,
       $RING_DEV    eth2,             // Its MTU must be at least MTU + 128.
       $CONTROL     10.78.0.1:7500,   // An address of this host, where pawlctl reaches the node.
       $METRICS     off,              // For Prometheus: a port on 127.0.0.1, or ADDRESS:PORT.
       $KEYFILE     /etc/pawl/key);   // 64 hex digits, the same on all: pawlctl keygen

ha :: FTCNode(DEV $RING_DEV, CONTROL $CONTROL, KEYFILE "$KEYFILE", FAILURES $FAILURES, MTU $MTU,
              MIDDLEBOXES $N);
metrics :: PawlMetrics($METRICS);
ring :: FTCRing($RING_DEV) -> ha -> ring;
inside :: FTCSide(ha, inside, $INSIDE_DEV, ADDRESS $INSIDE, MTU $MTU, BUMP $BUMP);
outside :: FTCSide(ha, outside, $OUTSIDE_DEV, ADDRESS $OUTSIDE, MTU $MTU, BUMP $BUMP,
                   GATEWAY $GATEWAY);

// A region with no position runs at every one, each with its own state.
every :: FTCRegion(ha);
every [0, 1] => monitor :: FTCMonitor(SHARING $SHARING) [0, 1] => every;

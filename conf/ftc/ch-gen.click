// The FTC paper's Ch-Gen: two middleboxes that write state for every packet. It starts as
// ch-rec.click does.

require(library node.click);

// The same on every machine.
define($STATE_SIZE  64,               // Bytes that each middlebox writes for a packet.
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

ha :: FTCNode(DEV $RING_DEV, CONTROL $CONTROL, KEYFILE "$KEYFILE", FAILURES $FAILURES, MTU $MTU);
metrics :: PawlMetrics($METRICS);
ring :: FTCRing($RING_DEV) -> ha -> ring;
inside :: FTCSide(ha, inside, $INSIDE_DEV, ADDRESS $INSIDE, MTU $MTU, BUMP $BUMP);
outside :: FTCSide(ha, outside, $OUTSIDE_DEV, ADDRESS $OUTSIDE, MTU $MTU, BUMP $BUMP,
                   GATEWAY $GATEWAY);

first :: FTCRegion(ha, 0);
first [0, 1] => gen1 :: FTCGen($STATE_SIZE) [0, 1] => first;

second :: FTCRegion(ha, 1);
second [0, 1] => gen2 :: FTCGen($STATE_SIZE) [0, 1] => second;

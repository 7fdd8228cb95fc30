// The FTC paper's Ch-Rec: a firewall, a monitor and a NAT, on three machines that keep copies of
// each other's state. Run it on those and on any spares, each with its own CONTROL:
//
//     pawl -u /run/pawl.sock ch-rec.click CONTROL=10.78.0.1:7500 KEYFILE=/etc/pawl/key
//
// Each starts as a spare. `pawlctl chain start` gives them their positions.

require(library node.click);
require(library nat.click);

// The same on every machine.
define($NAT         10.79.0.100,      // The public address.
       $FAILURES    1,                // How many machines may die at once, from 0 to 4.
       $MTU         1500,
       $INSIDE      10.77.0.1/24,     // The chain's own addresses. No host may have them.
       $OUTSIDE     10.79.0.1/24,
       $GATEWAY     0.0.0.0);         // The default route, on the outside.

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
inside :: FTCSide(ha, inside, $INSIDE_DEV, ADDRESS $INSIDE, MTU $MTU);
outside :: FTCSide(ha, outside, $OUTSIDE_DEV, ADDRESS $OUTSIDE, MTU $MTU, GATEWAY $GATEWAY,
                   PROXY $NAT);

// Port 0 carries packets outward, and port 1 their replies.
first :: FTCRegion(ha, 0);
first [0, 1] => firewall :: FTCFirewall(allow src net $INSIDE, deny all) [0, 1] => first;

second :: FTCRegion(ha, 1);
second [0, 1] => monitor :: FTCMonitor [0, 1] => second;

third :: FTCRegion(ha, 2);
third [0, 1] => nat :: SimpleNAT($NAT) [0, 1] => third;

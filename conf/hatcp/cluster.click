// A TCP proxy on one to eight machines that share an address. All of them serve, and each holds a
// replica of another's connections. Make their ports one LACP bond on the switch, and run this on
// each, with its own SYNC:
//
//     pawl -u /run/pawl.sock cluster.click DEV=eth0 VIP=10.77.0.100/24 PORT=80 \
//         BACKEND=10.77.0.20:80 SYNC=10.78.0.1:7400 KEYFILE=/etc/pawl/key \
//         'CLUSTER=10.78.0.1:7400 10.78.0.2:7400 10.78.0.3:7400'
//
// Any other function can stand in TCPProxy's place. See docs/cluster.md.

require(package "pawl");

// The same on all machines.
define($CLUSTER   10.78.0.1:7400 10.78.0.2:7400 10.78.0.3:7400,   // Every SYNC, in one order.
       $LACP      true,             // False on a switch with no bond: one node takes all frames.
       $REPLICAS  1,                // How many other nodes hold each connection.
       $VIP       10.77.0.100/24,   // IPv4, IPv6 or one of each. No host may have it.
       $PORT      80,
       $BACKEND   10.77.0.20:80,
       $GATEWAY   0.0.0.0,          // Needed for clients or a backend outside VIP's network.
       $SOURCES,                    // Addresses to connect to the backend from, in place of VIP.
       $MTU       0,                // 0 is DEV's.
       $WITNESS,                    // The LISTEN of a further machine that runs witness.click.
       $STRICT    false);           // A group stops serving while no replica is in sync.

// Also the same on all machines: see docs/proxy.md.
define($PROXY_PROTOCOL  none,
       $CONNECT_TIMEOUT 0,
       $IDLE_TIMEOUT    0,
       $TRANSPARENT     false);

// For each machine.
define($DEV       eth0,
       $SYNC      10.78.0.1:7400,   // Off the bond. With n nodes, the n ports above it are used too.
       $REBALANCE false,            // Move sessions away while this node has the most.
       $HEARTBEAT 20ms,
       $TIMEOUT   80ms,             // This much silence on the sync network is a death.
       $VLAN      0,                // An 802.1Q tag. 0 is none.
       $PROBE     true,             // False where the network answers ARP for every address.
       $METRICS   off,              // For Prometheus: a port on 127.0.0.1, or ADDRESS:PORT.
       $SEAL      false,            // True encrypts the mirrored frames too.
       $KEYFILE   /etc/pawl/key);   // 64 hex digits, the same on all: pawlctl keygen

// These belong to a pair. They are here so that setting one is an error, and is not passed over.
define($PEER, $SHARDS 1, $MAC virtual, $SNOOP false, $HOOK);

ha :: HATCP(DEV $DEV, VIP "$VIP", GATEWAY "$GATEWAY", SOURCES "$SOURCES", MTU $MTU,
            VLAN $VLAN, PROBE $PROBE, SYNC $SYNC, KEYFILE "$KEYFILE",
            CLUSTER "$CLUSTER", LACP $LACP, REPLICAS $REPLICAS, REBALANCE $REBALANCE,
            WITNESS "$WITNESS", STRICT $STRICT, HEARTBEAT $HEARTBEAT, TIMEOUT $TIMEOUT,
            SEAL $SEAL, PEER "$PEER", SHARDS $SHARDS, MAC $MAC, SNOOP $SNOOP, HOOK "$HOOK");

// Add a line like this for each further port.
proxy :: TCPProxy(ha, PORT $PORT, BACKEND $BACKEND, PROXY_PROTOCOL $PROXY_PROTOCOL,
                  CONNECT_TIMEOUT $CONNECT_TIMEOUT, IDLE_TIMEOUT $IDLE_TIMEOUT,
                  TRANSPARENT $TRANSPARENT);

metrics :: PawlMetrics($METRICS);

from :: PawlFromDevice($DEV, CLAIM ha) -> ha -> to :: PawlToDevice($DEV);

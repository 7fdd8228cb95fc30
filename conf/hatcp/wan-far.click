// The server's end of a WAN accelerator, whose other end is wan-near.click. Run it on two
// machines, with SYNC and PEER swapped on the second:
//
//     pawl -u /run/pawl.sock wan-far.click DEV=eth0 VIP=10.76.0.100/24 GATEWAY=10.76.0.254 \
//         PORT=7500 BACKEND=10.76.0.20:80 SYNC=10.78.0.3:7400 PEER=10.78.0.4:7400 \
//         KEYFILE=/etc/pawl/key TUNNEL_KEYFILE=/etc/pawl/tunnel-key

require(package "pawl");

// The same on all machines.
define($VIP       10.77.0.101/24,   // IPv4, IPv6 or one of each. Neither host may have it.
       $PORT      7500,             // For tunnels.
       $BACKEND   10.77.0.20:80,    // The server. Nothing else can be reached.
       $GATEWAY   0.0.0.0,          // Needed for clients or a backend outside VIP's network.
       $SOURCES,                    // Addresses to connect to the backend from, in place of VIP.
       $MTU       0,                // 0 is DEV's.
       $SHARDS    auto,             // One on each thread of -j. Shard n uses SYNC's port plus n.
       $WITNESS,                    // The LISTEN of a third machine that runs witness.click.
       $STRICT    false);           // Stop serving while no replica is in sync.

// Also the same on all machines of this end: see docs/wan.md.
define($CACHE          67108864,    // Bytes for each direction of a tunnel.
       $WINDOW         2097152,     // Bytes that one stream may have on their way here.
       $LEVEL          3,           // Of zstd. 0 is no compression.
       $MAX_STREAMS    4096,
       $TUNNEL_TIMEOUT 30s,
       $MAX_TUNNELS    16);

// For each machine.
define($DEV       eth0,
       $SYNC      10.78.0.1:7400,   // An address of this host, on any interface.
       $PEER      10.78.0.2:7400,   // The SYNC of one to three others.
       $PRIORITY  100,              // Of empty nodes, the highest starts as the primary.
       $HEARTBEAT 20ms,
       $TIMEOUT   80ms,             // This much silence on both links is a death.
       $METRICS   off,              // For Prometheus: a port on 127.0.0.1, or ADDRESS:PORT.
       $SEAL      false,            // True encrypts the mirrored frames too.
       $KEYFILE   /etc/pawl/key);   // 64 hex digits, the same on all: pawlctl keygen

// For networks that need them: see docs/networks.md.
define($VLAN         0,             // An 802.1Q tag. 0 is none.
       $MAC          virtual,       // Or own, where the network filters unknown MAC addresses.
       $PROBE        true,          // False where the network answers ARP for every address.
       $UNICAST      false,         // True where the network drops broadcasts.
       $SNOOP        false,         // True where the switch gives replicas the clients' frames too.
       $HOOK,                       // A program to run as HOOK ROLE EPOCH ADDRESS...
       $HOOK_TIMEOUT 30s);

ha :: HATCP(DEV $DEV, VIP "$VIP", GATEWAY "$GATEWAY", SOURCES "$SOURCES", MTU $MTU,
            VLAN $VLAN, MAC $MAC, PROBE $PROBE, HOOK "$HOOK", HOOK_TIMEOUT $HOOK_TIMEOUT,
            SYNC $SYNC, PEER "$PEER", PRIORITY $PRIORITY, KEYFILE "$KEYFILE",
            WITNESS "$WITNESS", STRICT $STRICT, SHARDS $SHARDS, UNICAST $UNICAST, SNOOP $SNOOP,
            HEARTBEAT $HEARTBEAT, TIMEOUT $TIMEOUT, SEAL $SEAL);

// The key that both ends share. With one of its own, neither end holds the other's KEYFILE.
define($TUNNEL_KEYFILE $KEYFILE);

wan :: WANFar(ha, PORT $PORT, BACKEND $BACKEND, KEYFILE "$TUNNEL_KEYFILE",
              CACHE $CACHE, WINDOW $WINDOW, LEVEL $LEVEL, MAX_STREAMS $MAX_STREAMS,
              TIMEOUT $TUNNEL_TIMEOUT, MAX_TUNNELS $MAX_TUNNELS);

metrics :: PawlMetrics($METRICS);

from :: PawlFromDevice($DEV, CLAIM ha) -> ha -> to :: PawlToDevice($DEV);

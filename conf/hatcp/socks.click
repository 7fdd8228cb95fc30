// A SOCKS5 server whose connections survive the death of its machine. Run it on two machines, with
// SYNC and PEER swapped on the second:
//
//     pawl -u /run/pawl.sock socks.click DEV=eth0 VIP=10.77.0.100/24 PORT=1080 \
//         SYNC=10.78.0.1:7400 PEER=10.78.0.2:7400 KEYFILE=/etc/pawl/key
//
// Without USERS or RULES, anyone who can reach it may use it.

require(package "pawl");

// The same on all machines.
define($VIP       10.77.0.100/24,   // IPv4, IPv6 or one of each. Neither host may have it.
       $PORT      1080,
       $GATEWAY   0.0.0.0,          // Needed for clients or servers outside VIP's network.
       $SOURCES,                    // Addresses to connect to servers from, in place of VIP.
       $MTU       0,                // 0 is DEV's.
       $SHARDS    auto,             // One on each thread of -j. Shard n uses SYNC's port plus n.
       $WITNESS,                    // The LISTEN of a third machine that runs witness.click.
       $STRICT    false);           // Stop serving while no replica is in sync.

// Also the same on all machines: see docs/socks.md.
define($USERS,                      // A file of NAME:PASSWORD lines. Clients must then log in.
       $RULES             allow all,
       $HANDSHAKE_TIMEOUT 10s,
       $LOOKUP_TIMEOUT    10s,
       $CONNECT_TIMEOUT   20s,      // 0 leaves it to TCP.
       $IDLE_TIMEOUT      0,        // 0 is never.
       $CACHE_TIME        30s,      // For the addresses of a name.
       $LOOKUP_THREADS    16);

// Each machine's own, but off on all or on none. Or kernel or element: see docs/acceltcp.md.
define($OFFLOAD off);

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

socks :: SOCKSProxy(ha, PORT $PORT, USERS "$USERS", RULES "$RULES",
                    HANDSHAKE_TIMEOUT $HANDSHAKE_TIMEOUT, LOOKUP_TIMEOUT $LOOKUP_TIMEOUT,
                    CONNECT_TIMEOUT $CONNECT_TIMEOUT, IDLE_TIMEOUT $IDLE_TIMEOUT,
                    CACHE_TIME $CACHE_TIME, LOOKUP_THREADS $LOOKUP_THREADS);

accel :: AccelTCP(ha, OFFLOAD $OFFLOAD);

metrics :: PawlMetrics($METRICS);

from :: PawlFromDevice($DEV, CLAIM ha) -> ha -> to :: PawlToDevice($DEV);

// A TCP proxy whose connections survive the death of its machine. Run it on two machines, with
// SYNC and PEER swapped on the second:
//
//     pawl -u /run/pawl.sock proxy.click DEV=eth0 VIP=10.77.0.100/24 PORT=80 \
//         BACKEND=10.77.0.20:80 SYNC=10.78.0.1:7400 PEER=10.78.0.2:7400 KEYFILE=/etc/pawl/key
//
// For more replicas, list all the other machines: 'PEER=10.78.0.2:7400 10.78.0.3:7400'.

require(package "pawl");

// The same on all machines.
define($VIP       10.77.0.100/24,   // IPv4, IPv6 or one of each. Neither host may have it.
       $PORT      80,
       $BACKEND   10.77.0.20:80,
       $GATEWAY   0.0.0.0,          // Needed for clients or a backend outside VIP's network.
       $SOURCES,                    // Addresses to connect to the backend from, in place of VIP.
       $MTU       0,                // 0 is DEV's.
       $GSO       true,             // Send frames of up to 64 KiB, for DEV to segment.
       $SHARDS    auto,             // One on each thread of -j. Shard n uses SYNC's port plus n.
       $WITNESS,                    // The LISTEN of a third machine that runs witness.click.
       $STRICT    false);           // Stop serving while no replica is in sync.

// Also the same on all machines: see docs/proxy.md.
define($PROXY_PROTOCOL  none,       // Or v1 or v2, to tell the backend who the client is.
       $CONNECT_TIMEOUT 0,          // 0 leaves it to TCP.
       $IDLE_TIMEOUT    0,          // 0 is never.
       $TRANSPARENT     false);     // True allows BACKEND=original and PORT=any.

// For each machine.
define($DEV       eth0,
       $SYNC      10.78.0.1:7400,   // An address of this host, on any interface.
       $PEER      10.78.0.2:7400,   // The SYNC of one to three others.
       $PRIORITY  100,              // Of empty nodes, the highest starts as the primary.
       $BURST     32,               // The most frames to read at once.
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

ha :: HATCP(DEV $DEV, VIP "$VIP", GATEWAY "$GATEWAY", SOURCES "$SOURCES", MTU $MTU, GSO $GSO,
            VLAN $VLAN, MAC $MAC, PROBE $PROBE, HOOK "$HOOK", HOOK_TIMEOUT $HOOK_TIMEOUT,
            SYNC $SYNC, PEER "$PEER", PRIORITY $PRIORITY, KEYFILE "$KEYFILE",
            WITNESS "$WITNESS", STRICT $STRICT, SHARDS $SHARDS, UNICAST $UNICAST, SNOOP $SNOOP,
            HEARTBEAT $HEARTBEAT, TIMEOUT $TIMEOUT, SEAL $SEAL);

// Add a line like this for each further port.
proxy :: TCPProxy(ha, PORT $PORT, BACKEND $BACKEND, PROXY_PROTOCOL $PROXY_PROTOCOL,
                  CONNECT_TIMEOUT $CONNECT_TIMEOUT, IDLE_TIMEOUT $IDLE_TIMEOUT,
                  TRANSPARENT $TRANSPARENT);

metrics :: PawlMetrics($METRICS);

from :: PawlFromDevice($DEV, BURST $BURST, CLAIM ha) -> ha -> to :: PawlToDevice($DEV);

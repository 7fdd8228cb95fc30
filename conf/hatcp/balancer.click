// A balancer of HTTP requests and TLS connections that survive the death of its machine. Run it on
// two machines, with SYNC and PEER swapped on the second:
//
//     pawl -u /run/pawl.sock balancer.click DEV=eth0 VIP=10.77.0.100/24 PORT=80 \
//         BACKENDS=10.77.0.20:80,10.77.0.21:80 SYNC=10.78.0.1:7400 PEER=10.78.0.2:7400 \
//         KEYFILE=/etc/pawl/key
//
// TLS is passed through and not terminated: use PORT=443, with backends that speak TLS.

require(package "pawl");

// The same on all machines.
define($VIP       10.77.0.100/24,   // IPv4, IPv6 or one of each. Neither host may have it.
       $PORT      80,
       $BACKENDS  10.77.0.20:80,    // Separated by commas.
       $GATEWAY   0.0.0.0,          // Needed for clients or backends outside VIP's network.
       $SOURCES,                    // Addresses to connect to backends from, in place of VIP.
       $MTU       0,                // 0 is DEV's.
       $SHARDS    auto,             // One on each thread of -j. Shard n uses SYNC's port plus n.
       $WITNESS,                    // The LISTEN of a third machine that runs witness.click.
       $STRICT    false);           // Stop serving while no replica is in sync.

// Also the same on all machines: see docs/l7-balancer.md.
define($ROUTES,                       // 'api.example.com=ADDR:PORT,ADDR:PORT /static=ADDR:PORT'
       $MODE            auto,         // Or http or tls.
       $METHOD          round-robin,  // Or least-connections, hash-client, hash-host or hash-path.
       $RETRIES         3,            // Other backends to try when a connect fails.
       $FORWARDED_FOR   append,       // Or replace or off.
       $PROXY_PROTOCOL  none,         // Or v1 or v2.
       $MAX_HEAD        32768,
       $MAX_CLIENTS     65536,        // For each shard.
       $CONNECT_TIMEOUT 3s,
       $HEAD_TIMEOUT    10s,          // For a whole request head or ClientHello.
       $IDLE_TIMEOUT    60s,          // Between requests.
       $STALL_TIMEOUT   60s,          // With no progress in a request or its response.
       $TUNNEL_TIMEOUT  1h,           // Likewise in TLS, or after an upgrade.
       $CHECK           tcp,          // Or http or none.
       $CHECK_PATH      /,
       $CHECK_HOST,                   // By default, the backend's address and port.
       $CHECK_PORT      0,            // 0 is the backend's own.
       $CHECK_INTERVAL  2s,
       $RISE            2,
       $FALL            3);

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

// Add an element like this for each further port.
balancer :: L7Balancer(ha, PORT $PORT, BACKENDS "$BACKENDS", ROUTES "$ROUTES", MODE $MODE,
                       METHOD $METHOD, RETRIES $RETRIES, FORWARDED_FOR $FORWARDED_FOR,
                       PROXY_PROTOCOL $PROXY_PROTOCOL, MAX_HEAD $MAX_HEAD, MAX_CLIENTS $MAX_CLIENTS,
                       CONNECT_TIMEOUT $CONNECT_TIMEOUT, HEAD_TIMEOUT $HEAD_TIMEOUT,
                       IDLE_TIMEOUT $IDLE_TIMEOUT, STALL_TIMEOUT $STALL_TIMEOUT,
                       TUNNEL_TIMEOUT $TUNNEL_TIMEOUT, CHECK $CHECK, CHECK_PATH "$CHECK_PATH",
                       CHECK_HOST "$CHECK_HOST", CHECK_PORT $CHECK_PORT,
                       CHECK_INTERVAL $CHECK_INTERVAL, RISE $RISE, FALL $FALL);

accel :: AccelTCP(ha, OFFLOAD $OFFLOAD);

metrics :: PawlMetrics($METRICS);

from :: PawlFromDevice($DEV, CLAIM ha) -> ha -> to :: PawlToDevice($DEV);

// Spreads a service's clients over the live servers that run server.click, and keeps no state:
//
//     pawl -u /run/pawl.sock balancer.click DEV=eth0 VIP=10.77.0.100/24 LISTEN=10.77.0.1:7500 \
//         'SERVERS=10.77.0.21:7500 10.77.0.22:7500 10.77.0.23:7500' KEYFILE=/etc/pawl/key

require(package "pawl");

define($DEV     eth0,
       $VIP     10.77.0.100/24,     // No host may have it.
       $PORT    80,
       $LISTEN  10.77.0.1:7500,     // This host's own address on DEV.
       $SERVERS,                    // The LISTEN of each server.
       $HASH    consistent,         // Or modulo.
       $TIMEOUT 25ms,               // This much silence takes a server out of the pool.
       $METRICS off,                // For Prometheus: a port on 127.0.0.1, or ADDRESS:PORT.
       $KEYFILE /etc/pawl/key);     // 64 hex digits, the same on all: pawlctl keygen

ha :: TRODSBalancer(VIP $VIP, PORT $PORT, LISTEN $LISTEN, SERVERS "$SERVERS", HASH $HASH,
                    TIMEOUT $TIMEOUT, KEYFILE "$KEYFILE");

metrics :: PawlMetrics($METRICS);

from :: PawlFromDevice($DEV, CLAIM ha) -> ha -> to :: PawlToDevice($DEV);

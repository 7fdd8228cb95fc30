// Lets the other servers finish this one's downloads, and finishes theirs. Run it as root beside each
// web server, which must listen on all of its host's addresses:
//
//     pawl-objects /var/www/html --output /etc/pawl/objects
//     pawl -u /run/pawl.sock server.click DEV=eth0 VIP=10.77.0.100/24 LISTEN=10.77.0.21:7500 \
//         BALANCER=10.77.0.1:7500 MEMCACHED=10.77.0.30:11211 OBJECTS=/etc/pawl/objects \
//         KEYFILE=/etc/pawl/key

require(package "pawl");

// The same on all servers.
define($VIP       10.77.0.100/24,
       $PORT      80,
       $BALANCER  10.77.0.1:7500,   // The LISTEN of balancer.click.
       $GATEWAY   0.0.0.0,          // Needed for clients outside VIP's network.
       $STORE     hybrid,           // Or ts, which needs no memcached, or kv, which needs no table.
       $MEMCACHED,
       $STORE_TIMEOUT 250ms,
       $PRIVATE,                    // Prefixes of paths that are never in a timestamp.
       $WINDOW    60s);             // For so long, a change of the pool explains unknown connections.

// For each server.
define($DEV       eth0,
       $LISTEN    10.77.0.21:7500,  // This host's own address on DEV.
       $OBJECTS,                    // What pawl-objects has made of this host's document root.
       $METRICS   off,              // For Prometheus: a port on 127.0.0.1, or ADDRESS:PORT.
       $KEYFILE   /etc/pawl/key);   // 64 hex digits, the same on all: pawlctl keygen

ha :: TRODS(DEV $DEV, VIP $VIP, PORT $PORT, LISTEN $LISTEN, BALANCER $BALANCER, GATEWAY $GATEWAY,
            STORE $STORE, MEMCACHED "$MEMCACHED", STORE_TIMEOUT $STORE_TIMEOUT, OBJECTS "$OBJECTS",
            PRIVATE "$PRIVATE", WINDOW $WINDOW, KEYFILE "$KEYFILE");

metrics :: PawlMetrics($METRICS);

from :: PawlFromDevice($DEV) -> ha -> to :: PawlToDevice($DEV);

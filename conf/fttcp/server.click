// Runs an unmodified server, whose connections survive the death of its machine. Run it as root on
// two machines, with SYNC and PEER swapped on the second:
//
//     pawl -u /run/pawl.sock server.click DEV=eth0 VIP=10.77.0.100/24 COMMAND=nginx \
//         SYNC=10.78.0.1:7400 PEER=10.78.0.2:7400 KEYFILE=/etc/pawl/key
//
// docs/fttcp.md says which servers this works for.

require(package "pawl");

// The same on both machines.
define($COMMAND   nginx,            // The server and its arguments. No shell is involved.
       $RECORD    calls,            // Or packets, for a deterministic server.
       $ASLR      true,             // False for a server whose output depends on its addresses.
       $VIP       10.77.0.100/24,   // The server's: IPv4, IPv6 or one of each.
       $GATEWAY   0.0.0.0,          // Needed for clients outside VIP's network.
       $MTU       0,                // 0 is DEV's.
       $WITNESS,                    // The LISTEN of a third machine that runs hatcp/witness.click.
       $STRICT    false);           // Stop serving while no backup is in sync.

// For each machine.
define($BACKUP     hot,             // Or cold, which starts the server only to take over.
       $PREPARE,                    // A command that puts the server's files back before each start.
       $ACKS       eager,           // Or delayed, or lazy.
       $SNOOP      reactive,        // Or none, or permanent behind a mirroring switch.
       $LOG_DIR    /var/tmp,
       $LOG_MEMORY 67108864,        // Past this many bytes, the log spills into LOG_DIR.
       $LOG_LIMIT  4294967296);     // Past this many, a cold backup drops out and none can join.

// Also for each machine: see docs/hatcp.md and docs/networks.md.
define($DEV eth0, $SYNC 10.78.0.1:7400, $PEER 10.78.0.2:7400, $KEYFILE /etc/pawl/key,
       $PRIORITY 100, $HEARTBEAT 20ms, $TIMEOUT 80ms, $METRICS off, $SEAL false,
       $VLAN 0, $MAC virtual, $PROBE true, $UNICAST false, $HOOK, $HOOK_TIMEOUT 30s);

ha :: HATCP(DEV $DEV, VIP "$VIP", GATEWAY "$GATEWAY", MTU $MTU, SYNC $SYNC, PEER "$PEER",
            KEYFILE "$KEYFILE", PRIORITY $PRIORITY, HEARTBEAT $HEARTBEAT, TIMEOUT $TIMEOUT,
            WITNESS "$WITNESS", STRICT $STRICT, VLAN $VLAN, MAC $MAC, PROBE $PROBE,
            UNICAST $UNICAST, HOOK "$HOOK", HOOK_TIMEOUT $HOOK_TIMEOUT, SEAL $SEAL);

ft :: FTTCP(ha, COMMAND "$COMMAND", RECORD $RECORD, ASLR $ASLR, BACKUP $BACKUP, PREPARE "$PREPARE",
            ACKS $ACKS, SNOOP $SNOOP,
            LOG_DIR "$LOG_DIR", LOG_MEMORY $LOG_MEMORY, LOG_LIMIT $LOG_LIMIT);

metrics :: PawlMetrics($METRICS);

from :: PawlFromDevice($DEV, CLAIM ha) -> ha -> to :: PawlToDevice($DEV);

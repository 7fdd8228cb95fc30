// A NAT router. docs/converting.md shows it with and without replication.

require(library node.click);
define($RING_DEV eth2, $CONTROL 10.78.0.1:7500, $KEYFILE /etc/pawl/key);
define($INSIDE_DEV eth0, $OUTSIDE_DEV eth1,
       $PRIVATE 10.77.0.1, $PUBLIC 10.79.0.100, $GATEWAY 10.79.0.254, $WEB 10.77.0.10);

AddressInfo(inside $PRIVATE 02:00:00:00:77:01, outside $PUBLIC 02:00:00:00:79:01, web $WEB);

ha :: FTCNode(DEV $RING_DEV, CONTROL $CONTROL, KEYFILE "$KEYFILE", FAILURES 1);
ring :: FTCRing($RING_DEV) -> ha -> ring;
elementclass Interface { $side, $dev, $address, $gateway |
    FTCSide(ha, $side, $dev, ADDRESS $address, GATEWAY $gateway, PROXY $PUBLIC);
}

// Port 0 leads to the outside, and port 1 to the inside.
elementclass Translator {
    rw :: FTCIPRewriter(
        pattern outside 1024-65535 - - 0 1,  // From the inside.
        pattern - - web 80 1 0,              // To the web server.
        drop);
    ping :: FTCICMPPingRewriter(pattern outside 1024-65535 - - 0 1, drop);
    errors :: FTCICMPRewriter(rw ping);

    input [0] -> from_inside :: IPClassifier(tcp or udp, icmp);
    from_inside [0] -> [0] rw;
    from_inside [1] -> [0] ping;

    input [1] -> IPClassifier(dst host outside)
        -> from_outside :: IPClassifier(dst tcp port 8080, tcp or udp,
                                        icmp type echo-reply or ip frag, icmp);
    from_outside [0] -> [1] rw;
    from_outside [1] -> [2] rw;
    from_outside [2] -> [1] ping;
    from_outside [3] -> errors -> [1] output;

    rw [0, 1] => [0, 1] output;
    ping [0, 1] => [0, 1] output;
}

lan :: Interface(inside, $INSIDE_DEV, $PRIVATE/24, 0.0.0.0);
wan :: Interface(outside, $OUTSIDE_DEV, $PUBLIC/24, $GATEWAY);
region :: FTCRegion(ha, 0) [0, 1] => nat :: Translator [0, 1] => region;

// A NAT router. docs/converting.md shows it with and without replication.

define($INSIDE_DEV eth0, $OUTSIDE_DEV eth1,
       $PRIVATE 10.77.0.1, $PUBLIC 10.79.0.100, $GATEWAY 10.79.0.254, $WEB 10.77.0.10);

AddressInfo(inside $PRIVATE 02:00:00:00:77:01, outside $PUBLIC 02:00:00:00:79:01, web $WEB);

elementclass Interface { $side, $dev, $address, $gateway |
    FromDevice($dev) -> kind :: Classifier(12/0806 20/0001, 12/0806 20/0002, 12/0800);
    kind [0] -> ARPResponder($side:ip $side:eth) -> queue :: Queue -> ToDevice($dev);
    kind [1] -> [1] arp :: ARPQuerier($side:ip, $side:eth) -> queue;
    kind [2] -> Strip(14) -> CheckIPHeader -> output;
    input -> DecIPTTL -> StaticIPLookup($address 0, 0.0.0.0/0 $gateway 0) -> arp;
}

// Port 0 leads to the outside, and port 1 to the inside.
elementclass Translator {
    rw :: IPRewriter(
        pattern outside 1024-65535 - - 0 1,  // From the inside.
        pattern - - web 80 1 0,              // To the web server.
        drop);
    ping :: ICMPPingRewriter(pattern outside 1024-65535 - - 0 1, drop);
    errors :: ICMPRewriter(rw ping);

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
lan, wan => nat :: Translator => wan, lan;

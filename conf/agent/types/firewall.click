//: description = "Filters packets by rules, and lets the replies of allowed flows back in."
//:
//: [parameters.rules]
//: type = "list"
//: items.type = "text"
//: min = 1
//: description = """Such as "allow src net 10.0.0.0/24" or "inbound allow tcp dst port 22". \
//:     The first that matches decides, and a packet that matches none is dropped."""
//:
//: [parameters.stateful]
//: type = "boolean"
//: default = true
//: description = "Whether the rules judge only a flow's first packet, or every packet."
//:
//: [parameters.replies]
//: type = "boolean"
//: default = true
//: description = "If not stateful: whether what looks like a reply to an allowed packet passes."
//:
//: [parameters.midstream]
//: type = "boolean"
//: default = true
//: description = "Whether a TCP segment other than a SYN may open a flow."
//:
//: [parameters.discovery]
//: type = "boolean"
//: default = true
//: description = "Whether ARP and neighbour discovery pass without a rule."
//:
//: [parameters.nonIp]
//: type = "boolean"
//: default = false
//: description = "Whether other frames that are not IP pass."
//:
//: [parameters.capacity]
//: type = "integer"
//: min = 1
//: default = 2097152
//: description = "The most flows."
//:
//: [parameters.tcpTimeout]
//: type = "duration"
//: min = 1
//: default = 7440
//: description = "How long an established connection may be idle."
//:
//: [parameters.udpTimeout]
//: type = "duration"
//: min = 1
//: default = 300
//: description = "How long a UDP flow may be idle."

elementclass Middlebox {
    firewall :: FTCFirewall($rules, STATEFUL $stateful, REPLIES $replies, MIDSTREAM $midstream,
                            DISCOVERY $discovery, NON_IP $nonIp, CAPACITY $capacity,
                            TCP_TIMEOUT $tcpTimeout, UDP_TIMEOUT $udpTimeout);
    input [0, 1] => [0, 1] firewall [0, 1] => [0, 1] output;
}

//: description = "Translates TCP, UDP and ICMP from the inside to public IPv4 addresses."
//:
//: [parameters.address]
//: type = "prefix"
//: version = 4
//: claim = "outside"
//: description = "The public address, or a network of them."
//:
//: [parameters.form]
//: type = "choice"
//: choices = { simple = "", mazu = "?" }
//: default = "simple"
//: description = "The simple NAT keeps a flow's own port if it can. Mazu's picks a random one."
//:
//: [parameters.forwards]
//: type = "list"
//: keyword = "FORWARD"
//: default = []
//: description = "Public ports that lead to servers inside. serverPort defaults to port."
//: items.type = "record"
//: items.fields.protocol = { type = "choice", choices = ["tcp", "udp"], default = "tcp" }
//: items.fields.port = { type = "integer", min = 1, max = 65535 }
//: items.fields.server = { type = "address", version = 4 }
//: items.fields.serverPort = { type = "integer", min = 1, max = 65535, required = false }
//:
//: [parameters.filtering]
//: type = "choice"
//: choices = ["address-and-port-dependent", "endpoint-independent"]
//: default = "address-and-port-dependent"
//: description = "Whether only a peer that has been sent to can reach a mapped port, or anyone."
//:
//: [parameters.capacity]
//: type = "integer"
//: min = 1
//: default = 1048576
//: description = "The most TCP and UDP sessions."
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

require(library ftc/nat.click);

// SimpleNAT or MazuNAT, which differ only in the mark after their ranges of ports. The elements'
// names are the same for both, so a change of form keeps the sessions.
elementclass Middlebox {
    nat :: {
        rw :: FTCIPRewriter(pattern $address 1024-65535$form - - 0 1, drop, OUTSIDE 1, OTHERS 2,
                            FILTERING $filtering, MAPPING_CAPACITY $capacity,
                            TCP_TIMEOUT $tcpTimeout, TCP_NODATA_TIMEOUT 240,
                            UDP_TIMEOUT $udpTimeout, $forwards);
        input [0, 1] => [0, 1] rw [0, 1] => [0, 1] output;
        rw [2, 3] => others :: NATOthers($address, 0-65535$form) => [0, 1] output;
    };
    input [0, 1] => [0, 1] nat [0, 1] => [0, 1] output;
}

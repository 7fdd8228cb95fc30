//: description = "Spreads flows from the inside over backends outside, and keeps each where it began."
//:
//: [parameters.service]
//: type = "endpoint"
//: claim = "inside"
//: description = "The address and port that clients use."
//:
//: [parameters.backends]
//: type = "list"
//: items.type = "endpoint"
//: separator = "space"
//: min = 1
//: max = 256
//: description = "Their addresses and ports."
//:
//: [parameters.protocol]
//: type = "choice"
//: choices = ["tcp", "udp", "both"]
//: default = "both"
//: description = "The flows to balance."
//:
//: [parameters.affinity]
//: type = "boolean"
//: default = false
//: description = "Whether all of a client's flows go to one backend."
//:
//: [parameters.direct]
//: type = "boolean"
//: default = false
//: description = "Whether clients may also reach the backends directly."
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
    balancer :: FTCBalancer(SERVICE $service, BACKENDS $backends, PROTOCOL $protocol,
                            AFFINITY $affinity, DIRECT $direct, CAPACITY $capacity,
                            TCP_TIMEOUT $tcpTimeout, UDP_TIMEOUT $udpTimeout);
    input [0, 1] => [0, 1] balancer [0, 1] => [0, 1] output;
}

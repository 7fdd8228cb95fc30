//: description = "Counts packets and bytes, in all and for each flow."
//:
//: [parameters.perFlow]
//: type = "boolean"
//: default = false
//: description = "Whether each direction of each flow is counted too."
//:
//: [parameters.sharing]
//: type = "integer"
//: min = 1
//: max = 256
//: default = 1
//: description = "How many threads share one variable of the totals."
//:
//: [parameters.capacity]
//: type = "integer"
//: min = 1
//: default = 1048576
//: description = "The most flows of each IP version. Packets of further flows still pass."
//:
//: [parameters.timeout]
//: type = "duration"
//: min = 1
//: default = 60
//: description = "How long an idle flow is kept."

elementclass Middlebox {
    monitor :: FTCMonitor(PER_FLOW $perFlow, SHARING $sharing, CAPACITY $capacity,
                          TIMEOUT $timeout);
    input [0, 1] => [0, 1] monitor [0, 1] => [0, 1] output;
}

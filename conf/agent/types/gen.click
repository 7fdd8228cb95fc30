//: description = "Writes state for every packet, to measure what replication costs."
//:
//: [parameters.stateSize]
//: type = "integer"
//: min = 8
//: max = 65536
//: default = 64
//: description = "The bytes written for each packet."
//:
//: [parameters.sharing]
//: type = "integer"
//: min = 1
//: max = 256
//: default = 1
//: description = "How many threads share one variable."

elementclass Middlebox {
    gen :: FTCGen(STATE_SIZE $stateSize, SHARING $sharing);
    input [0, 1] => [0, 1] gen [0, 1] => [0, 1] output;
}

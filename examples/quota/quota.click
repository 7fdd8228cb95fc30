//: description = "Lets each source address send so many bytes in each period."
//: parameters.bytes = { type = "integer", max = 1_000_000_000_000_000, description = "The quota." }
//: parameters.period = { type = "duration", min = 0.001, default = "1min" }

require(package "quota");

elementclass Middlebox {
    quota :: SourceQuota(BYTES $bytes, PERIOD $period);
    input [0, 1] => [0, 1] quota [0, 1] => [0, 1] output;
}

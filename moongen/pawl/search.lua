-- The search of RFC 2544, section 26.1: the highest rate at which no packet is lost.

-- A first trial that sends less than this share of its rate has found the generator's limit.
local KEPT_UP = 0.98
local MAX_TRIALS = 32

-- `try(rate)` returns a trial with `sent_pps` and `loss_percent`. `limits` has the highest `rate`,
-- and the tolerated `loss` and the `precision`, both in percent.
-- Returns the fastest trial that passed, if one did, and what kept the search from going higher.
return function(try, limits)
    local low, high, rate = 0, limits.rate, limits.rate
    local best, bound = nil, "rate"
    for _ = 1, MAX_TRIALS do
        local trial = try(rate)
        if trial.loss_percent > limits.loss then
            high, bound = math.min(rate, trial.sent_pps), "loss"
        else
            if not best or trial.sent_pps > best.sent_pps then
                best = trial
            end
            if bound == "rate" and trial.sent_pps < rate * KEPT_UP then
                return best, "generator"
            end
            low = rate
        end
        if high - low <= math.max(1, high * limits.precision / 100) then
            break
        end
        rate = math.floor((low + high) / 2)
    end
    return best, bound
end

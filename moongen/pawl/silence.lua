-- A meter: the longest time for which no request reached the outside, and no reply the inside.

local meter = {}
meter.__index = meter

local QUIET_SECONDS, QUIET_PACKETS = 0.05, 3

local function hear(direction, elapsed)
    if elapsed - direction.last > direction.length then
        direction.start, direction.length = direction.last, elapsed - direction.last
    end
    direction.last = elapsed
end

function meter.new(worker)
    return setmetatable({
        board = worker.trial.board,
        requests = { last = 0, start = 0, length = 0 },
        replies = { last = 0, start = 0, length = 0 },
    }, meter)
end

function meter:request(_, now)
    hear(self.requests, now - self.board.start)
end

function meter:reply(_, now)
    hear(self.replies, now - self.board.start)
end

function meter:result()
    return { requests = self.requests, replies = self.replies }
end

-- Ends a direction's record when the sending ended. Returns whether packets were arriving then,
-- given that `rate` of them were due a second.
function meter.close(direction, seconds, rate)
    local isFlowing = seconds - direction.last < math.max(QUIET_SECONDS, QUIET_PACKETS / rate)
    hear(direction, seconds)
    return isFlowing
end

return meter

-- A meter: the age of every packet on arrival, by the CPU's clock.

local frames = require "pawl.frames"
local histogram = require "pawl.histogram"

local meter = {}
meter.__index = meter

function meter.new()
    return setmetatable({ oneWay = histogram.new(), roundTrip = histogram.new() }, meter)
end

function meter:request(packet, now)
    histogram.add(self.oneWay, frames.ageInNanoseconds(packet, now))
end

function meter:reply(packet, now)
    histogram.add(self.roundTrip, frames.ageInNanoseconds(packet, now))
end

function meter:result()
    return { oneWay = self.oneWay, roundTrip = self.roundTrip }
end

return meter

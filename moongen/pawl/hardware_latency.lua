-- A meter: one-way times of PTP probes among the load, by the cards' clocks. A card holds one
-- timestamp, so one probe travels at a time. MoonGen's own timestamper needs a filter to steer
-- probes to their queue, and on some cards that misses them after a NAT.

local ffi = require "ffi"
local frames = require "pawl.frames"
local histogram = require "pawl.histogram"
local software = require "pawl.software_latency"
local timestamping = require "timestamping"

local meter = { reply = software.reply, result = software.result }
meter.__index = meter

local PTP_PORT, PTP_VERSION, SOURCE_PORT = 319, 2, 1023
-- The headers and a whole Sync message.
local SHORTEST_PROBE = frames.HEADERS + 44
-- Seconds.
local INTERVAL, TIMEOUT = 0.001, 0.1
-- Microseconds to wait for a card's register.
local REGISTER_WAIT = 10

function meter.isSupported(inside, outside)
    local ours, theirs = inside.timeRegisters, outside.timeRegisters
    return ours ~= nil and theirs ~= nil and table.concat(ours, " ") == table.concat(theirs, " ")
end

function meter.enable(inside, outside)
    inside:getTxQueue(0):enableTimestamps()
    outside:getRxQueue(0):enableTimestamps(PTP_PORT)
end

function meter.new(worker)
    local self, trial = setmetatable(software.new(), meter), worker.trial
    self.worker, self.trial, self.sequence, self.sentAt = worker, trial, 0, 0
    self.length = math.max(trial.size - frames.FCS, SHORTEST_PROBE)
    local probe = frames.template(trial.route, self.length, 0)
    probe.sourcePort, probe.destinationPort = frames.swap16(SOURCE_PORT), frames.swap16(PTP_PORT)
    probe.ptp.version, probe.ptp.tag = PTP_VERSION, trial.tag
    probe.ptp.length = frames.swap16(self.length - frames.HEADERS)
    self.probe = probe
    return self
end

function meter.request() end

function meter:tick(now)
    local trial, inside, outside = self.trial, self.worker.inside, self.worker.outside
    local hasArrived = trial.board.arrivedProbe == self.sequence
    if self.worker.queue > 0 or now - self.sentAt < (hasArrived and INTERVAL or TIMEOUT) then
        return
    end
    if not hasArrived then
        inside.tx:getTimestamp(0)
    end
    outside.card:clearTimestamps()
    timestamping.syncClocks(inside.card, outside.card)
    self.sequence, self.sentAt = self.sequence % 0xffff + 1, now
    self.probe.ptp.sequence = frames.swap16(self.sequence)
    trial.board.sentProbe = self.sequence
    local buffer = inside.pool:alloc(self.length)
    ffi.copy(buffer:getData(), self.probe, ffi.sizeof(self.probe))
    buffer:enableTimestamps()
    inside.tx:sendSingle(buffer)
    self.worker.tally.probes_sent = self.worker.tally.probes_sent + 1
end

-- Sees the packets that are not of the load.
function meter:other(packet, buffer)
    local trial, board = self.trial, self.trial.board
    local sequence = frames.swap16(packet.ptp.sequence)
    if packet.ptp.tag ~= trial.tag or sequence ~= board.sentProbe then
        return
    end
    local inside, outside = self.worker.inside, self.worker.outside
    local register = outside.card.useTimsyncIds and buffer:getTimesync() or 0
    local arrived = outside.rx:getTimestamp(REGISTER_WAIT, register)
    local left = inside.card:getTxQueue(0):getTimestamp(REGISTER_WAIT)
    local latency = arrived and left and arrived - left
    -- The first probe opens its flow. A clock that wraps in between gives nonsense.
    if sequence > 1 and latency and latency > 0 and latency < TIMEOUT * 1e9 then
        histogram.add(self.oneWay, latency)
    end
    board.arrivedProbe = sequence
end

return meter

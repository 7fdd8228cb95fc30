-- One core's part in a trial. On its queue of each port it sends requests from the inside, answers
-- them outside, and takes the replies back in.

local bit = require "bit"
local ffi = require "ffi"
local frames = require "pawl.frames"
local memory = require "memory"
local moongen = require "moongen"
local port = require "pawl.port"

ffi.cdef [[
    // One worker writes each, and each has cache lines of its own.
    struct pawl_tally {
        double sent, received, replies_sent, replies_received, out_of_order, remapped;
        double probes_sent, sendingTime, longestStall;
        bool isReady, hasSent;
        uint8_t padding[118];
    };

    // What the workers share. The first one starts and ends the trial.
    struct pawl_board {
        double start;
        bool isOver;
        int32_t sentProbe, arrivedProbe;
        uint8_t padding[108];
        struct pawl_tally tallies[64];
    };

    // A flow as the outside port last saw it.
    struct pawl_flow {
        int32_t tag, sequence, source;
        uint16_t sourcePort;
        bool isOpen;
    };
]]

local worker = {}
worker.__index = worker

-- A sender that is behind may go on for this many seconds after the trial's end.
local GRACE = 0.05

-- `trial` is from bench.lua. Queues count from 0.
function worker.new(trial, queue)
    local route, pool = trial.route, trial.pools[queue + 1]
    local self = setmetatable({
        trial = trial,
        queue = queue,
        tag = trial.tag,
        flows = trial.flowTable,
        tally = trial.board.tallies[queue],
        inside = port.new(route.inside, queue, pool, route.source, route.source_mac),
        outside = port.new(route.outside, queue, pool, route.destination, route.destination_mac),
        requests = pool:bufArray(port.BATCH),
        replies = memory.bufArray(2 * port.BATCH),
        replyCredit = 0,
        -- The workers take turns, so each flow has one sender, if there are flows enough.
        firstFlow = queue % trial.flows,
        nextFlow = queue % trial.flows,
    }, worker)
    if route.gateway_mac then
        self.template = frames.template(route, trial.size - frames.FCS, trial.tag)
    end
    if trial.meter then
        self.meter = require(trial.meter).new(self)
    end
    return self
end

function worker:takeFlow()
    local flow = self.nextFlow
    self.nextFlow = flow + self.trial.queues
    if self.nextFlow >= self.trial.flows then
        self.nextFlow = self.firstFlow
    end
    return flow
end

-- Sends up to a batch. Without a list of flows, it takes its own in turn.
function worker:send(count, now, flows)
    local requests, sent, ticks = self.requests, self.tally.sent, frames.ticks(now)
    requests:allocN(self.trial.size - frames.FCS, count)
    for index = 1, count do
        local packet = frames.udp(requests.array[index - 1])
        ffi.copy(packet, self.template, frames.HEADERS)
        frames.setFlow(packet, flows and flows[index] or self:takeFlow(), self.trial.route.port)
        packet.tag, packet.sequence, packet.sent = self.tag, bit.tobit(sent + index), ticks
    end
    self.tally.sent = sent + count
    self.inside.tx:sendN(requests, count)
end

function worker:isOurs(packet)
    return packet.tag == self.tag and packet.flow >= 0 and packet.flow < self.trial.flows
end

function worker:follow(packet)
    local flow, tally = self.flows[packet.flow], self.tally
    if flow.isOpen and (flow.source ~= packet.source or flow.sourcePort ~= packet.sourcePort) then
        tally.remapped = tally.remapped + 1
    end
    flow.source, flow.sourcePort = packet.source, packet.sourcePort
    if flow.tag == self.tag and bit.tobit(packet.sequence - flow.sequence) <= 0 then
        tally.out_of_order = tally.out_of_order + 1
    else
        flow.tag, flow.sequence = self.tag, packet.sequence
    end
    if self.trial.replies == 0 then
        flow.isOpen = true
    end
end

function worker:answerRequests()
    local outside, tally, meter = self.outside, self.tally, self.meter
    local count = outside:receive()
    if count == 0 then
        return
    end
    local now, received, answered = moongen.getTime(), 0, 0
    for index = 0, count - 1 do
        local buffer = outside.arrivals.array[index]
        local packet = outside:accept(buffer)
        if packet and self:isOurs(packet) then
            received = received + 1
            self:follow(packet)
            if meter then
                meter:request(packet, now)
            end
            self.replyCredit = self.replyCredit + self.trial.replies
        elseif packet and meter and meter.other then
            meter:other(packet, buffer)
        end
        if self.replyCredit >= 100 then
            self.replyCredit = self.replyCredit - 100
            frames.reverse(packet)
            buffer.ol_flags = 0
            self.replies.array[answered] = buffer
            answered = answered + 1
        else
            buffer:free()
        end
    end
    -- In this order, the trial never looks complete while a reply is still to be sent.
    tally.replies_sent = tally.replies_sent + answered
    if answered > 0 then
        outside.tx:sendN(self.replies, answered)
    end
    tally.received = tally.received + received
end

function worker:takeReplies()
    local inside, tally = self.inside, self.tally
    local count = inside:receive()
    if count == 0 then
        return
    end
    local now = moongen.getTime()
    for index = 0, count - 1 do
        local packet = inside:accept(inside.arrivals.array[index])
        if packet and self:isOurs(packet) then
            tally.replies_received = tally.replies_received + 1
            self.flows[packet.flow].isOpen = true
            if self.meter then
                self.meter:reply(packet, now)
            end
        end
    end
    inside.arrivals:free(count)
end

function worker:poll()
    self:answerRequests()
    self:takeReplies()
end

-- Paces by the clock, since few devices can limit a queue's rate.
function worker:sendAll()
    local trial, tally, meter = self.trial, self.tally, self.meter
    local senders = math.min(trial.queues, trial.flows)
    local rate, start = self.queue < senders and trial.rate / senders or 0, trial.board.start
    local quota, elapsed = math.ceil(rate * trial.duration - 1e-6), 0
    while tally.sent < quota and elapsed < trial.duration + GRACE and moongen.running() do
        local now = moongen.getTime()
        tally.longestStall = math.max(tally.longestStall, now - start - elapsed)
        elapsed = now - start
        local due = math.min(math.floor(elapsed * rate) + 1, quota) - tally.sent
        if due > 0 then
            self:send(math.min(due, port.BATCH), now)
        end
        if meter and meter.tick then
            meter:tick(now)
        end
        self:poll()
    end
    tally.sendingTime = quota > 0 and math.max(elapsed, tally.sent / rate) or 0
    tally.hasSent = true
end

function worker:sum(name)
    local total = 0
    for queue = 0, self.trial.queues - 1 do
        local value = self.trial.board.tallies[queue][name]
        total = total + (value == true and 1 or value or 0)
    end
    return total
end

function worker:hasAllArrived()
    return self:sum("received") >= self:sum("sent")
        and self:sum("replies_received") >= self:sum("replies_sent")
end

-- The first worker's part. Returns what its meter measured.
function worker:lead()
    local board = self.trial.board
    board.start = moongen.getTime()
    self:sendAll()
    local deadline = math.huge
    repeat
        self:poll()
        local now = moongen.getTime()
        local haveAllSent = self:sum("hasSent") == self.trial.queues
        if haveAllSent or now > board.start + self.trial.duration + GRACE then
            deadline = math.min(deadline, now + self.trial.wait)
        end
    until now > deadline or (haveAllSent and self:hasAllArrived())
    board.isOver = true
    return self.meter and self.meter:result()
end

-- That of each other one.
function worker:accompany()
    local board = self.trial.board
    self.tally.isReady = true
    while board.start == 0 do
        self:poll()
    end
    self:sendAll()
    while not board.isOver do
        self:poll()
    end
    return self.meter and self.meter:result()
end

return worker

-- Two ports with the system under test between them: finds the next hop, opens flows, runs trials.

local bit = require "bit"
local device = require "device"
local ffi = require "ffi"
local memory = require "memory"
local moongen = require "moongen"
local port = require "pawl.port"
local report = require "pawl.report"
local worker = require "pawl.worker"

local bench = {}
bench.__index = bench

local COUNTS = { "sent", "received", "replies_sent", "replies_received", "probes_sent" }
local ARP_TRIES, ARP_INTERVAL = 10, 0.3
-- Each round of a warm-up is half as fast as the last.
local WARM_UP_ROUNDS, WARM_UP_RATE = 6, 100e3
-- The preamble and the gap between frames, in bytes.
local FRAMING = 20

function pawlWorker(trial, queue)
    return { measured = worker.new(trial, queue):accompany() }
end

local function allocate(struct, count)
    local size = ffi.sizeof(struct) * count
    local block = memory.alloc(struct .. "*", size)
    if block == nil then
        report.fail("there is no memory for %d bytes: use fewer --flows", size)
    end
    ffi.fill(block, size)
    return block
end

local function openDevice(number, queues)
    if number >= device.numDevices() then
        report.fail("there is no port %d: DPDK found %d. Bind the card to DPDK, or name a virtual "
            .. "device in the file of --dpdk-config", number, device.numDevices())
    end
    local limits = device.get(number):getInfo()
    local most = math.min(limits.max_rx_queues, limits.max_tx_queues)
    if queues > most then
        report.fail("port %d has at most %d queues: lower --queues", number, most)
    end
    -- A virtual device has no RSS table, and spreads flows by itself.
    local rssQueues = limits.reta_size > 0 and queues or 0
    local opened =
        device.config { port = number, rxQueues = queues, txQueues = queues, rssQueues = rssQueues }
    if not opened:wait() then
        report.fail("port %d has no link: check its cable", number)
    end
    return opened
end

function bench.new(args)
    if args.queues > #moongen.config.cores then
        report.fail("MoonGen has %d cores, and each queue needs one: lower --queues",
            #moongen.config.cores)
    end
    local self = setmetatable({ args = args, pools = {}, totals = {} }, bench)
    self.inside = openDevice(args.inside, args.queues)
    self.outside = openDevice(args.outside, args.queues)
    args.source_mac = args.source_mac or self.inside:getMacString():lower()
    args.destination_mac = args.destination_mac or self.outside:getMacString():lower()
    -- DPDK never frees a pool, so all trials use these.
    for queue = 1, args.queues do
        self.pools[queue] = memory.createMemPool { n = 4095, socket = self.inside:getSocket() }
    end
    self.board = allocate("struct pawl_board", 1)
    self.flowTable = allocate("struct pawl_flow", math.max(unpack(args.flows)))
    self.tag = bit.tobit(tonumber(moongen.getCycles() % 2 ^ 31))
    self:meetNeighbours()
    return self
end

-- Calls `measure(load)` for each size and number of flows.
function bench:forEachLoad(measure)
    for _, size in ipairs(self.args.sizes) do
        for _, flows in ipairs(self.args.flows) do
            report.say("%d bytes, %d flows", size, flows)
            measure { size = size, flows = flows, rate = self.args.rate or self:lineRate(size) }
        end
    end
end

function bench:lineRate(size)
    return math.floor(self.inside:getLinkStatus().speed * 1e6 / ((size + FRAMING) * 8))
end

-- Each trial has a tag of its own, so a straggler is never counted in a later one.
function bench:newTrial(load)
    local args = self.args
    self.tag = bit.tobit(self.tag + 1)
    ffi.fill(self.board, ffi.sizeof("struct pawl_board"))
    local trial = { route = args, queues = args.queues, replies = args.replies }
    trial.duration, trial.wait = args.duration, args.wait
    for _, name in ipairs { "pools", "board", "flowTable", "tag" } do
        trial[name] = self[name]
    end
    for name, value in pairs(load) do
        trial[name] = value
    end
    return trial
end

-- Before a trial, this core serves every queue. Returns the first worker, and a function that
-- polls them all for some seconds, or until a condition holds.
local function workAlone(trial)
    local workers = {}
    for queue = 1, trial.queues do
        workers[queue] = worker.new(trial, queue - 1)
    end
    local function serve(seconds, isDone)
        local deadline = moongen.getTime() + seconds
        repeat
            for _, each in ipairs(workers) do
                each:poll()
            end
        until moongen.getTime() >= deadline or (isDone and isDone())
        if not moongen.running() then
            report.fail("interrupted")
        end
    end
    return workers[1], serve, workers
end

function bench:meetNeighbours()
    local args = self.args
    local first, serve, workers = workAlone(self:newTrial { size = 64, flows = 1 })
    first.inside:announce()
    first.outside:announce()
    local function hasAnswer()
        for _, each in ipairs(workers) do
            args.gateway_mac = args.gateway_mac or each.inside.neighbourMac
        end
        return args.gateway_mac
    end
    for _ = 1, ARP_TRIES do
        if hasAnswer() then
            break
        end
        -- The answer may come on any queue.
        for _, each in ipairs(workers) do
            each.inside:ask(args.gateway)
        end
        serve(ARP_INTERVAL, hasAnswer)
    end
    if not args.gateway_mac then
        report.fail("%s does not answer ARP on port %d: check the order of the ports and "
            .. "--gateway, or give --gateway-mac", args.gateway, args.inside)
    end
end

function bench:count(first)
    local counts = {}
    for _, name in ipairs(COUNTS) do
        counts[name] = first:sum(name)
        self.totals[name] = (self.totals[name] or 0) + counts[name]
    end
    return counts
end

function bench:requireArrivals(counts)
    if counts.received == 0 then
        report.fail("received nothing on port %d, of %d packets sent: check the addresses, the "
            .. "MACs and the firewall's rules", self.args.outside, counts.sent)
    elseif counts.replies_sent > 0 and counts.replies_received == 0 then
        report.fail("received nothing on port %d, of %d replies sent: if the path is one-way, "
            .. "give --replies 0", self.args.inside, counts.replies_sent)
    end
end

-- Sends on each flow until it has got through and been answered, so that no trial pays for ARP or
-- for new state.
function bench:warmUp(load)
    local trial = self:newTrial(load)
    trial.replies, trial.meter = trial.replies > 0 and 100 or 0, nil
    local first, serve = workAlone(trial)
    local flows, rate = self.flowTable, math.min(load.rate, WARM_UP_RATE)
    ffi.fill(flows, ffi.sizeof("struct pawl_flow") * load.flows)
    local function closedFlows()
        local closed = {}
        for flow = 0, load.flows - 1 do
            if not flows[flow].isOpen then
                closed[#closed + 1] = flow
            end
        end
        return closed
    end

    local closed = closedFlows()
    for _ = 1, WARM_UP_ROUNDS do
        local name = trial.replies > 0 and "replies_received" or "received"
        local expected = first:sum(name) + #closed
        local batch = math.min(port.BATCH, math.ceil(rate / 1000))
        for index = 1, #closed, batch do
            local some = { unpack(closed, index, math.min(index + batch - 1, #closed)) }
            first:send(#some, moongen.getTime(), some)
            serve(#some / rate)
        end
        serve(trial.wait, function()
            return first:sum(name) >= expected
        end)
        closed, rate = closedFlows(), rate / 2
        if #closed == 0 or (first:sum("received") == 0 and first:sum("sent") > load.flows) then
            break
        end
    end
    self:requireArrivals(self:count(first))
    if #closed > 0 then
        report.fail("%d of %d flows never got through: a table may be full, so use fewer --flows",
            #closed, load.flows)
    end
end

local function startOthers(trial)
    local tasks = {}
    for queue = 1, trial.queues - 1 do
        tasks[queue] = moongen.startTask("pawlWorker", trial, queue)
    end
    for queue, task in ipairs(tasks) do
        while not trial.board.tallies[queue].isReady and task:isRunning() do
            moongen.sleepMillisIdle(1)
        end
    end
    return tasks
end

-- Runs one trial of `load`: its size, flows and rate, and perhaps `meter`, the name of a module.
-- Each worker's meter sees its packets. Returns a row of results, and what each meter measured.
function bench:run(load)
    local trial = self:newTrial(load)
    local first = worker.new(trial, 0)
    local tasks = startOthers(trial)
    local measured = { first:lead() }
    for _, task in ipairs(tasks) do
        -- MoonGen itself would exit with 0 after a task has crashed.
        local returned = task:wait() or report.fail("a task crashed")
        table.insert(measured, returned.measured)
    end

    local row = self:count(first)
    local seconds, stall = 0, 0
    for queue = 0, trial.queues - 1 do
        seconds = math.max(seconds, self.board.tallies[queue].sendingTime)
        stall = math.max(stall, self.board.tallies[queue].longestStall)
    end
    if row.sent == 0 then
        report.fail("interrupted")
    end
    row.size, row.flows, row.rate = load.size, load.flows, load.rate
    row.seconds, row.sent_pps, row.stall_ms = seconds, row.sent / seconds, stall * 1000
    row.lost = math.max(row.sent - row.received, 0)
    row.replies_lost = math.max(row.replies_sent - row.replies_received, 0)
    row.loss_percent = 100 * (row.lost + row.replies_lost) / (row.sent + row.replies_sent)
    row.out_of_order, row.remapped = first:sum("out_of_order"), first:sum("remapped")
    return row, measured
end

-- The columns that `run` fills, which follow a script's own.
bench.COUNT_COLUMNS = " seconds sent_pps sent received replies_sent replies_received lost "
    .. "replies_lost loss_percent out_of_order remapped stall_ms"

return bench

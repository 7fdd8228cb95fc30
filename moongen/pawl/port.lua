-- One queue pair of a device, which has an address and speaks ARP for it.

local device = require "device"
local dpdkc = require "dpdkc"
local ffi = require "ffi"
local frames = require "pawl.frames"
local memory = require "memory"

local port = { BATCH = 32 }
port.__index = port

local BROADCAST, NOBODY = frames.mac("ff:ff:ff:ff:ff:ff"), frames.mac("00:00:00:00:00:00")

-- Takes the device's number, since a device's queues do not survive the way to another task.
function port.new(number, queue, pool, address, mac)
    local card = device.get(number)
    return setmetatable({
        card = card,
        rx = card:getRxQueue(queue),
        tx = card:getTxQueue(queue),
        pool = pool,
        arrivals = memory.bufArray(2 * port.BATCH),
        address = frames.address(address),
        mac = frames.mac(mac),
    }, port)
end

-- Fills `arrivals`, and returns their number. With `tryRecv`, or a tail call, LuaJIT gives up
-- on compiling the loop around it.
function port:receive()
    local rx, arrivals = self.rx, self.arrivals
    local count = dpdkc.rte_eth_rx_burst_export(rx.id, rx.qid, arrivals.array, arrivals.size)
    return count
end

function port:sendArp(operation, target, targetMac)
    local buffer = self.pool:alloc(frames.SHORTEST)
    local arp = frames.arp(buffer)
    ffi.fill(arp, frames.SHORTEST)
    arp.to, arp.from, arp.type = targetMac or BROADCAST, self.mac, frames.ARP
    arp.hardware, arp.protocol = frames.swap16(1), frames.IPV4
    arp.hardwareLength, arp.protocolLength, arp.operation = 6, 4, operation
    arp.senderMac, arp.sender = self.mac, self.address
    arp.targetMac, arp.target = targetMac or NOBODY, target
    self.tx:sendSingle(buffer)
end

-- Corrects what the neighbours remember from an earlier run.
function port:announce()
    self:sendArp(frames.ARP_REQUEST, self.address)
end

-- The answer appears in `neighbourMac`.
function port:ask(address)
    self.neighbour = frames.address(address)
    self:sendArp(frames.ARP_REQUEST, self.neighbour)
end

function port:hearArp(arp)
    if arp.sender == self.address then
        return
    end
    if arp.sender == self.neighbour then
        self.neighbourMac = frames.macText(arp.senderMac)
    end
    if arp.operation == frames.ARP_REQUEST and arp.target == self.address then
        self:sendArp(frames.ARP_REPLY, arp.sender, arp.senderMac)
    end
end

-- Returns the frame as a UDP packet, if it is one for this port. Deals with ARP.
function port:accept(buffer)
    local packet = frames.udp(buffer)
    if packet.type == frames.ARP then
        self:hearArp(frames.arp(buffer))
    elseif packet.type == frames.IPV4
        and packet.protocol == frames.UDP
        and packet.destination == self.address
        and packet.to.high == self.mac.high
        and packet.to.low == self.mac.low
        and buffer.pkt_len >= frames.SHORTEST
    then
        return packet
    end
    return nil
end

return port

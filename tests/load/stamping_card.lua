-- Runs latency.lua on ports that pretend to be cards with timestamp registers. Each register holds
-- one value until it is read, and a probe always takes 7 microseconds.

local bit = require "bit"
local device = require "device"
local dpdk = require "dpdk"

local scripts = debug.getinfo(1).source:match("^@(.*)/") .. "/../../moongen"
package.path = package.path .. ";" .. scripts .. "/?.lua"
local frames = require "pawl.frames"

local card, port = device.__devicePrototype, require "pawl.port"
local enabled, registers = {}, {}

local function take(name)
    local value = registers[name]
    registers[name] = nil
    return value
end

card.timeRegisters = { 1, 2, 3, 4 }
require("timestamping").syncClocks = function() end
function card.enableTxTimestamps() enabled.tx = true end
function card.enableRxTimestamps(_, _, udpPort) enabled.udpPort = udpPort end
function card.hasRxTimestamp() return registers.rx and -1 end
function card.getTxTimestamp() return take("tx") end
function card.getRxTimestamp() return take("rx") end

local send = device.__txQueuePrototype.sendSingle
function device.__txQueuePrototype.sendSingle(queue, buffer)
    if enabled.tx and bit.band(buffer.ol_flags, dpdk.PKT_TX_IEEE1588_TMST) ~= 0 then
        registers.tx = registers.tx or 1000
    end
    return send(queue, buffer)
end

local accept = port.accept
function port.accept(self, buffer)
    local bytes, packet = buffer:getBytes(), frames.udp(buffer)
    local isSync = bytes[42] == 0 and bytes[43] == 2
    if isSync and frames.swap16(packet.destinationPort) == enabled.udpPort then
        registers.rx = registers.rx or 8000
    end
    return accept(self, buffer)
end

dofile(scripts .. "/latency.lua")

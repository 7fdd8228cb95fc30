-- The frames on the wire. A test packet is known by a mark in its payload, which no NAT changes.

local bit = require "bit"
local ffi = require "ffi"

ffi.cdef [[
    struct __attribute__((packed)) pawl_mac { uint32_t high; uint16_t low; };

    struct __attribute__((packed)) pawl_udp {
        struct pawl_mac to, from;
        uint16_t type;
        uint8_t version, tos;
        uint16_t ipLength, id, fragment;
        uint8_t ttl, protocol;
        uint16_t ipChecksum;
        int32_t source, destination;
        uint16_t sourcePort, destinationPort, udpLength, udpChecksum;
        union __attribute__((packed)) {
            // The mark. `tag` names the trial, and `sent` is in ticks.
            struct __attribute__((packed)) { int32_t tag, flow, sequence, sent; };
            // Cards stamp only PTP messages. The tag is in a reserved field (IEEE 1588, table 18).
            struct __attribute__((packed)) {
                uint8_t type, version;
                uint16_t length;
                uint8_t unused[12];
                int32_t tag;
                uint8_t identity[10];
                uint16_t sequence;
            } ptp;
        };
    };

    struct __attribute__((packed)) pawl_arp {
        struct pawl_mac to, from;
        uint16_t type, hardware, protocol;
        uint8_t hardwareLength, protocolLength;
        uint16_t operation;
        struct pawl_mac senderMac;
        int32_t sender;
        struct pawl_mac targetMac;
        int32_t target;
    };
]]

local function swap16(value)
    return bit.rshift(bit.bswap(value), 16)
end

local frames = {
    FCS = 4,
    SHORTEST = 60,
    HEADERS = 42,
    IPV4 = swap16(0x0800),
    ARP = swap16(0x0806),
    ARP_REQUEST = swap16(1),
    ARP_REPLY = swap16(2),
    UDP = 17,
    swap16 = swap16,
}

local ETHERNET_HEADER, IP_HEADER = 14, 20
local FIRST_SOURCE_PORT, FLOWS_PER_PORT = 1024, 64000
local TICKS_PER_SECOND = 1e8
local UDP_VIEW, ARP_VIEW = ffi.typeof("struct pawl_udp*"), ffi.typeof("struct pawl_arp*")

function frames.udp(buffer)
    return ffi.cast(UDP_VIEW, buffer:getData())
end

function frames.arp(buffer)
    return ffi.cast(ARP_VIEW, buffer:getData())
end

function frames.mac(text)
    local bytes = text:gsub("(%x%x):?", function(digits)
        return string.char(tonumber(digits, 16))
    end)
    local mac = ffi.new("struct pawl_mac")
    ffi.copy(mac, bytes, 6)
    return mac
end

function frames.macText(mac)
    return ("%02x:%02x:%02x:%02x:%02x:%02x"):format(ffi.string(mac, 6):byte(1, 6))
end

-- In network byte order.
function frames.address(text)
    local value = 0
    for part in text:gmatch("%d+") do
        value = value * 256 + tonumber(part)
    end
    return bit.bswap(value)
end

-- Ticks wrap, so an age is right for 42 s.
function frames.ticks(seconds)
    return bit.tobit(seconds * TICKS_PER_SECOND % 2 ^ 32)
end

function frames.ageInNanoseconds(packet, now)
    return bit.tobit(frames.ticks(now) - packet.sent) % 2 ^ 32 * (1e9 / TICKS_PER_SECOND)
end

local function ipChecksum(packet)
    local bytes, sum = ffi.string(packet, ETHERNET_HEADER + IP_HEADER), 0
    for index = ETHERNET_HEADER + 1, #bytes, 2 do
        sum = sum + bytes:byte(index) * 256 + bytes:byte(index + 1)
    end
    return swap16(0xffff - ((sum - 1) % 0xffff + 1))
end

-- Flows differ only in their ports and carry no UDP checksum, so no packet needs a sum of its own,
-- and no device needs an offload.
function frames.template(route, length, tag)
    local packet = ffi.new("struct pawl_udp")
    packet.to, packet.from = frames.mac(route.gateway_mac), frames.mac(route.source_mac)
    packet.type, packet.version, packet.ttl, packet.protocol = frames.IPV4, 0x45, 64, frames.UDP
    packet.ipLength = swap16(length - ETHERNET_HEADER)
    packet.udpLength = swap16(length - ETHERNET_HEADER - IP_HEADER)
    packet.source = frames.address(route.source)
    packet.destination = frames.address(route.destination)
    packet.ipChecksum = ipChecksum(packet)
    packet.tag = tag
    return packet
end

function frames.setFlow(packet, flow, firstPort)
    local block = math.floor(flow / FLOWS_PER_PORT)
    packet.flow = flow
    packet.sourcePort = swap16(FIRST_SOURCE_PORT + flow - block * FLOWS_PER_PORT)
    packet.destinationPort = swap16(firstPort + block)
end

-- Turns a request into its reply. Swapping fields changes no checksum.
function frames.reverse(packet)
    local to, from = packet.to, packet.from
    to.high, to.low, from.high, from.low = from.high, from.low, to.high, to.low
    packet.source, packet.destination = packet.destination, packet.source
    packet.sourcePort, packet.destinationPort = packet.destinationPort, packet.sourcePort
end

return frames

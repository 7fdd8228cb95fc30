-- The command line that the scripts share. A bad value ends the run before DPDK starts.

local options = {}

local MULTIPLIERS = { [""] = 1, k = 1e3, M = 1e6 }

-- Each converter returns a value, or nil and a complaint.

function options.number(name, least, most)
    return function(text)
        local digits, suffix = text:match("^([%d.]+)([kM]?)$")
        local value = digits and tonumber(digits) and tonumber(digits) * MULTIPLIERS[suffix]
        if value and value >= least and value <= most then
            return value
        end
        return nil, ("%s is a number from %.10g to %.10g, not '%s'"):format(name, least, most, text)
    end
end

local function whole(name, least, most)
    return function(text)
        local value = options.number(name, least, most)(text)
        -- A multiplier may leave a rounding error.
        if value and math.abs(value - math.floor(value + 0.5)) < 1e-6 then
            return math.floor(value + 0.5)
        end
        return nil, ("%s is a whole number from %d to %d, not '%s'"):format(name, least, most, text)
    end
end

local function listOf(convert)
    return function(text)
        local values = {}
        for word in (text .. ","):gmatch("([^,]*),") do
            local value, complaint = convert(word)
            if not value then
                return nil, complaint
            end
            values[#values + 1] = value
        end
        return values
    end
end

local function address(name)
    return function(text)
        local parts = { text:match("^(%d+)%.(%d+)%.(%d+)%.(%d+)$") }
        if #parts == 4 and math.max(unpack(parts)) <= 255 then
            return text
        end
        return nil, ("%s is an IPv4 address, not '%s'"):format(name, text)
    end
end

local function mac(name)
    return function(text)
        if text:match("^%x%x" .. (":%x%x"):rep(5) .. "$") then
            return text
        end
        return nil, ("%s is a MAC address such as 02:00:00:00:00:01, not '%s'"):format(name, text)
    end
end

local function resultsFile(text)
    if text:match("%.csv$") or text:match("%.json$") then
        return text
    end
    return nil, ("--output names a .csv or a .json file, not '%s'"):format(text)
end

-- `defaults` has the script's own sizes, rate, duration and output.
function options.add(parser, defaults)
    local function option(name, help, default, convert, ...)
        local added = parser:option(name, help):convert(convert(name, ...))
        added:target((name:sub(3):gsub("-", "_")))
        if default then
            added:default(default)
        end
    end
    local function wholes(...)
        return listOf(whole(...))
    end

    parser:argument("inside", "The DPDK port that sends."):convert(whole("inside", 0, 255))
    parser:argument("outside", "The DPDK port that replies."):convert(whole("outside", 0, 255))
    option("--sizes", "Frame sizes, with the FCS.", defaults.sizes, wholes, 64, 1518)
    option("--flows", "Numbers of UDP flows.", "1000", wholes, 1, 16e6)
    option("--rate", "Requests a second, such as 20k or 1.5M.", defaults.rate, whole, 1, 1e9)
    option("--duration", "Seconds in a trial.", defaults.duration, options.number, 0.01, 86400)
    option("--wait", "Seconds to wait for late packets.", "2", options.number, 0.01, 30)
    option("--replies", "The percentage of requests to answer.", "100", whole, 0, 100)
    option("--queues", "Queues on each port, with a core for each pair.", "1", whole, 1, 64)
    option("--source", "The inside port's address.", "10.77.0.30", address)
    option("--destination", "The outside port's address.", "10.79.0.30", address)
    option("--gateway", "The next hop from the inside port.", "10.77.0.1", address)
    option("--port", "The first UDP destination port.", "5001", whole, 1024, 65000)
    option("--source-mac", "The inside port's, if not the device's.", nil, mac)
    option("--destination-mac", "The outside port's, if not the device's.", nil, mac)
    option("--gateway-mac", "The next hop's, if it is not to be found by ARP.", nil, mac)
    parser:option("--output", "A .csv or .json file."):default(defaults.output):convert(resultsFile)
end

function options.parse(parser)
    local args = parser:parse()
    if args.inside == args.outside then
        parser:error("inside and outside must be two ports")
    end
    return args
end

return options

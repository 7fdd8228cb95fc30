-- Latency under a steady load, for each frame size and number of flows.
-- docs/load.md is the manual.

local bench = require "pawl.bench"
local hardware = require "pawl.hardware_latency"
local histogram = require "pawl.histogram"
local options = require "pawl.options"
local report = require "pawl.report"

local FIGURES = " samples min_us mean_us median_us p99_us p999_us max_us"
local COLUMNS = "size flows rate timestamps" .. FIGURES .. FIGURES:gsub(" ", " rtt_")
    .. bench.COUNT_COLUMNS

function configure(parser)
    parser:description("Measures one-way and round-trip times at a steady rate.")
    options.add(parser, { sizes = "64", rate = "10k", duration = "10", output = "latency.csv" })
    parser:option("--timestamps", "auto, hardware or software.", "auto"):convert(function(text)
        if text == "auto" or text == "hardware" or text == "software" then
            return text
        end
        return nil, ("--timestamps is auto, hardware or software, not '%s'"):format(text)
    end)
    return options.parse(parser)
end

local function chooseTimestamps(ports, wanted)
    if wanted ~= "software" and hardware.isSupported(ports.inside, ports.outside) then
        hardware.enable(ports.inside, ports.outside)
        return "hardware"
    elseif wanted == "hardware" then
        report.fail("hardware timestamps need two ports of one family, such as ixgbe, i40e or "
            .. "igb: give --timestamps software")
    end
    return "software"
end

function master(args)
    local results = report.new(args, COLUMNS)
    local ports = bench.new(args)
    local timestamps = chooseTimestamps(ports, args.timestamps)
    ports:forEachLoad(function(load)
        ports:warmUp(load)
        load.meter = ("pawl.%s_latency"):format(timestamps)
        local row, measured = ports:run(load)
        ports:requireArrivals(row)
        for direction, prefix in pairs { oneWay = "", roundTrip = "rtt_" } do
            local all = histogram.new()
            for _, part in ipairs(measured) do
                histogram.merge(all, part[direction])
            end
            histogram.describe(all, row, prefix)
        end
        if row.samples == 0 then
            report.fail("no probe was timestamped: let UDP port 319 through, or give "
                .. "--timestamps software")
        end
        row.timestamps = timestamps
        results:add(row, ports.totals)
    end)
end

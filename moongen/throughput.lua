-- The highest rate without loss (RFC 2544), for each frame size and number of flows.
-- docs/load.md is the manual.

local bench = require "pawl.bench"
local moongen = require "moongen"
local options = require "pawl.options"
local report = require "pawl.report"
local search = require "pawl.search"

local COLUMNS = "size flows pps mbps limited_by" .. bench.COUNT_COLUMNS

function configure(parser)
    parser:description("Searches for the highest rate without loss, up to --rate or the link's.")
    options.add(parser, {
        sizes = "64,128,256,512,1024,1280,1518",
        duration = "60",
        output = "throughput.csv",
    })
    parser:option("--loss", "The percentage that a trial may lose.", "0")
        :convert(options.number("--loss", 0, 99))
    parser:option("--precision", "Stop within this percentage of the result.", "1")
        :convert(options.number("--precision", 0.01, 50))
    return options.parse(parser)
end

function master(args)
    local results = report.new(args, COLUMNS)
    local ports = bench.new(args)
    ports:forEachLoad(function(load)
        local trials = {}
        local function try(rate)
            local trial = ports:run { size = load.size, flows = load.flows, rate = rate }
            if not moongen.running() then
                report.fail("interrupted")
            end
            report.say("  at %d a second: sent %d a second, lost %.4g%%", rate, trial.sent_pps,
                trial.loss_percent)
            if trial.received == 0 or (trial.replies_sent > 0 and trial.replies_received == 0) then
                -- Overload, or is the path dead? This fails if it is.
                ports:warmUp(load)
            end
            table.insert(trials, { rate = rate, sent_pps = trial.sent_pps,
                lost = trial.lost + trial.replies_lost })
            return trial
        end

        ports:warmUp(load)
        local limits = { rate = load.rate, loss = args.loss, precision = args.precision }
        local best, bound = search(try, limits)
        if not best then
            report.fail("every rate lost packets: mend the path, or allow some --loss")
        end
        best.pps, best.mbps = best.sent_pps, best.sent_pps * load.size * 8 / 1e6
        best.limited_by, best.trials = bound, trials
        results:add(best, ports.totals)
    end)
end

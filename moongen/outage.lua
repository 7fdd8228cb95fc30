-- Loss and outage across a failure, which you cause while it sends.
-- docs/load.md is the manual.

local bench = require "pawl.bench"
local options = require "pawl.options"
local report = require "pawl.report"
local silence = require "pawl.silence"

local COLUMNS = "size flows rate outage_ms outage_at_s reply_outage_ms loss_ms recovered"
    .. bench.COUNT_COLUMNS

function configure(parser)
    parser:description("Sends at a steady rate until --duration or Ctrl-C, and times the outage.")
    options.add(parser, { sizes = "64", rate = "10k", duration = "30", output = "outage.csv" })
    local args = options.parse(parser)
    if #args.sizes > 1 or #args.flows > 1 or args.queues > 1 then
        parser:error("one failure is measured with one size, one number of flows and one queue")
    end
    return args
end

function master(args)
    local results = report.new(args, COLUMNS)
    local ports = bench.new(args)
    ports:forEachLoad(function(load)
        ports:warmUp(load)
        report.say("Sending for %g s: cause the failure now", args.duration)
        load.meter = "pawl.silence"
        local row, measured = ports:run(load)
        ports:requireArrivals(row)
        local requests, replies = measured[1].requests, measured[1].replies
        row.recovered = silence.close(requests, row.seconds, row.sent_pps)
        row.outage_ms, row.outage_at_s = requests.length * 1000, requests.start
        if args.replies > 0 then
            local replyRate = row.sent_pps * args.replies / 100
            row.recovered = silence.close(replies, row.seconds, replyRate) and row.recovered
            row.reply_outage_ms = replies.length * 1000
        end
        row.loss_ms = row.lost / row.sent_pps * 1000
        results:add(row, ports.totals)
        if not row.recovered then
            report.fail("the traffic had not come back by the end: raise --duration")
        end
    end)
end

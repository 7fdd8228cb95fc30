-- Latencies in buckets that are 1% wide. A histogram is a plain table, so a task can return it.

local histogram = {}

local BUCKETS_PER_E = 1 / math.log(1.01)
-- The last is for a minute.
local BUCKETS = 2500
local PERCENTILES = { median = 50, p99 = 99, p999 = 99.9 }

function histogram.new()
    local counts = {}
    for bucket = 1, BUCKETS do
        counts[bucket] = 0
    end
    return { counts = counts, samples = 0, sum = 0, min = math.huge, max = 0 }
end

function histogram.add(self, nanoseconds)
    local bucket = math.floor(math.log(math.max(nanoseconds, 1)) * BUCKETS_PER_E) + 1
    bucket = math.min(bucket, BUCKETS)
    self.counts[bucket] = self.counts[bucket] + 1
    self.samples, self.sum = self.samples + 1, self.sum + nanoseconds
    self.min, self.max = math.min(self.min, nanoseconds), math.max(self.max, nanoseconds)
end

function histogram.merge(self, other)
    for bucket = 1, BUCKETS do
        self.counts[bucket] = self.counts[bucket] + other.counts[bucket]
    end
    self.samples, self.sum = self.samples + other.samples, self.sum + other.sum
    self.min, self.max = math.min(self.min, other.min), math.max(self.max, other.max)
end

local function percentile(self, percent)
    local bucket, seen = 0, 0
    repeat
        bucket = bucket + 1
        seen = seen + self.counts[bucket]
    until seen * 100 >= self.samples * percent
    return math.max(self.min, math.min(self.max, math.exp((bucket - 0.5) / BUCKETS_PER_E)))
end

-- Adds its figures to a row, in microseconds.
function histogram.describe(self, row, prefix)
    row[prefix .. "samples"] = self.samples
    if self.samples == 0 then
        return
    end
    local figures = { min = self.min, mean = self.sum / self.samples, max = self.max }
    for name, percent in pairs(PERCENTILES) do
        figures[name] = percentile(self, percent)
    end
    for name, nanoseconds in pairs(figures) do
        row[prefix .. name .. "_us"] = nanoseconds / 1000
    end
end

return histogram

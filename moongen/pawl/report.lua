-- Results, on the terminal and in a CSV or JSON file.

local report = {}
report.__index = report

function report.say(format, ...)
    print(format:format(...))
    io.stdout:flush()
end

function report.fail(format, ...)
    io.stderr:write("error: ", format:format(...), "\n")
    os.exit(1)
end

local function plain(value)
    if type(value) == "number" then
        -- One packet in a billion is still a loss.
        return ((value < 0.01 and "%.9f" or "%.3f"):format(value):gsub("%.?0+$", ""))
    end
    return value == nil and "" or tostring(value)
end

local function json(value)
    if type(value) == "string" then
        local function escape(character)
            return ("\\u%04x"):format(character:byte())
        end
        return '"' .. value:gsub('[%c"\\]', escape) .. '"'
    elseif type(value) ~= "table" then
        return plain(value)
    end
    local parts, isList = {}, value[1] ~= nil or next(value) == nil
    for key, member in pairs(value) do
        parts[isList and key or #parts + 1] = (isList and "" or json(key) .. ": ") .. json(member)
    end
    if isList then
        return "[" .. table.concat(parts, ", ") .. "]"
    end
    table.sort(parts)
    return "{" .. table.concat(parts, ", ") .. "}"
end

-- `columns` is the names of a row's fields, with spaces between. The file is written at once, so
-- that a bad path costs no run, and again after each row.
function report.new(parameters, columns)
    local self = setmetatable({ path = parameters.output, columns = {} }, report)
    self.document = { tool = "moongen", parameters = parameters, results = {} }
    for name in columns:gmatch("%S+") do
        table.insert(self.columns, name)
    end
    self:write()
    return self
end

-- `totals` counts all the packets so far, those of warm-ups too.
function report:add(row, totals)
    table.insert(self.document.results, row)
    self.document.totals = totals
    self:write()
    for _, name in ipairs(self.columns) do
        if row[name] ~= nil then
            report.say("  %-20s %s", name, plain(row[name]))
        end
    end
end

function report:csv()
    local lines = { table.concat(self.columns, ",") }
    for _, row in ipairs(self.document.results) do
        local cells = {}
        for index, name in ipairs(self.columns) do
            cells[index] = plain(row[name])
        end
        table.insert(lines, table.concat(cells, ","))
    end
    return table.concat(lines, "\n")
end

function report:write()
    local text = self.path:match("%.csv$") and self:csv() or json(self.document)
    local file, reason = io.open(self.path, "w")
    local done = file
    if done then
        done, reason = file:write(text, "\n")
    end
    if done then
        done, reason = file:close()
    end
    if not done then
        report.fail("cannot write the results: %s", reason)
    end
end

return report

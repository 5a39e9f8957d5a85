-- For wrk: posts each line of a file of "body<TAB>expected answer", and checks every answer.
-- Run it with as many threads as connections, so that each thread has one request out and knows what it asked.
-- Arguments: the file, the number of callers, and how many requests each makes.

local threads = {}

function setup(thread)
  thread:set("id", #threads)
  table.insert(threads, thread)
end

function init(arguments)
  lines = {}
  for line in io.lines(arguments[1]) do table.insert(lines, line) end
  callers, wanted, answered, crossed = tonumber(arguments[2]), tonumber(arguments[3]), 0, 0
end

-- A line is parsed only when it is sent: the clock runs while wrk starts, and each thread needs few of them.
function request()
  local body
  body, expected = lines[(id + answered * callers) % #lines + 1]:match("([^\t]*)\t(.*)")
  return wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body)
end

function response(status, headers, body)
  if not body:find(expected, 1, true) then crossed = crossed + 1 end
  answered = answered + 1
  if answered == wanted then
    io.write("finished\n") -- One write, since threads that finish together would share a line of print's.
    io.flush()
    wrk.thread:stop()
  end
end

function done(summary, latency)
  local crossed, errors = 0, 0
  for _, thread in ipairs(threads) do crossed = crossed + thread:get("crossed") end
  for _, count in pairs(summary.errors) do errors = errors + count end
  local form = '{"requests": %d, "errors": %d, "crossed": %d, "mean": %f, "p50": %d, "p90": %d, "p99": %d, "max": %d}'
  print(form:format(summary.requests, errors, crossed, latency.mean, latency:percentile(50), latency:percentile(90),
    latency:percentile(99), latency.max))
end

-- For wrk. Arguments: key, the users' prefix, their count, the items' count, and then the targets,
-- which are taken in turn. In a target, USER and ITEM stand for random names.
local headers, prefix, users, items, targets
local turn, user, item = 0

function init(args)
  headers = { ["Authorization"] = "Bearer " .. args[1], ["Content-Type"] = "application/json" }
  prefix, users, items = args[2], tonumber(args[3]), tonumber(args[4])
  targets = { unpack(args, 5) }
  math.randomseed(os.time())
end

function request()
  if turn == 0 then
    user, item = prefix .. (math.random(users) - 1), "item-" .. (math.random(items) - 1)
  end
  local target = targets[turn + 1]
  turn = (turn + 1) % #targets
  if target ~= "/v1/events" then
    return wrk.format("GET", (target:gsub("USER", user):gsub("ITEM", item)), headers)
  end
  local result = math.random() < 0.85 and 1 or 0
  local body = string.format('{"user":"%s","item":"%s","result":%d}', user, item, result)
  return wrk.format("POST", target, headers, body)
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  local rate = summary.requests / summary.duration * 1e6
  print(string.format("RESULT %f %f %d", rate, latency:percentile(99) / 1000, failed))
end

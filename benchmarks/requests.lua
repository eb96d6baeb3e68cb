-- For wrk. Arguments: key, the first user's number, the users' count, the items' count, and then the
-- targets, which are taken in turn. USER goes round the users, and ITEM is drawn at random.
local headers, first, users, items, targets, run
local turn, cards, user, item = 0, 0

function init(args)
  headers = { ["Authorization"] = "Bearer " .. args[1], ["Content-Type"] = "application/json" }
  first, users, items = tonumber(args[2]), tonumber(args[3]), tonumber(args[4])
  targets, run = { unpack(args, 5) }, os.time()
  math.randomseed(run)
end

function request()
  if turn == 0 then
    user, item = "learner-" .. (first + cards) % users, "item-" .. (math.random(items) - 1)
    cards = cards + 1
  end
  local target = targets[turn + 1]
  turn = (turn + 1) % #targets
  if not target:find("^/v1/events") then
    return wrk.format("GET", (target:gsub("USER", user):gsub("ITEM", item)), headers)
  end
  local result = math.random() < 0.85 and 1 or 0
  local body = '{"user":"%s","item":"%s","result":%d,"id":"%d-%d"}'
  return wrk.format("POST", target, headers, body:format(user, item, result, run, cards))
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  local rate = summary.requests / summary.duration * 1e6
  print(string.format("RESULT %f %f %d %d", rate, latency:percentile(99) / 1000, failed, summary.requests))
end

-- For wrk: requests about random users and items. Arguments: method, path, key, users, items.
local method, path, headers, users, items

function init(args)
  method, path, users, items = args[1], args[2], tonumber(args[4]), tonumber(args[5])
  headers = { ["Authorization"] = "Bearer " .. args[3], ["Content-Type"] = "application/json" }
  math.randomseed(os.time())
end

function request()
  local user, item = math.random(users) - 1, math.random(items) - 1
  if method == "GET" then
    return wrk.format(method, path .. "?user=user-" .. user .. "&item=item-" .. item, headers)
  end
  local result = math.random() < 0.85 and 1 or 0
  local body = string.format('{"user":"user-%d","item":"item-%d","result":%d}', user, item, result)
  return wrk.format(method, path, headers, body)
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  local rate = summary.requests / summary.duration * 1e6
  print(string.format("RESULT %f %f %d", rate, latency:percentile(99) / 1000, failed))
end

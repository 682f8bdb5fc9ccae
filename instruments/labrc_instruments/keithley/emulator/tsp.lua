-- Runs each message as a coroutine, in an environment that holds only what TSP's Lua 5.0 has.

local create, resume, status, yield = coroutine.create, coroutine.resume, coroutine.status, coroutine.yield
local sethook = debug.sethook
local ENDLESS = {}
local MOST_INSTRUCTIONS = 5e6

local function only(library, names)
  local copy = {}
  for name in string.gmatch(names, "%w+") do copy[name] = library[name] end
  return copy
end

local globals = only(_G, "assert error gcinfo ipairs next pairs tonumber tostring type unpack")
globals.math = only(math, [[abs acos asin atan atan2 ceil cos deg exp floor frexp ldexp log log10
  max min mod pi pow rad sin sqrt tan]])
globals.string = only(string, "byte char find format gfind gsub len lower rep sub upper")
globals.table = only(table, "concat foreach foreachi getn insert remove sort")
globals.collectgarbage = function() collectgarbage() end
-- Strings have no methods in 5.0.
debug.setmetatable("", nil)

local function give_up() error(ENDLESS) end

-- A Python exception keeps the tables that its call was given. lupa frees each through the thread
-- that passed it, and crashes if that has been collected, so such a thread is never let go.
local raised = {}

local function outcome(thread, ok, ...)
  sethook(thread)
  if not ok and type((...)) == "userdata" then raised[thread] = true end
  if not ok then return (...) == ENDLESS and "endless" or "error", ... end
  return status(thread) == "dead" and "done" or "wait", ...
end

-- Gives "done", "error" and why, "wait" and what for, or "endless".
local function step(thread, ...)
  sethook(thread, give_up, "", MOST_INSTRUCTIONS)
  return outcome(thread, resume(thread, ...))
end

-- The built-in pcall cannot be waited through.
local function protect(thread, state, ...)
  if state == "wait" then return protect(thread, step(thread, yield(...))) end
  if state == "endless" then give_up() end
  if state == "error" then return false, tostring((...)) end
  return true, ...
end

function globals.pcall(body, ...)
  local thread = create(function(...) return body(...) end)
  return protect(thread, step(thread, ...))
end

local function compile(source)
  local chunk, problem = loadstring(source, "=line")
  return chunk and setfenv(chunk, globals), problem
end

-- As `step`, but "wait" is followed by a function that goes on. The thread itself stays on this
-- side, since lupa would take it for an iterator.
local function report(thread, state, ...)
  if state ~= "wait" then return state, ... end
  return state, function(...) return report(thread, step(thread, ...)) end, ...
end

local function start(chunk)
  local thread = create(chunk)
  return report(thread, step(thread))
end

local function blocking(work)
  return function(...) return yield(work, ...) end
end

return globals, compile, start, blocking

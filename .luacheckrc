std = "luajit"
max_line_length = 100
-- MoonGen calls these by name.
globals = { "configure", "master", "pawlWorker" }

#pragma once

#include <click/config.h>

#include <arpa/inet.h>

#include <cassert>
#include <cerrno>
#include <cstdint>
#include <cstring>

// Writes one line to standard error. The format is ErrorHandler's.
void click_chatter(const char* format, ...);

// The calling driver thread, from 0 to click_max_cpu_ids() - 1.
unsigned click_current_cpu_id();
unsigned click_max_cpu_ids();

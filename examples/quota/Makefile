# Where Pawl is installed.
PREFIX ?= /usr/local

NAME := quota
include $(PREFIX)/share/pawl/package.mk

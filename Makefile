# make             builds the programs into bin/
# make setup       installs what building and testing need, on Debian
# make demo        shows the pipeline at work on a throwaway cluster
# make test        runs every test under AddressSanitizer and UBSan; TESTS=FILE... picks some
# make test-long   runs the tests that take many minutes
# make lint        checks the layers, the shell tests, format, clang-tidy and shellcheck
# mk/*.mk hold the other targets.

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

BIN ?= bin
OBJ ?= build/obj

PACKAGES = libcjson libevent_core libevent_extra libcurl yaml-0.1 libssl libcrypto zlib libnghttp2 libcares \
	libseccomp libnetfilter_conntrack libnftables libmnl
WARNINGS = -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wformat=2 -Wvla \
	-Wno-missing-field-initializers
SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# Ours come first, so that the caller's CFLAGS and LDFLAGS have the last word.
ALL_CPPFLAGS = -D_GNU_SOURCE -Ilib -Isrc $(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null) $(CPPFLAGS)
ALL_CPPFLAGS := $(ALL_CPPFLAGS)
ALL_CFLAGS = -std=c11 $(WARNINGS) $(WERROR) $(HARDEN_CFLAGS) $(CFLAGS)
ALL_LDFLAGS = -Wl,--as-needed $(HARDEN_LDFLAGS) $(LDFLAGS)
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -lm -pthread

PROGRAMS = k8s-watch ep-compute ep-health ep-probe k8s-apply ep-history ep-options endpipe-why

# The objects for all C files under a directory.
objects = $(patsubst %.c,$(OBJ)/%.o,$(sort $(shell find $(1) -name '*.c')))

.DEFAULT_GOAL := all
.PHONY: all setup demo test test-long test-build sanitized lint format clean
.SECONDARY:

include $(sort $(wildcard mk/*.mk))

all: $(addprefix $(BIN)/,$(PROGRAMS))

$(BIN)/k8s-watch: $(call objects,src/watch)
$(BIN)/ep-compute: $(call objects,src/compute)
$(BIN)/ep-health: $(call objects,src/health)
$(BIN)/k8s-apply: $(call objects,src/apply)
$(BIN)/ep-options: $(call objects,src/options)
$(BIN)/ep-probe: $(call objects,src/probe)
$(BIN)/ep-history: $(call objects,src/history)
$(BIN)/endpipe-why: $(call objects,src/why)

# An archive, so that each program links only the modules and libraries that it uses.
$(OBJ)/libendpipe.a: $(call objects,lib)
	rm -f $@ && $(AR) qcs $@ $^

define link
@mkdir -p $(@D)
$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(OBJ)/libendpipe.a $(LIBS)
endef

$(addprefix $(BIN)/,$(PROGRAMS)): $(OBJ)/libendpipe.a
	$(link)

$(OBJ)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

-include $(shell find $(OBJ) -name '*.d' 2>/dev/null)

# Each file in tests/tools/ is a program that tests and benchmarks use.
TOOLS = $(patsubst tests/tools/%.c,$(OBJ)/tools/%,$(wildcard tests/tools/*.c))

$(OBJ)/tools/%: $(OBJ)/tests/tools/%.o $(OBJ)/libendpipe.a
	$(link)

# Each file in tests/preload/ is a library that tests put in LD_PRELOAD.
TOOLS += $(patsubst tests/preload/%.c,$(OBJ)/tools/%.so,$(wildcard tests/preload/*.c))

$(OBJ)/tools/%.so: tests/preload/%.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -std=c11 $(WARNINGS) $(WERROR) -O2 -shared -fPIC -o $@ $<

# Everything but the programs' main functions, for the unit tests and the fuzzer. In an archive, only
# the modules that they use are linked.
$(OBJ)/libprograms.a: $(filter-out %/main.o,$(call objects,src))
	rm -f $@ && $(AR) qcs $@ $^

.PHONY: tools
tools: $(TOOLS)

JOBS := $(shell nproc)

# A second copy of the tree's runnable parts, laid out like the first.
sanitized:
	$(MAKE) -s -j$(JOBS) all tools unit-tests BIN=build/sanitized/bin OBJ=build/sanitized/obj \
		CFLAGS='$(SANITIZE)' HARDEN_CFLAGS= WERROR=$(WERROR)
	rm -rf build/sanitized/pipelines && cp -R pipelines build/sanitized/

test-build: sanitized
	$(MAKE) -s -j$(JOBS) all tools

setup:
	scripts/setup $(filter-out setup,$(MAKECMDGOALS))

# These build in their recipes, so that "make -j setup test" installs the compiler first.
SETUP_FIRST = $(filter setup,$(MAKECMDGOALS))

test: $(SETUP_FIRST)
	$(MAKE) -s test-build
	tests/run $(TESTS)

test-long: $(SETUP_FIRST)
	$(MAKE) -s test-build
	tests/run tests/long/*.bats

demo: $(SETUP_FIRST)
	$(MAKE) -s -j$(JOBS) all
	scripts/cluster run scripts/demo

lint: all
	scripts/check-layers $(OBJ)
	scripts/check-tests
	scripts/lint $(ALL_CPPFLAGS)

format:
	clang-format -i $$(scripts/lint --list-c)

clean:
	rm -rf bin build

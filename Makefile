# Builds into build/, where every command runs from build/bin/. README.md lists the targets.

PREFIX ?= /usr/local
ifeq ($(origin CC),default)
CC := $(shell share/packaging/compiler)
endif
CFLAGS ?= -O2 -g
SANITIZERS = -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
ifdef SANITIZE
B ?= build/sanitized
STATIC =
export TAGS = !plain
override CFLAGS += $(SANITIZERS)
override LDFLAGS += -static-libasan -static-libubsan -static-libgcc
endif
B ?= build

PACKAGES = glib-2.0 yaml-0.1 sqlite3 libcurl libgit2 libmicrohttpd ncursesw
OV_CFLAGS := -std=gnu23 -D_GNU_SOURCE -iquote lib -Wall -Wextra -Wno-missing-field-initializers \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
# A program loads only the libraries that it calls: libcurl and libgit2 cost milliseconds each.
OV_LIBS := -Wl,--as-needed,--gc-sections $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) \
	-ljq -lwslay -lm
# The commands that people and scripts call most start a third sooner with these libraries inside
# them. `make STATIC=` is for systems that lack the archives, and for packagers.
STATIC ?= $(filter-out -lm -ldl -lpthread, \
	$(shell pkg-config --static --libs-only-l glib-2.0 yaml-0.1 sqlite3 2>/dev/null))
$(B)/bin/overseer $(B)/bin/ov-queue: private OV_LIBS := -Wl,-Bstatic $(STATIC) -Wl,-Bdynamic $(OV_LIBS)

LIB_SOURCES := $(wildcard lib/*/*.c)
BIN_SOURCES := $(wildcard bin/*.c bin/*/*.c)
UNIT_SOURCES := $(wildcard tests/unit/*.c)
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)
SOURCES := $(LIB_SOURCES) $(BIN_SOURCES) $(UNIT_SOURCES) $(FUZZ_SOURCES)
HEADERS := $(wildcard lib/*/*.h bin/*/*.h tests/*/*.h)
SCRIPTS := $(wildcard bin/*.sh)

COMPILED := $(sort $(foreach file,$(BIN_SOURCES),$(basename $(word 2,$(subst /, ,$(file))))))
PROGRAMS := $(COMPILED:%=$(B)/bin/%) $(SCRIPTS:%.sh=$(B)/%)
UNITS := $(UNIT_SOURCES:%.c=$(B)/%)
FUZZERS := $(filter-out %/driver,$(FUZZ_SOURCES:%.c=$(B)/%))
PAGES := $(foreach page,$(wildcard man/*),$(B)/share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page)))
objects = $(patsubst %.c,$(B)/obj/%.o,$(1))

.PHONY: all units test test-live fuzz bench demo lint format install uninstall dist deb clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(PROGRAMS) $(PAGES) $(B)/share/overseer
units: $(UNITS) $(FUZZERS)

$(B)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(OV_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(B)/libov.a: $(call objects,$(LIB_SOURCES))
	@rm -f $@
	@$(AR) qcs $@ $^

$(COMPILED:%=$(B)/bin/%): $(B)/bin/%: $$(call objects,$$(wildcard bin/$$*.c bin/$$*/*.c)) $(B)/libov.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(OV_LIBS)

$(FUZZERS): $(B)/obj/tests/fuzz/driver.o
$(B)/tests/fuzz/wire: $(call objects,$(filter-out %/main.c %/link.c,$(wildcard bin/ov-top/*.c)))
$(UNITS) $(FUZZERS): $(B)/%: $(B)/obj/%.o $(B)/libov.a | $(B)/tests/share/overseer
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(B)/libov.a $(OV_LIBS)

$(B)/bin/%: bin/%.sh
	install -D $< $@

$(B)/share/overseer $(B)/tests/share/overseer:
	@mkdir -p $(@D)
	ln -sfn "$(CURDIR)/share" $@

# In a page, the line `.\" run: COMMAND` stands for what that command of ours prints.
$(PAGES): man/$$(@F) | $(PROGRAMS)
	@mkdir -p $(@D)
	@awk '$$2 == "run:" { $$1 = $$2 = ""; sub(/^ +/, ""); if (system("$(B)/bin/" $$0)) exit 1; next } 1' $< >$@
$(PAGES): $(B)/libov.a $(call objects,$(BIN_SOURCES))

# These install what they lack, and so build in a make of their own.
test:
	@share/packaging/prerequisites build test
	@$(MAKE) --no-print-directory -s -j"$$(nproc)" all units
	@BUILD="$(abspath $(B))" tests/run $(TESTS)

FUZZ ?= $(notdir $(FUZZERS))
FUZZ_SECONDS ?= 600
fuzz:
	@share/packaging/prerequisites build fuzz
	@$(MAKE) --no-print-directory -s -j"$$(nproc)" $(FUZZ:%=$(B)/fuzz/tests/fuzz/%) B=$(B)/fuzz \
	  CC=clang-22 CFLAGS='-g $(SANITIZERS) -fsanitize=fuzzer-no-link -w' LDFLAGS=-fsanitize=fuzzer
	for name in $(FUZZ); do mkdir -p $(B)/fuzz/corpus/$$name && G_SLICE=always-malloc \
	  $(B)/fuzz/tests/fuzz/$$name -max_total_time=$(FUZZ_SECONDS) -timeout=5 \
	  -artifact_prefix=tests/fuzz/$$name/ $(B)/fuzz/corpus/$$name tests/fuzz/$$name || exit; \
	done

# Each of these tests has a network of its own and mostly waits, so they run at once.
MACHINE_SUITES = $(patsubst %,tests/live/%.bats,podman slurm ssh)
test-live:
	@share/packaging/prerequisites build test live
	@$(MAKE) --no-print-directory -s -j"$$(nproc)" all
	@tests/run $(or $(TESTS),$(filter-out $(MACHINE_SUITES),$(wildcard tests/live/*.bats)))
	@$(if $(TESTS),,LIVE_JOBS=5 tests/run $(MACHINE_SUITES))

bench:
	@share/packaging/prerequisites build test bench
	@$(MAKE) --no-print-directory -s -j"$$(nproc)" all
	@tests/bench/run $(BENCH)

demo:
	@share/packaging/prerequisites build demo
	@$(MAKE) --no-print-directory -s -j"$$(nproc)" all
	@PATH="$(abspath $(B))/bin:$$PATH" share/examples/demo

# The files whose first line matches a pattern.
beginning = $(shell git grep -nE '$(1)' | sed -n 's/^\([^:]*\):1:.*/\1/p')
lint:
	@share/packaging/prerequisites build lint
	@$(MAKE) --no-print-directory -s -j"$$(nproc)" $(B)/libov.a
	tests/layers
	@clang-format-22 --dry-run --Werror $(SOURCES) $(HEADERS)
	@shellcheck --external-sources $(call beginning,^.(!.*[/ ](sh|bash|bats)$$| shellcheck shell=))
	@PATH="$$PATH:$$HOME/.local/bin" ruff check --no-cache --quiet . $(call beginning,^.!.*python)
	@printf '%s\n' $(SOURCES) | xargs -P"$$(nproc)" -I{} clang-tidy-22 --quiet {} -- $(OV_CFLAGS) 2>/dev/null

format:
	clang-format-22 -i $(SOURCES) $(HEADERS)

# Not every shell expands the ~ of PREFIX=~/.local.
ROOT = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
NAMES = $(notdir $(PROGRAMS))
UNIT_FILES = $(wildcard share/packaging/systemd/*)
SHARED = $(patsubst %,doc/%.md,cookbook machines models) \
	$(filter-out doc/% examples/% packaging/%,$(shell find -L share -type f -printf '%P\n'))
# Where each shell looks for its completions, and the file of ours that it finds there.
LINKS = $(NAMES:%=bash-completion/completions/%=overseer.bash) zsh/site-functions/_overseer=_overseer \
	fish/vendor_conf.d/overseer.fish=overseer.fish

.SILENT: install uninstall
install: all
	install -D -t "$(ROOT)/bin" $(PROGRAMS)
	install -Dm644 -t "$(ROOT)/share/systemd/user" $(UNIT_FILES)
	for file in $(SHARED); do install -Dm644 share/$$file "$(ROOT)/share/overseer/$$file" || exit; done
	for page in $(PAGES:$(B)/%=%); do install -Dm644 $(B)/$$page "$(ROOT)/$$page" || exit; done
	umask 022 && cd "$(ROOT)/share" && for link in $(LINKS); do \
	  mkdir -p $${link%/*} && ln -sf ../../overseer/completions/$${link#*=} $${link%=*} || exit; \
	done
	echo "Installed in $(ROOT)"

# File by file: with PREFIX=~/.local, share/overseer/ also holds the user's notes.
uninstall:
	cd "$(ROOT)" && rm -f $(NAMES:%=bin/%) $(PAGES:$(B)/%=%) $(SHARED:%=share/overseer/%) \
	  $(addprefix share/systemd/user/,$(notdir $(UNIT_FILES)))
	cd "$(ROOT)" && for link in $(LINKS); do rm -f share/$${link%=*}; done
	cd "$(ROOT)" && { rmdir $(sort $(dir $(SHARED:%=share/overseer/%))) share/overseer 2>/dev/null || :; }

VERSION = $(shell sed -n 's/.*OV_VERSION "\(.*\)"/\1/p' lib/base/cli.h)
dist:
	@mkdir -p $(B)
	git archive --prefix=overseer-$(VERSION)/ -o $(B)/overseer-$(VERSION).tar.gz HEAD

# A build of its own, with no library inside a program, so that Debian's updates reach them all.
deb:
	@share/packaging/prerequisites build deb
	@rm -rf $(B)/deb
	@$(MAKE) --no-print-directory -s -j"$$(nproc)" install B=$(B)/packaged STATIC= \
	  DESTDIR=$(B)/deb PREFIX=/usr >/dev/null
	@share/packaging/deb $(B)/deb $(VERSION) $(B)

clean:
	rm -rf $(B)

-include $(SOURCES:%.c=$(B)/obj/%.d)

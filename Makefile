# make          build into build/, installing nothing
# make demo     install what is missing, build, and profile a small workload
# make test     the same, and then run the tests
# make lint     run the linters
# make bench    measure cost and accuracy beside other profilers
# make install, uninstall (with PREFIX and DESTDIR), dist, deb, tarball

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
HDF5_PACKAGE ?= hdf5
# Debian's python3-* packages serve this interpreter, whichever comes first on PATH.
PYTHON ?= /usr/bin/python3
MAKEFLAGS += --no-print-directory
JOBS ?= $(shell nproc)
# Followed by tasks and a command, which it runs once their packages are installed.
WITH := packaging/dependencies.sh run

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
COMMON := -std=gnu11 -D_GNU_SOURCE -I. -MMD -MP -ffunction-sections -fdata-sections $(WARNINGS) $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)

package = $(shell $(PKG_CONFIG) $(1) 2>/dev/null)
# The libraries' own headers are not ours to warn about.
INCLUDES := $(patsubst -I%,-isystem %,$(call package,--cflags libproc2 $(HDF5_PACKAGE) jansson zlib sqlite3 libpcre2-8 libutf8proc) \
	$(call package,--cflags cairo fontconfig))

# The shared HDF5 library costs 8 ms and 8 MiB at every start; the archive costs a tenth of that.
HDF5_ARCHIVE := $(firstword $(wildcard $(patsubst -L%,%/libhdf5.a,$(call package,--libs-only-L $(HDF5_PACKAGE)))))
HDF5_LIBRARIES := $(if $(HDF5_ARCHIVE),$(HDF5_ARCHIVE) -l:libsz.a -l:libaec.a,$(call package,--libs $(HDF5_PACKAGE)))
# Likewise, Debian's shared libproc2 loads seven libraries that nothing here uses.
PROC_ARCHIVE := $(wildcard $(call package,--variable=libdir libproc2)/libproc2.a)
UTF8_ARCHIVE := $(wildcard $(call package,--variable=libdir libutf8proc)/libutf8proc.a)
LIBRARIES := $(HDF5_LIBRARIES) $(or $(PROC_ARCHIVE),$(call package,--libs libproc2)) \
	$(or $(UTF8_ARCHIVE),$(call package,--libs libutf8proc)) \
	$(call package,--libs jansson zlib libpcre2-8) -lm -ldl -pthread
# Where GNU libiconv's header hides the C library's, as in conda, its library is needed too.
ICONV := $(shell $(CC) $(CPPFLAGS) $(INCLUDES) -E -include iconv.h -x c /dev/null 2>/dev/null | grep -q libiconv_open && echo -liconv)
ANALYZE_LIBRARIES := $(call package,--libs sqlite3) $(ICONV)
UNWIND_LIBRARIES := $(call package,--libs libunwind-generic libdw libelf) -liberty
PNG_LIBRARIES := $(call package,--libs cairo fontconfig)
LINK = $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -Wl,--gc-sections -Wl,--as-needed -Wl,--exclude-libs,ALL

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
SHARED := $(call objects,$(call sources,proc writer))
GPU_READER := $(call objects,$(call sources,sampler/gpu/reader))
SAMPLER := $(filter-out $(GPU_READER),$(call objects,$(call sources,sampler) unwind/program_kind.c))
PNG := $(call objects,$(call sources,analyze/figure/png))
ANALYZE := $(filter-out $(PNG),$(call objects,$(call sources,analyze)))
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
ARCH_SOURCE := $(wildcard unwind/arch/$(MACHINE).c unwind/arch/$(MACHINE)_effects.c)
AGENT_VERSIONS := $(wildcard unwind/arch/$(MACHINE).map)
UNWIND := $(call objects,$(filter-out unwind/agent/% unwind/arch/% unwind/program_kind.c,$(call sources,unwind)) $(ARCH_SOURCE))
SHIELDED_AGENT := $(patsubst %.c,$(BUILD)/agent/%.o,$(sort $(wildcard unwind/agent/*.c)) unwind/program_kind.c unwind/runtime.c \
	unwind/r/reader.c unwind/r/functions.c unwind/r/source.c unwind/r/objects.c \
	unwind/python/reader.c unwind/python/code.c unwind/python/lines.c unwind/python/memory.c unwind/python/states.c \
	unwind/python/objects.c unwind/python/task_objects.c unwind/python/task_running.c)
AGENT := $(filter-out %/shield_exports.o,$(SHIELDED_AGENT))
OPERATOR_NEW := $(BUILD)/agent/unwind/agent/heap/operator_new.o
HEAP := $(filter-out $(OPERATOR_NEW),$(patsubst %.c,$(BUILD)/agent/%.o,$(call sources,unwind/agent/heap)))
AGENT_LIBRARIES := $(addprefix $(BUILD)/lib/runprof/librunprof-agent,.so -shielded.so -heap.so -heap-shielded.so -new.so)

PROGRAMS := $(BUILD)/bin/runprof $(BUILD)/bin/runprof-analyze $(BUILD)/lib/runprof/runprof-gpu
ifneq ($(ARCH_SOURCE),)
PROGRAMS += $(BUILD)/lib/runprof/librunprof-unwind.so $(AGENT_LIBRARIES)
endif
ifneq ($(PNG_LIBRARIES),)
PROGRAMS += $(BUILD)/lib/runprof/librunprof-png.so
endif
DATA := $(addprefix $(BUILD)/share/,man/man1/runprof.1 man/man1/runprof-analyze.1 doc/runprof/LICENSE \
	bash-completion/completions/runprof bash-completion/completions/runprof-analyze zsh/site-functions/_runprof)

.PHONY: all programs demo test lint clean
all:
	@packaging/dependencies.sh check build true
	$(if $(PNG_LIBRARIES),,@echo "Without cairo (libcairo2-dev), plot will write SVG but not PNG.")
	@$(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) programs

programs: $(PROGRAMS) $(DATA)
	@:

# The unwinder calls back into the program for everything in proc/.
$(BUILD)/bin/runprof: $(SAMPLER) $(SHARED)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -rdynamic -o $@ $^ $(LIBRARIES)

$(BUILD)/bin/runprof-analyze: $(ANALYZE) $(SHARED)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -o $@ $^ $(LIBRARIES) $(ANALYZE_LIBRARIES)

$(BUILD)/lib/runprof/runprof-gpu: $(GPU_READER) $(call objects,$(call sources,proc/base))
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/lib/runprof/librunprof-unwind.so: $(UNWIND)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -shared -o $@ $^ $(UNWIND_LIBRARIES) -lm -pthread

$(BUILD)/lib/runprof/librunprof-png.so: $(PNG)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -shared -o $@ $^ $(PNG_LIBRARIES) -lm

# The agent lives inside the job: no sanitizer, no lazy binding in a signal handler, and nothing
# that an old libc lacks. Before glibc 2.34, threads, timers and dlsym were in libraries of their own.
$(BUILD)/lib/runprof/librunprof-agent.so: $(AGENT)
$(BUILD)/lib/runprof/librunprof-agent-shielded.so: $(SHIELDED_AGENT)
$(BUILD)/lib/runprof/librunprof-agent-heap.so: $(AGENT) $(HEAP)
$(BUILD)/lib/runprof/librunprof-agent-heap-shielded.so: $(SHIELDED_AGENT) $(HEAP)
$(BUILD)/lib/runprof/librunprof-agent-new.so: $(OPERATOR_NEW)
$(AGENT_LIBRARIES): $(AGENT_VERSIONS)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CC) -shared -Wl,-z,now -Wl,-z,nodelete $(AGENT_VERSIONS:%=-Wl,--version-script=%) -o $@ $(filter %.o,$^) \
	    -Wl,--no-as-needed -l:libpthread.so.0 -l:libdl.so.2 -l:librt.so.1

$(BUILD)/agent/%.o: %.c
	@mkdir -p $(@D)
	@echo "compile $< for the agent"
	@$(CC) $(COMMON) -O2 -g -fPIC -fvisibility=hidden -U_FORTIFY_SOURCE -fno-stack-protector -c -o $@ $<

$(BUILD)/objects/analyze/assets.o: $(wildcard $(addprefix analyze/page/*.,html css js))
# Not to be taken from the environment.
EXTRA :=
$(PNG): EXTRA := -fPIC -fvisibility=hidden
$(BUILD)/objects/unwind/%.o: EXTRA := -fPIC -fvisibility=hidden $(call package,--cflags libunwind-generic libdw)
$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(CC) $(COMMON) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) $(EXTRA) -c -o $@ $<

$(BUILD)/share/man/man1/%: docs/man/%
	@install -D -m 644 $< $@

$(BUILD)/share/bash-completion/completions/%: packaging/completion/runprof.bash
	@install -D -m 644 $< $@

$(BUILD)/share/zsh/site-functions/%: packaging/completion/%
	@install -D -m 644 $< $@

$(BUILD)/share/doc/runprof/%: %
	@install -D -m 644 $< $@

include packaging/packaging.mk tests/tests.mk

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/objects $(BUILD)/agent -name '*.d' 2>/dev/null)

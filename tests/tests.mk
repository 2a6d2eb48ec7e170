# The targets that build and run tests. TESTS narrows pytest: make test TESTS='-k memory'.

WORKLOAD_FLAGS := -D_GNU_SOURCE -O2 -g -fomit-frame-pointer -Wall -Wextra $(if $(WERROR),-Werror) -pthread
WORKLOADS := $(patsubst tests/workloads/%.c,$(BUILD)/workloads/%,$(wildcard tests/workloads/*.c))
UNITS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))
TESTABLE := $(filter-out %/main.o,$(SHARED) $(SAMPLER) $(ANALYZE))

$(BUILD)/workloads/%: tests/workloads/%.c tests/workloads/workload.h
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(CC) $(WORKLOAD_FLAGS) -o $@ $< -ldl

$(BUILD)/workloads/shim.so: tests/support/shim.c
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(CC) $(WORKLOAD_FLAGS) -U_FORTIFY_SOURCE -shared -fPIC -o $@ $< -ldl

# Stand-ins for NVIDIA's libraries. That for NVML needs NVIDIA's header, which nvml.sh fetches.
RUNPROF_NVML ?= $(abspath $(BUILD))/nvml
FAKE_GPU := $(BUILD)/workloads/gpu
FAKE_NVML := $(FAKE_GPU)/new/libnvidia-ml.so.1 $(FAKE_GPU)/old/libnvidia-ml.so.1
FAKE_GPUS := $(FAKE_GPU)/gpu_job $(FAKE_GPU)/libcuda.so.1 $(if $(wildcard $(RUNPROF_NVML)/nvml.h),$(FAKE_NVML))
$(FAKE_GPU)/gpu_job: tests/support/gpu/job.c tests/workloads/workload.h
$(FAKE_GPU)/libcuda.so.1: tests/support/gpu/cuda.c
$(FAKE_NVML): tests/support/gpu/nvml.c tests/support/gpu/declarations.c sampler/gpu/reader/nvml.h
$(FAKE_GPUS): tests/support/gpu/machine.h
	@mkdir -p $(@D)
	@echo "compile $@"
	@$(CC) $(WORKLOAD_FLAGS) -Wno-missing-field-initializers -I. -isystem $(RUNPROF_NVML) $(if $(filter old,$(notdir $(@D))),-DOLD_DRIVER) \
	    $(if $(filter %.so.1,$@),-shared -fPIC) -o $@ $(filter %.c,$^) -ldl

nvml-header:
	@tests/support/nvml.sh $(RUNPROF_NVML) || echo "NVIDIA's header could not be fetched: the tests of GPUs are skipped."

$(BUILD)/libtestable.a: $(TESTABLE)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/unit/%: $(BUILD)/objects/tests/unit/%.o $(BUILD)/libtestable.a
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(call package,--libs cmocka libproc2) $(LIBRARIES) $(ANALYZE_LIBRARIES)

TEST_LIBRARIES := $(LIBRARIES) $(ANALYZE_LIBRARIES) $(UNWIND_LIBRARIES)
$(BUILD)/support/generate: $(BUILD)/objects/tests/support/generate.o $(BUILD)/libtestable.a
$(BUILD)/support/heap_listener: $(BUILD)/objects/tests/support/heap_listener.o $(BUILD)/libtestable.a
$(BUILD)/support/replay: $(call objects,tests/fuzz/replay.c tests/fuzz/targets.c tests/fuzz/generated.c tests/fuzz/runtimes.c tests/fuzz/traffic.c) $(UNWIND) $(BUILD)/libtestable.a
$(BUILD)/support/fuzzer: $(call objects,tests/fuzz/targets.c tests/fuzz/generated.c tests/fuzz/runtimes.c tests/fuzz/traffic.c) $(UNWIND) $(BUILD)/libtestable.a
$(addprefix $(BUILD)/support/,generate heap_listener replay fuzzer):
	@mkdir -p $(@D)
	@$(LINK) $(if $(filter %/fuzzer,$@),-fsanitize=fuzzer) -o $@ $^ $(TEST_LIBRARIES)

$(BUILD)/support/runprof-few-sources: $(call objects,tests/support/few_sources.c) $(SHARED) \
    $(filter-out %/sources/table.o %/network_start.o,$(SAMPLER))
	@mkdir -p $(@D)
	@$(LINK) -rdynamic -o $@ $^ $(LIBRARIES)

.SECONDARY:
.PHONY: test-runtimes test-platforms check-platforms arm64 guest-programs
.PHONY: findings-page nvml-header test-programs check show-demo run-linters bench run-bench fuzz
test-programs: programs $(WORKLOADS) $(FAKE_GPUS) $(BUILD)/workloads/shim.so $(UNITS) $(addprefix $(BUILD)/support/,generate heap_listener replay)
	@:

# The table that ends docs/findings.md is made from the rules.
findings-page: programs
	sed -i '/^|/d' docs/findings.md
	$(BUILD)/bin/runprof-analyze rules --format markdown | grep '^|' >>docs/findings.md

demo:
	@$(WITH) "build png" $(MAKE) show-demo

show-demo:
	@$(MAKE) -j$(JOBS) programs $(BUILD)/workloads/truth
	$(BUILD)/bin/runprof --stacks --record $(BUILD)/demo.h5 $(BUILD)/workloads/truth demo 200
	$(BUILD)/bin/runprof-analyze report $(BUILD)/demo.h5

test: nvml-header
	@$(WITH) "build png test" $(MAKE) check

# Installs nothing. Most tests sleep, so three run at once.
check:
	@$(MAKE) -j$(JOBS) test-programs
	RUNPROF_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -n 3 $(TESTS)

# R, numba, dask, Julia, Node, Java and each Python, from conda-forge. They take 6 GB.
test-runtimes: export RUNPROF_RUNTIMES ?= $(abspath $(BUILD))/runtimes
test-runtimes: export RUNPROF_PYTHONS ?= $(abspath $(BUILD))/pythons
test-runtimes:
	tests/support/runtimes.sh $(RUNPROF_RUNTIMES)
	tests/support/pythons.sh $(RUNPROF_PYTHONS)
	@$(MAKE) test TESTS="tests/e2e/runtimes $(TESTS)"

# Other kernels and machines, under emulation. PLATFORM_TESTS='-m "not long"' is the short set.
test-platforms:
	@$(WITH) "build test platforms" $(MAKE) check-platforms

# Built as newer distributions build: with signed return addresses, frame pointers and canaries.
$(BUILD)/workloads/%-protected: tests/workloads/%.c tests/workloads/workload.h
	@mkdir -p $(@D)
	@echo "compile $< with branch protection"
	@$(CC) $(WORKLOAD_FLAGS) -fno-omit-frame-pointer -mbranch-protection=standard \
	    -fstack-protector-strong -o $@ $<

guest-programs: programs $(WORKLOADS) $(BUILD)/workloads/leaves-protected
	@:

# Cross-builds into $(BUILD)/arm64.
arm64:
	@root=$$(tests/platforms/fetch.sh root arm64) && \
	PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_LIBDIR=$$root/usr/lib/aarch64-linux-gnu/pkgconfig \
	$(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) BUILD=$(BUILD)/arm64 CC="aarch64-linux-gnu-gcc-12 --sysroot=$$root" \
	    HDF5_PACKAGE=hdf5-serial SANITIZE= WERROR=1 guest-programs

check-platforms: arm64
	@$(MAKE) -j$(JOBS) test-programs
	RUNPROF_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -n 2 tests/platforms $(PLATFORM_TESTS)

# The page's linters and speedscope's schema. Building needs none of it.
tests/web/node_modules: tests/web/package-lock.json
	$(WITH) web npm ci --prefix tests/web --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

lint: tests/web/node_modules
	tests/support/nvml.sh $(RUNPROF_NVML)
	@$(WITH) "build png test lint" $(MAKE) run-linters

run-linters:
	tests/lint.sh $(filter-out -M%,$(COMMON)) $(INCLUDES) -isystem $(RUNPROF_NVML)

# These come from conda-forge. memray brings the Python that it can profile.
RUNPROF_PEERS ?= $(abspath $(BUILD))/peers
$(RUNPROF_PEERS)/bin/memray:
	$$(command -v micromamba mamba conda | head -n 1) create -q -y -p $(RUNPROF_PEERS) --override-channels -c conda-forge \
	    prmon py-spy memray numpy python=3.12

bench: $(RUNPROF_PEERS)/bin/memray nvml-header
	@$(WITH) "build test bench" $(MAKE) run-bench

run-bench:
	@$(MAKE) -j$(JOBS) test-programs $(BUILD)/support/runprof-few-sources >/dev/null
	@RUNPROF_BUILD=$(abspath $(BUILD)) RUNPROF_PEERS=$(RUNPROF_PEERS) $(PYTHON) -B tests/bench $(BENCH)

# What it finds is left in build/fuzz; add it to tests/fuzz/corpus with the fix.
FUZZ ?= $(notdir $(wildcard tests/fuzz/corpus/*))
FUZZ_SECONDS ?= 180
fuzz:
	@$(WITH) "build fuzz" $(MAKE) -j$(JOBS) BUILD=$(BUILD)/fuzz CC=clang SANITIZE=1 \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' $(BUILD)/fuzz/support/fuzzer
	@for target in $(FUZZ); do mkdir -p $(BUILD)/fuzz/$$target && FUZZ_TARGET=$$target \
	    $(BUILD)/fuzz/support/fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=10 -verbosity=0 \
	    -print_final_stats=1 -artifact_prefix=$(BUILD)/fuzz/$$target- $(BUILD)/fuzz/$$target tests/fuzz/corpus/$$target || exit; done

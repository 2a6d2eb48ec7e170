# The targets that build and run tests. TESTS narrows pytest: make test TESTS='-k memory'.

WORKLOAD_FLAGS := -D_GNU_SOURCE -O2 -g -fomit-frame-pointer -Wall -Wextra -pthread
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

$(BUILD)/libtestable.a: $(TESTABLE)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/unit/%: $(BUILD)/objects/tests/unit/%.o $(BUILD)/libtestable.a
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(LIBRARIES) $(ANALYZE_LIBRARIES) $(call package,--libs cmocka)

.SECONDARY:
.PHONY: test-programs check show-demo run-linters
test-programs: programs $(WORKLOADS) $(BUILD)/workloads/shim.so $(UNITS)
	@:

demo:
	@$(WITH) build $(MAKE) show-demo

show-demo:
	@$(MAKE) -j$(JOBS) programs $(BUILD)/workloads/truth
	$(BUILD)/bin/runprof --stacks --record $(BUILD)/demo.h5 $(BUILD)/workloads/truth demo 200
	$(BUILD)/bin/runprof-analyze report $(BUILD)/demo.h5

test:
	@$(WITH) "build test" $(MAKE) check

# Installs nothing. Most tests sleep, so three run at once.
check:
	@$(MAKE) -j$(JOBS) test-programs
	RUNPROF_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -n 3 $(TESTS)

# The page's linters and speedscope's schema. Building needs none of it.
tests/web/node_modules: tests/web/package-lock.json
	$(WITH) web npm ci --prefix tests/web --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

lint: tests/web/node_modules
	@$(WITH) "build test lint" $(MAKE) run-linters

run-linters:
	tests/lint.sh $(filter-out -M%,$(COMMON)) $(INCLUDES)

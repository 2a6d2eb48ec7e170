# Installing, and the packages. Each package is left in $(BUILD)/dist.

PREFIX ?= /usr/local
# Not every shell expands the tilde in PREFIX=~/tools.
override PREFIX := $(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(patsubst ~%,%,$(PREFIX)),$(PREFIX))
VERSION := $(shell sed -n 's/.*RUNPROF_VERSION "\(.*\)"/\1/p' proc/base/version.h)
INSTALLED := $(patsubst $(BUILD)/%,%,$(PROGRAMS) $(DATA))
SOURCES := $(BUILD)/dist/runprof-$(VERSION).tar.gz

.PHONY: install uninstall dist deb tarball
install: all
	@for file in $(INSTALLED); do \
	    case $$file in bin/* | */runprof-gpu) mode=755 ;; *) mode=644 ;; esac; \
	    install -D -m $$mode "$(BUILD)/$$file" "$(DESTDIR)$(PREFIX)/$$file" || exit; \
	done
	@echo "installed in $(DESTDIR)$(PREFIX)"

uninstall:
	@for file in $(INSTALLED); do rm -f "$(DESTDIR)$(PREFIX)/$$file"; done
	@rmdir "$(DESTDIR)$(PREFIX)/lib/runprof" "$(DESTDIR)$(PREFIX)/share/doc/runprof" 2>/dev/null || true

dist:
	@mkdir -p $(BUILD)/dist
	tar -czf $(SOURCES) --transform 's,^,runprof-$(VERSION)/,' --owner=0 --group=0 --sort=name \
	    --exclude=node_modules --exclude=__pycache__ .ci .clang-format .clang-tidy .gitignore LICENSE \
	    Makefile README.md setup.cfg analyze docs packaging proc sampler tests unwind writer

deb:
	@$(WITH) "build png package" packaging/deb.sh $(VERSION) $(BUILD)

tarball: dist
	@packaging/tarball.sh $(VERSION) $(BUILD)

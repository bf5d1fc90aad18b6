# make install     copies the programs, pipelines and manuals under DESTDIR and PREFIX
# make uninstall   removes them
# make dist        packs the source into build/
# make deb         builds a Debian package into build/

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBEXECDIR ?= $(PREFIX)/libexec
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man

VERSION := $(shell sed -n 's/.*ENDPIPE_VERSION "\(.*\)"/\1/p' lib/base/version.h)

# Fortification needs the optimiser, and a level that the caller chose stands.
OPTIMISED = $(filter-out -O0,$(lastword $(filter -O%,$(CFLAGS))))
FORTIFY = $(if $(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
HARDEN_CFLAGS ?= -fPIE -fstack-protector-strong -fstack-clash-protection $(if $(OPTIMISED),$(FORTIFY))
HARDEN_LDFLAGS ?= $(if $(filter -fPIE,$(HARDEN_CFLAGS)),-pie) -Wl,-z,relro,-z,now,-z,noexecstack

.PHONY: install uninstall dist deb

# In the environment, so that no path is ever parsed by a shell.
install uninstall: export DESTDIR := $(DESTDIR)
install uninstall: export BINDIR := $(BINDIR)
install uninstall: export LIBEXECDIR := $(LIBEXECDIR)
install uninstall: export DATADIR := $(DATADIR)
install uninstall: export MANDIR := $(MANDIR)

install: all
install uninstall:
	packaging/install $@ $(addprefix $(BIN)/,$(PROGRAMS))

dist:
	packaging/dist $(VERSION)

deb: all
	MAKE='$(MAKE)' packaging/deb $(VERSION)

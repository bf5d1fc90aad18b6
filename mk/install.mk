# make install     copies the programs, pipelines and manuals under DESTDIR and PREFIX
# make uninstall   removes them
# make dist        packs the source into build/
# make deb         builds a Debian package into build/; DEB_ARCH=arm64 cross-compiles
# make image       builds the container image IMAGE, also for DEB_ARCH

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBEXECDIR ?= $(PREFIX)/libexec
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system

VERSION := $(shell sed -n 's/.*ENDPIPE_VERSION "\(.*\)"/\1/p' lib/base/version.h)

# Fortification needs the optimiser, and a level that the caller chose stands.
OPTIMISED = $(filter-out -O0,$(lastword $(filter -O%,$(CFLAGS))))
FORTIFY = $(if $(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
HARDEN_CFLAGS ?= -fPIE -fstack-protector-strong -fstack-clash-protection $(if $(OPTIMISED),$(FORTIFY))
HARDEN_LDFLAGS ?= $(if $(filter -fPIE,$(HARDEN_CFLAGS)),-pie) -Wl,-z,relro,-z,now,-z,noexecstack

.PHONY: install uninstall dist deb image

# In the environment, so that no path is ever parsed by a shell.
install uninstall: export DESTDIR := $(DESTDIR)
install uninstall: export BINDIR := $(BINDIR)
install uninstall: export LIBEXECDIR := $(LIBEXECDIR)
install uninstall: export DATADIR := $(DATADIR)
install uninstall: export MANDIR := $(MANDIR)
install uninstall: export UNITDIR := $(UNITDIR)

uninstall:
	packaging/install $@ $(addprefix $(BIN)/,$(PROGRAMS))

dist:
	packaging/dist $(VERSION)

ifneq ($(filter setup,$(MAKECMDGOALS)),)
# This make asked pkg-config before setup had installed the libraries, so another must do the building.
install deb: setup
	$(MAKE) $@
else
install: all
	packaging/install $@ $(addprefix $(BIN)/,$(PROGRAMS))

ifeq ($(DEB_ARCH),)
deb: all
	MAKE='$(MAKE)' CC='$(CC)' PKG_CONFIG='$(PKG_CONFIG)' packaging/deb $(VERSION)
else
# Debian names its cross tools for the architecture, whose objects get a directory of their own.
deb: TRIPLET = $(shell dpkg-architecture -a $(DEB_ARCH) -q DEB_HOST_GNU_TYPE 2>/dev/null)
deb:
	$(if $(TRIPLET),,$(error DEB_ARCH=$(DEB_ARCH) is not one of Debian's architectures, such as arm64))
	$(MAKE) deb DEB_ARCH= CC=$(TRIPLET)-gcc AR=$(TRIPLET)-ar PKG_CONFIG=$(TRIPLET)-pkg-config \
		BIN=build/$(DEB_ARCH)/bin OBJ=build/$(DEB_ARCH)/obj
endif
endif

IMAGE ?= endpipe:$(VERSION)

image:
	packaging/image '$(IMAGE)' $(IMAGE_FLAGS)

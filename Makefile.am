# Each folder lists its own files in a build.am; this is the only Makefile.

relative = $(shell realpath -ms --relative-to='$(1)' '$(2)')

AM_CPPFLAGS = -include config.h -I$(srcdir) -DFUSE_USE_VERSION=312 \
	-DHELPERS_FROM_BIN='"$(call relative,$(bindir),$(pkglibexecdir))"' \
	-DBIN_FROM_HELPERS='"$(call relative,$(pkglibexecdir),$(bindir))"' \
	-DDATA_FROM_HELPERS='"$(call relative,$(pkglibexecdir),$(pkgdatadir))"' \
	$(FUSE_CFLAGS) $(GIT2_CFLAGS) $(SECCOMP_CFLAGS) $(SQLITE_CFLAGS) $(JANSSON_CFLAGS) $(UTF8PROC_CFLAGS) \
	$(ZLIB_CFLAGS) $(EVENT_CFLAGS) $(OPENSSL_CFLAGS) $(NCURSES_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = $(COWL_CFLAGS)
AM_LDFLAGS = $(COWL_LDFLAGS)
ARFLAGS = cr

bin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE

include lib/build.am
include fs/build.am
include launcher/build.am
include gate/build.am
include tools/build.am
include tests/build.am

# The programs look for data/ beside themselves, so a build tree runs without being installed.
EXTRA_DIST += $(addprefix data/,$(notdir $(wildcard $(srcdir)/data/*)))
all-local:
	@test -e data || ln -s $(abs_srcdir)/data data
distclean-local:
	test ! -L data || rm data
install-data-local:
	cd $(srcdir)/data && find . -type f -exec install -D -m 644 {} '$(DESTDIR)$(pkgdatadir)/{}' \;
uninstall-local:
	rm -rf '$(DESTDIR)$(pkgdatadir)'

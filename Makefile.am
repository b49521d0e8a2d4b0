ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir) -I$(builddir) -D_POSIX_C_SOURCE=200809L -D_DEFAULT_SOURCE \
	-DCL_TARGET_OPENCL_VERSION=120 $(GLIB_CFLAGS) $(OPENCL_CFLAGS) $(DATA_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = -std=c23 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)

bin_PROGRAMS =
check_PROGRAMS =
noinst_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE docs examples
TESTS = $(check_PROGRAMS)

include src/files.am
include src/library.am
include src/cli/program.am
include packaging/install.am
include tests/unit/tests.am

# For clang-tidy.
print-flags:
	@echo $(AM_CPPFLAGS) $(AM_CFLAGS) -DPACKAGE_VERSION=\"$(PACKAGE_VERSION)\"
.PHONY: print-flags

AC_PREREQ([2.71])
AC_INIT([modelc], [0.1.0])
AC_CONFIG_SRCDIR([src/public/modelc.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[static_assert(__GNUC__ >= 16);]])], [],
                  [AC_MSG_ERROR([GCC 16 or later is required; name it with CC=PROGRAM])])
AC_PROG_CPP
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])

AC_CHECK_PROG([RE2C], [re2c], [re2c], [false])
AC_CHECK_PROG([LEMON], [lemon], [lemon], [false])
AS_IF([test ! -r "$srcdir/grammar/parser.c" && { test "$RE2C" = false || test "$LEMON" = false; }],
      [AC_MSG_ERROR([re2c and lemon are required, except to build a release])])

PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.74])
PKG_CHECK_MODULES([OPENCL], [OpenCL])
PKG_CHECK_MODULES([CHECK], [check], [], [AC_MSG_WARN([`make check` needs the Check library])])
AC_ARG_VAR([RANDOM123_DIR], [the folder that holds Random123/philox.h; by default /usr/include])
: "${RANDOM123_DIR:=/usr/include}"
AS_IF([test ! -r "$RANDOM123_DIR/Random123/philox.h"],
      [AC_MSG_ERROR([Random123 is required (Debian: librandom123-dev)])])
AC_CHECK_HEADER([vkFFT.h], [], [AC_MSG_ERROR([VkFFT is required (Debian: libvkfft-dev)])],
                [#define VKFFT_BACKEND 3
                 #define CL_TARGET_OPENCL_VERSION 120])
m4_include([src/data/libraries.m4])
m4_include([src/report/d3.m4])

AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi@<:@=PACKAGE@:>@],
    [build modelc-mpi with this pkg-config package, such as ompi-c or mpich; by default with mpi,
     if it is found])], [], [with_mpi=check])
AS_CASE([$with_mpi], [yes|check], [mpi_package=mpi], [mpi_package=$with_mpi])
AS_IF([test "$with_mpi" != no],
      [PKG_CHECK_MODULES([MPI], [$mpi_package], [have_mpi=yes],
           [test "$with_mpi" = check || AC_MSG_ERROR([$mpi_package was not found; set MPI_CFLAGS and MPI_LIBS])])])
AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

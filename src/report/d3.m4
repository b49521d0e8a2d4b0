dnl The library that draws a report's plots. Without it, reports have only text and tables.
AC_ARG_WITH([d3], [AS_HELP_STRING([--with-d3@<:@=FILE@:>@],
    [draw reports' plots with this d3.min.js, of D3 version 3; by default with Debian's, if it is found])],
    [], [with_d3=check])
AC_ARG_VAR([D3_LICENCE], [the file with D3's licence, which each report carries])
: "${D3_LICENCE:=/usr/share/doc/libjs-d3/copyright}"
AS_CASE([$with_d3], [yes|check], [D3=/usr/share/javascript/d3/d3.min.js], [D3=$with_d3])
AS_IF([test "$with_d3" = no], [],
      [grep -qs 'version: *"3\.' "$D3" && test -r "$D3_LICENCE"], [have_d3=yes],
      [test "$with_d3" = check], [AC_MSG_WARN([reports will have no plots without D3 (Debian: libjs-d3)])],
      [AC_MSG_ERROR([$D3 is not D3 version 3, or D3_LICENCE names no file])])
AC_SUBST([D3])
AM_CONDITIONAL([HAVE_D3], [test "$have_d3" = yes])

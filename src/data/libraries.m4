dnl The libraries behind the file formats. Sets DATA_CFLAGS and DATA_LIBS.
PKG_CHECK_MODULES([DATA], [jansson zlib libisal])

dnl libcsv and libnifti2 have no pkg-config files.
AC_CHECK_LIB([csv], [csv_parse], [DATA_LIBS="$DATA_LIBS -lcsv"],
             [AC_MSG_ERROR([libcsv is required (Debian: libcsv-dev)])])
AC_CHECK_LIB([nifti2], [nifti_convert_nim2n2hdr], [DATA_LIBS="$DATA_LIBS -lnifti2"],
             [AC_MSG_ERROR([libnifti2 is required (Debian: libnifti2-dev)])])
AC_ARG_VAR([NIFTI_CFLAGS], [compiler flags that find nifti2_io.h])
DATA_CFLAGS="$DATA_CFLAGS ${NIFTI_CFLAGS:--isystem /usr/include/nifti}"

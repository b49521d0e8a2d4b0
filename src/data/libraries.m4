dnl The libraries behind the file formats.
PKG_CHECK_MODULES([DATA], [jansson zlib])

# `cpack` makes an archive, and with -G DEB a Debian package.
string(TOLOWER "weft-${weft_backend}" CPACK_PACKAGE_NAME)
set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_VENDOR weft)
set(CPACK_PACKAGE_CONTACT "The weft project" CACHE STRING "The maintainer of a Debian package")
set(CPACK_PACKAGE_DESCRIPTION "This build has the ${weft_backend} backend.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
# It links a static library's users, has OpenMP's runtime, and compiles source text for the CPU.
set(CPACK_DEBIAN_PACKAGE_DEPENDS g++)
# The backends' packages have the same files.
set(CPACK_DEBIAN_PACKAGE_PROVIDES weft)
set(CPACK_DEBIAN_PACKAGE_CONFLICTS weft)
include(CPack)

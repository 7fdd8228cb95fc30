AC_INIT([pawl], [0.1.0])
AC_CONFIG_SRCDIR([lib/net/offload.hh])

dnl Line tables alone: full debugging information makes the build take half as long again.
: "${CXXFLAGS=-O2 -g1}"
AC_PROG_CXX
AC_LANG([C++])

AC_MSG_CHECKING([whether $CXX compiles C++20])
user_cxxflags=$CXXFLAGS
CXXFLAGS="-std=c++20 $CXXFLAGS"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <span>]], [[return std::span<char>().size();]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([Pawl needs a C++20 compiler, such as g++ 12: name one with CXX=])])
CXXFLAGS=$user_cxxflags

AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers@<:@=LIST@:>@], [build with -fsanitize=LIST (address,undefined)])],
    [], [enable_sanitizers=no])
AS_CASE([$enable_sanitizers], [yes], [enable_sanitizers=address,undefined])
AS_IF([test "$enable_sanitizers" != no],
    [AC_SUBST([SANITIZE], ["-fsanitize=$enable_sanitizers -fno-sanitize-recover=all"])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_VAR([PKG_CONFIG], [the pkg-config program])
AC_ARG_VAR([PKG_CONFIG_PATH], [more directories for pkg-config to search])
AC_CHECK_TOOL([PKG_CONFIG], [pkg-config])
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing (Debian: pkgconf)])])

dnl PAWL_LIBRARIES(NAME, MODULES, IF-MISSING) sets NAME_CFLAGS and NAME_LIBS. Unlike pkg-config's
dnl own macro, it needs no aclocal.
AC_DEFUN([PAWL_LIBRARIES],
    [AC_MSG_CHECKING([for $2])
     AS_IF([$PKG_CONFIG --exists $2],
         [AC_MSG_RESULT([yes])
          AC_SUBST([$1_CFLAGS], [$($PKG_CONFIG --cflags $2)])
          AC_SUBST([$1_LIBS], [$($PKG_CONFIG --libs $2)])],
         [AC_MSG_RESULT([no])
          $3])])

PAWL_LIBRARIES([DEPS], [libsodium libxxhash libzstd fmt],
    [AC_MSG_ERROR([a library is missing (Debian: libsodium-dev libxxhash-dev libzstd-dev libfmt-dev)])])
PAWL_LIBRARIES([PCAP], [libpcap], [AC_MSG_ERROR([libpcap is missing (Debian: libpcap-dev)])])
PAWL_LIBRARIES([BPF], [libbpf], [AC_MSG_ERROR([libbpf is missing (Debian: libbpf-dev)])])
AC_ARG_VAR([CLANG], [the compiler for the eBPF programs])
AC_CHECK_PROG([CLANG], [clang], [clang])
AS_IF([test -z "$CLANG"], [AC_MSG_WARN([without clang, AccelTCP cannot offload to the kernel])])
PAWL_LIBRARIES([GTEST], [gtest_main],
    [AC_MSG_WARN([make unit needs GoogleTest (Debian: libgtest-dev)])])

AC_ARG_WITH([dpdk], [AS_HELP_STRING([--without-dpdk], [leave out the DPDK, AF_XDP and memif devices])],
    [], [with_dpdk=check])
AS_IF([test "$with_dpdk" != no],
    [PAWL_LIBRARIES([DPDK], ['libdpdk >= 22.11'],
         [AS_IF([test "$with_dpdk" = yes], [AC_MSG_ERROR([DPDK is missing (Debian: libdpdk-dev)])])
          AC_MSG_WARN([without DPDK, devices are Linux interfaces only (Debian: libdpdk-dev)])])])

AC_ARG_WITH([click],
    [AS_HELP_STRING([--with-click=PREFIX], [also build a package for the Click or FastClick installed in PREFIX])],
    [], [with_click=no])
AS_CASE([$with_click],
    [no], [],
    [yes|""], [AC_MSG_ERROR([--with-click needs Click's installation prefix, as in --with-click=/usr/local])],
    [for file in bin/click bin/click-buildtool include/click/config.h; do
         AS_IF([test ! -f "$with_click/$file"],
             [AC_MSG_ERROR([no user-level Click is installed in $with_click: $file is missing])])
     done
     AC_SUBST([CLICK], [$(cd "$with_click" && pwd)])
     dnl The headers of a FastClick that has DPDK include DPDK's.
     AS_IF([grep -q '^# *define HAVE_DPDK 1' "$CLICK"/include/click/config*.h],
         [PAWL_LIBRARIES([CLICK_DPDK], [libdpdk],
             [AC_MSG_ERROR([this FastClick needs DPDK's headers (Debian: libdpdk-dev)])])])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

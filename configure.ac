AC_INIT([pawl], [0.1.0])
AC_CONFIG_SRCDIR([lib/net/offload.hh])

: "${CXXFLAGS=-O2 -g}"
AC_PROG_CXX
AC_LANG([C++])

AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers@<:@=LIST@:>@], [build with -fsanitize=LIST (address,undefined)])],
    [], [enable_sanitizers=no])
AS_CASE([$enable_sanitizers], [yes], [enable_sanitizers=address,undefined])
AS_IF([test "$enable_sanitizers" != no],
    [AC_SUBST([SANITIZE], ["-fsanitize=$enable_sanitizers -fno-sanitize-recover=all"])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

PKG_CHECK_MODULES([DEPS], [libsodium libxxhash fmt])
PKG_CHECK_MODULES([PCAP], [libpcap])
PKG_CHECK_MODULES([GTEST], [gtest_main], [], [AC_MSG_WARN([no GoogleTest: the tests cannot be built])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

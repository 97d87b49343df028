AC_INIT([cowl], [0.1.0])
AC_CONFIG_SRCDIR([lib/base/cleanup.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB

PKG_CHECK_MODULES([FUSE], [fuse3 >= 3.14])
PKG_CHECK_MODULES([GIT2], [libgit2 >= 1.5])
PKG_CHECK_MODULES([SECCOMP], [libseccomp >= 2.5])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.37])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.13])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([UTF8PROC], [libutf8proc])
PKG_CHECK_MODULES([EVENT], [libevent_core >= 2.1 libevent_openssl libevent_pthreads])
PKG_CHECK_MODULES([OPENSSL], [openssl >= 3.0])
PKG_CHECK_MODULES([NCURSES], [ncursesw])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([without cmocka the unit tests cannot be built])])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash.h is missing; install uthash])])

AC_ARG_ENABLE([hardening], [AS_HELP_STRING([--disable-hardening], [build without the hardening flags])])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])

# COWL_TRY_CFLAGS(FLAGS...): keeps each flag that this compiler and processor know.
AC_DEFUN([COWL_TRY_CFLAGS], [for flag in $1; do
	saved_CFLAGS=$CFLAGS
	CFLAGS="$CFLAGS -Werror $flag"
	AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [COWL_CFLAGS="$COWL_CFLAGS $flag"])
	CFLAGS=$saved_CFLAGS
done])

COWL_CFLAGS="-std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla"
COWL_CFLAGS="$COWL_CFLAGS -Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-nonliteral"
COWL_LDFLAGS="-Wl,--as-needed"
AS_IF([test "$enable_hardening" != no], [
	COWL_TRY_CFLAGS([-fPIE -fstack-protector-strong -fstack-clash-protection -fcf-protection])
	COWL_TRY_CFLAGS([-mbranch-protection=standard])
	COWL_LDFLAGS="$COWL_LDFLAGS -pie -Wl,-z,relro,-z,now,-z,noexecstack"
	AS_CASE([" $CPPFLAGS $CFLAGS "], [*_FORTIFY_SOURCE*|*-fsanitize*], [],
		[*" -O"@<:@123s@:>@*], [COWL_CFLAGS="$COWL_CFLAGS -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2"])
])
AS_IF([test "$enable_werror" = yes], [COWL_CFLAGS="$COWL_CFLAGS -Werror"])
AC_SUBST([COWL_CFLAGS])
AC_SUBST([COWL_LDFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

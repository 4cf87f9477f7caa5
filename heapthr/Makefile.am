# One file for both builds. Makefile.tool.am is Valgrind's own in its tree, and heapthr's stand-in
# against an installed Valgrind.
#
# SPDX-License-Identifier: GPL-2.0-or-later

include $(top_srcdir)/Makefile.tool.am
include $(srcdir)/sources.am

# Our part of config.h, which in Valgrind's tree defines hundreds of other names. It names the
# Valgrind, so every object is made again for another one.
BUILT_SOURCES = ht_config.h
ht_config.h: $(top_builddir)/config.h
	$(AM_V_GEN)grep '^.define HT_' $(top_builddir)/config.h >$@

HT_TOOL_AND_ENGINE_FILES = $(HT_TOOL_FILES) $(HT_ENGINE_FILES) $(HT_UNWIND_FILES)

CPPFLAGS_HEAPTHR = -I$(srcdir) -include ./ht_config.h
CFLAGS_HEAPTHR = -std=gnu11 $(LTO_CFLAGS)
# A failing operator new throws through the preload.
CFLAGS_HEAPTHR_PRELOAD = -std=gnu11 -O2 -fexceptions

#----------------------------------------------------------------------------
# The tool and its preload, for each platform
#----------------------------------------------------------------------------

noinst_PROGRAMS =

if HT_TOOL
noinst_PROGRAMS += \
	heapthr-@VGCONF_ARCH_PRI@-@VGCONF_OS@ \
	vgpreload_heapthr-@VGCONF_ARCH_PRI@-@VGCONF_OS@.so

heapthr_@VGCONF_ARCH_PRI@_@VGCONF_OS@_SOURCES = $(HT_TOOL_AND_ENGINE_FILES)
heapthr_@VGCONF_ARCH_PRI@_@VGCONF_OS@_CPPFLAGS = \
	$(CPPFLAGS_HEAPTHR) $(AM_CPPFLAGS_@VGCONF_PLATFORM_PRI_CAPS@)
heapthr_@VGCONF_ARCH_PRI@_@VGCONF_OS@_CFLAGS = \
	$(AM_CFLAGS_@VGCONF_PLATFORM_PRI_CAPS@) $(CFLAGS_HEAPTHR)
heapthr_@VGCONF_ARCH_PRI@_@VGCONF_OS@_DEPENDENCIES = \
	$(TOOL_DEPENDENCIES_@VGCONF_PLATFORM_PRI_CAPS@)
heapthr_@VGCONF_ARCH_PRI@_@VGCONF_OS@_LDADD = $(TOOL_LDADD_@VGCONF_PLATFORM_PRI_CAPS@)
heapthr_@VGCONF_ARCH_PRI@_@VGCONF_OS@_LDFLAGS = \
	$(TOOL_LDFLAGS_@VGCONF_PLATFORM_PRI_CAPS@) -Wl,@FLAG_T_TEXT@=@VALT_LOAD_ADDRESS_PRI@

vgpreload_heapthr_@VGCONF_ARCH_PRI@_@VGCONF_OS@_so_SOURCES = $(HT_PRELOAD_FILES)
vgpreload_heapthr_@VGCONF_ARCH_PRI@_@VGCONF_OS@_so_CPPFLAGS = \
	$(CPPFLAGS_HEAPTHR) $(AM_CPPFLAGS_@VGCONF_PLATFORM_PRI_CAPS@)
vgpreload_heapthr_@VGCONF_ARCH_PRI@_@VGCONF_OS@_so_CFLAGS = \
	$(AM_CFLAGS_PSO_@VGCONF_PLATFORM_PRI_CAPS@) $(CFLAGS_HEAPTHR_PRELOAD)
vgpreload_heapthr_@VGCONF_ARCH_PRI@_@VGCONF_OS@_so_DEPENDENCIES = \
	$(LIBREPLACEMALLOC_@VGCONF_PLATFORM_PRI_CAPS@)
vgpreload_heapthr_@VGCONF_ARCH_PRI@_@VGCONF_OS@_so_LDFLAGS = \
	$(PRELOAD_LDFLAGS_@VGCONF_PLATFORM_PRI_CAPS@) \
	$(LIBREPLACEMALLOC_LDFLAGS_@VGCONF_PLATFORM_PRI_CAPS@)
endif

if VGCONF_HAVE_PLATFORM_SEC
noinst_PROGRAMS += \
	heapthr-@VGCONF_ARCH_SEC@-@VGCONF_OS@ \
	vgpreload_heapthr-@VGCONF_ARCH_SEC@-@VGCONF_OS@.so

heapthr_@VGCONF_ARCH_SEC@_@VGCONF_OS@_SOURCES = $(HT_TOOL_AND_ENGINE_FILES)
heapthr_@VGCONF_ARCH_SEC@_@VGCONF_OS@_CPPFLAGS = \
	$(CPPFLAGS_HEAPTHR) $(AM_CPPFLAGS_@VGCONF_PLATFORM_SEC_CAPS@)
heapthr_@VGCONF_ARCH_SEC@_@VGCONF_OS@_CFLAGS = \
	$(AM_CFLAGS_@VGCONF_PLATFORM_SEC_CAPS@) $(CFLAGS_HEAPTHR)
heapthr_@VGCONF_ARCH_SEC@_@VGCONF_OS@_DEPENDENCIES = \
	$(TOOL_DEPENDENCIES_@VGCONF_PLATFORM_SEC_CAPS@)
heapthr_@VGCONF_ARCH_SEC@_@VGCONF_OS@_LDADD = $(TOOL_LDADD_@VGCONF_PLATFORM_SEC_CAPS@)
heapthr_@VGCONF_ARCH_SEC@_@VGCONF_OS@_LDFLAGS = \
	$(TOOL_LDFLAGS_@VGCONF_PLATFORM_SEC_CAPS@) -Wl,@FLAG_T_TEXT@=@VALT_LOAD_ADDRESS_SEC@

vgpreload_heapthr_@VGCONF_ARCH_SEC@_@VGCONF_OS@_so_SOURCES = $(HT_PRELOAD_FILES)
vgpreload_heapthr_@VGCONF_ARCH_SEC@_@VGCONF_OS@_so_CPPFLAGS = \
	$(CPPFLAGS_HEAPTHR) $(AM_CPPFLAGS_@VGCONF_PLATFORM_SEC_CAPS@)
vgpreload_heapthr_@VGCONF_ARCH_SEC@_@VGCONF_OS@_so_CFLAGS = \
	$(AM_CFLAGS_PSO_@VGCONF_PLATFORM_SEC_CAPS@) $(CFLAGS_HEAPTHR_PRELOAD)
vgpreload_heapthr_@VGCONF_ARCH_SEC@_@VGCONF_OS@_so_DEPENDENCIES = \
	$(LIBREPLACEMALLOC_@VGCONF_PLATFORM_SEC_CAPS@)
vgpreload_heapthr_@VGCONF_ARCH_SEC@_@VGCONF_OS@_so_LDFLAGS = \
	$(PRELOAD_LDFLAGS_@VGCONF_PLATFORM_SEC_CAPS@) \
	$(LIBREPLACEMALLOC_LDFLAGS_@VGCONF_PLATFORM_SEC_CAPS@)
endif

#----------------------------------------------------------------------------
# What heapthr --python loads into the interpreter: an ordinary library
#----------------------------------------------------------------------------

noinst_PROGRAMS += heapthr_python.so
heapthr_python_so_SOURCES = $(HT_PYTHON_HOOK_FILES)
heapthr_python_so_CPPFLAGS = $(CPPFLAGS_HEAPTHR) $(AM_CPPFLAGS_@VGCONF_PLATFORM_PRI_CAPS@)
heapthr_python_so_CFLAGS = $(AM_CFLAGS_PSO_@VGCONF_PLATFORM_PRI_CAPS@) $(CFLAGS_HEAPTHR_PRELOAD)
heapthr_python_so_LDFLAGS = -shared -pthread
heapthr_python_so_LDADD = -ldl

#----------------------------------------------------------------------------
# The native recorder: an ordinary library, and an ordinary program
#----------------------------------------------------------------------------

if HT_NATIVE
noinst_PROGRAMS += heapthr_agent.so heapthr-native heapthr-members
CPPFLAGS_NATIVE = $(CPPFLAGS_HEAPTHR) -D_GNU_SOURCE=1
CFLAGS_NATIVE = -std=gnu11 -O2 -g -fno-strict-aliasing $(HT_WARNINGS) $(LTO_CFLAGS) -pthread

# Binding a symbol lazily takes more stack than a small thread may have left.
heapthr_agent_so_SOURCES = $(HT_AGENT_FILES) engine/base/seccomp.c $(HT_UNWIND_FILES)
heapthr_agent_so_CPPFLAGS = $(CPPFLAGS_NATIVE)
heapthr_agent_so_CFLAGS = $(CFLAGS_NATIVE) -fpic -fvisibility=hidden -fno-plt
heapthr_agent_so_LDFLAGS = -shared -static-libgcc -Wl,--exclude-libs,ALL,-z,defs,-z,now,-z,nodelete \
	-Wl,-soname,heapthr_agent.so
heapthr_agent_so_LDADD = -ldl

heapthr_native_SOURCES = $(HT_COLLECTOR_FILES) $(HT_ENGINE_FILES) unwind/roles.c
heapthr_native_CPPFLAGS = $(CPPFLAGS_NATIVE)
heapthr_native_CFLAGS = $(CFLAGS_NATIVE)
heapthr_native_LDADD = -ldw -lelf -liberty -lz $(HT_DEFLATE_LIBS)

# heapthr_print's helper, which needs libdw too.
heapthr_members_SOURCES = $(HT_MEMBER_FINDER_FILES)
heapthr_members_CPPFLAGS = $(CPPFLAGS_NATIVE)
heapthr_members_CFLAGS = $(CFLAGS_NATIVE)
heapthr_members_LDADD = -ldw
endif

#----------------------------------------------------------------------------
# Commands, header and manual
#----------------------------------------------------------------------------

htincludedir = $(includedir)/valgrind
htinclude_HEADERS = client/heapthr.h

# This folder mirrors the source, so a script finds its package in the same way in both.
htsharedir = $(datadir)/heapthr
nobase_htshare_SCRIPTS = scripts/heapthr_print scripts/heapthr_control
HT_PYTHON_COMMANDS = heapthr_print heapthr_control
HT_COMMANDS = heapthr $(HT_PYTHON_COMMANDS)

htdocdir = $(datadir)/doc/heapthr
htcompletiondir = $(datadir)/bash-completion/completions

# A page's options are the rows of the manual's tables.
man1_MANS = heapthr.1 heapthr_print.1 heapthr_control.1
CLEANFILES = $(BUILT_SOURCES) $(man1_MANS)
make_page = $(AM_V_GEN)$(AWK) -v version=$(HT_VERSION) -v docs=$(srcdir)/docs \
	-f $(srcdir)/man/fill.awk $(srcdir)/man/$@.in >$@.new && mv $@.new $@

heapthr.1: man/heapthr.1.in man/fill.awk docs/options.md
	$(make_page)
heapthr_print.1: man/heapthr_print.1.in man/fill.awk docs/reports.md
	$(make_page)
heapthr_control.1: man/heapthr_control.1.in man/fill.awk docs/control.md
	$(make_page)

# heapthr_control must use the vgdb of the same Valgrind, and looks for it beside its script.
install-exec-hook:
	$(MKDIR_P) "$(DESTDIR)$(bindir)"
	rm -f "$(DESTDIR)$(bindir)/heapthr"
	{ sed '/^valgrind=/,$$d' $(srcdir)/scripts/heapthr && \
	  printf '%s="%s"\n' valgrind "$(HT_VALGRIND)" tool_dir "$(HT_TOOL_DIR)" version $(HT_VERSION) && \
	  sed '1,/^version=/d' $(srcdir)/scripts/heapthr; } >"$(DESTDIR)$(bindir)/heapthr"
	chmod 755 "$(DESTDIR)$(bindir)/heapthr"
	for command in $(HT_PYTHON_COMMANDS); do \
	   ln -sf "$(htsharedir)/scripts/$$command" "$(DESTDIR)$(bindir)/$$command" || exit; \
	done
	$(MKDIR_P) "$(DESTDIR)$(htsharedir)/scripts"
if HT_TOOL
	ln -sf "$$(dirname "$(HT_VALGRIND)")/vgdb" "$(DESTDIR)$(htsharedir)/scripts/vgdb"
endif
if HT_NATIVE
	ln -sf "$(HT_TOOL_DIR)/heapthr-members" "$(DESTDIR)$(htsharedir)/scripts/heapthr-members"
endif

# Installs the files that its input names, with their folders, under the folder that follows.
install_listed_into = sh -c 'while read -r file; do mkdir -p "$$0/$$(dirname "$$file")" && \
	$(INSTALL_DATA) "$(srcdir)/$$file" "$$0/$$file" || exit; done'
sources = sh $(srcdir)/scripts/sources.sh

install-data-local:
	$(sources) shared | $(install_listed_into) "$(DESTDIR)$(htsharedir)"
	$(sources) list docs examples | $(install_listed_into) "$(DESTDIR)$(htdocdir)"
	$(MKDIR_P) "$(DESTDIR)$(htcompletiondir)"
	for command in $(HT_COMMANDS); do \
	   $(INSTALL_DATA) $(srcdir)/scripts/completion.bash \
	      "$(DESTDIR)$(htcompletiondir)/$$command" || exit; \
	done

# Python leaves its bytecode in the package, so the folders go whole.
uninstall-hook:
	for command in $(HT_COMMANDS); do \
	   rm -f "$(DESTDIR)$(bindir)/$$command" "$(DESTDIR)$(htcompletiondir)/$$command"; \
	done
	rm -rf "$(DESTDIR)$(htsharedir)" "$(DESTDIR)$(htdocdir)"

dist-hook:
	$(sources) list | tar -C $(srcdir) -cf - -T - | tar -xf - -C $(distdir)
	chmod -R u+w $(distdir)

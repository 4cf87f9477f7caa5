# The top of a build against an installed Valgrind. The tool's own rules are in heapthr/.
#
# SPDX-License-Identifier: GPL-2.0-or-later

SUBDIRS = heapthr
EXTRA_DIST = auto-gen.sh .clang-format ruff.toml debian

# The last line of `make check` is its count.
GNUMAKEFLAGS = --no-print-directory

.PHONY: bench check-slow check-generated check-borrowed soak deb
bench check-slow check-generated check-borrowed soak: all
	@$(MAKE) $(AM_MAKEFLAGS) -C heapthr/tests $@

# Builds from the tarball, so that the package holds nothing that a release lacks.
deb: dist-gzip
	rm -rf deb-build
	mkdir deb-build
	tar -xzf $(distdir).tar.gz -C deb-build
	printf '%s\n\n  * %s\n\n -- %s  %s\n' '$(PACKAGE) ($(VERSION)) unstable; urgency=medium' \
	   'Build from the release tarball.' \
	   "$$(sed -n 's/^Maintainer: //p' $(srcdir)/debian/control)" "$$(date -R)" \
	   >deb-build/$(distdir)/debian/changelog
	cd deb-build/$(distdir) && MAKEFLAGS= MAKELEVEL= dpkg-buildpackage --build=binary --no-sign
	mv deb-build/*.deb .
	rm -rf deb-build

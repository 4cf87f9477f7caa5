/* Decompressing a debug section with libdeflate, which is about three times as quick as the zlib
 * that libdw would use. Distributions compress their debug files, and until libc's is read, the
 * collector takes no event.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SYMBOLS_INFLATE_H
#define HT_COLLECTOR_SYMBOLS_INFLATE_H

#include <libelf.h>

/* Makes the section an uncompressed one, and returns its content, which the caller frees after
 * elf_end. Returns NULL and leaves the section to libdw if it is no sound zlib stream, or if
 * heapthr was built without libdeflate. */
void* ht_inflate_section(Elf* elf, Elf_Scn* section);

#endif

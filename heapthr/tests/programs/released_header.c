/* A snapshot, as the heapthr.h of release 0.1.0 compiles it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "valgrind.h"

int main(void)
{
   VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ_TOOL_BASE('H', 'T'), "old", 0, 0, 0, 0);
   return 0;
}

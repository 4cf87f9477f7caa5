/* Sends profiles to `heapthr_control receive`, each over a TCP connection of its own. The sender
 * closes its side after the last byte. The receiver answers with a line, `ok` or `error: REASON`.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_STORE_SOCKET_H
#define HT_STORE_SOCKET_H

#include "engine/store/files.h"

/* Takes 1.2.3.4:PORT, [::1]:PORT or localhost:PORT. false for anything else. */
bool ht_socket_init(const char* address);

/* Waits a bounded time, and raises no signal. Returns NULL, or why it failed. */
const char* ht_socket_send(HtContent content);

#endif

/* The program's requests, from the events of native/request_events.h to the engine.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_REQUESTS_H
#define HT_COLLECTOR_REQUESTS_H

#include "native/events.h"

/* For HT_EVENT_REQUEST. A zero follows the payload. */
void ht_requests_handle(uint32_t sender, uint32_t request, uint64_t value, const char* payload,
                        size_t szB);
/* For HT_EVENT_FRAME. The backlog need not be settled. */
void ht_requests_frame(HtCell event);

#endif

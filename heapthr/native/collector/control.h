/* The socket by which heapthr_control reaches the collector.
 *
 * It is an abstract SOCK_SEQPACKET socket, `heapthr-control-NAMESPACE-PID-RANDOM`, where NAMESPACE
 * is the inode of the pid namespace. A client sends one command of engine/control/verbs.h. The
 * reply is one byte with a memfd that holds the answer, so the collector never waits for a reader.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_CONTROL_H
#define HT_COLLECTOR_CONTROL_H

/* After ht_watcher_start. In a forked collector, it first closes the parent's sockets. */
void ht_control_listen(void);

#endif

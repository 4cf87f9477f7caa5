/* The socket never blocks. The program stands still while we wait, so a receiver gets a fixed
 * patience, and earns more only by taking bytes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/socket.h"

#include "engine/store/descriptors.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcproc.h"

enum {
   CONNECT_MS = 1500, /* time for one lost SYN to be sent again */
   PATIENCE_MS = 3000,
   BYTES_THAT_EARN_A_MS = 100,
   SOCKET_ERROR = 4, /* SO_ERROR */
   SHUT_SENDING = 1
};

static union {
   struct vki_sockaddr any;
   struct vki_sockaddr_in v4;
   struct vki_sockaddr_in6 v6;
} receiver;

static Int fd = -1;
static Int patience_ms;

/* Reads digits and nothing else. -1 if there are none, or the number is above `most`. */
static Int read_number(const HChar** text, UInt base, Int most)
{
   Int number = -1;
   for (;; (*text)++) {
      const HChar c = VG_(tolower)(**text);
      const UInt digit = VG_(isdigit)(c) ? c - '0' : c >= 'a' ? c - 'a' + 10 : 99;
      if (digit >= base)
         return number;
      number = VG_MAX(number, 0) * base + digit;
      if (number > most)
         return -1;
   }
}

static Bool skip(const HChar** text, const HChar* word)
{
   const SizeT length = VG_(strlen)(word);
   const Bool found = VG_STREQN(length, *text, word);
   *text += found ? length : 0;
   return found;
}

static Bool read_v4(const HChar** text, UChar* bytes)
{
   for (UInt i = 0; i < 4; i++) {
      const Int number = i == 0 || skip(text, ".") ? read_number(text, 10, 255) : -1;
      if (number < 0)
         return False;
      bytes[i] = number;
   }
   return True;
}

static Bool read_v6(const HChar** text, UChar* bytes)
{
   Int n = 0, gap = -1;
   while (!skip(text, "]")) {
      if (gap < 0 && skip(text, "::")) {
         gap = n;
         continue;
      }
      const Int group = n == 0 || n == gap || skip(text, ":") ? read_number(text, 16, 0xFFFF) : -1;
      if (group < 0 || n == 16)
         return False;
      bytes[n++] = group >> 8;
      bytes[n++] = group & 0xFF;
   }
   if (gap < 0)
      return n == 16;
   VG_(memmove)(bytes + gap + 16 - n, bytes + gap, n - gap);
   VG_(memset)(bytes + gap, 0, 16 - n);
   return n < 16;
}

Bool ht_socket_init(const HChar* address)
{
   const HChar* loopback = "127.0.0.1";
   const Bool is_v6 = skip(&address, "[");
   const Bool has_host = is_v6 ? read_v6(&address, (UChar*)&receiver.v6.sin6_addr)
                               : read_v4(skip(&address, "localhost") ? &loopback : &address,
                                         (UChar*)&receiver.v4.sin_addr);
   const Int port = has_host && skip(&address, ":") ? read_number(&address, 10, 0xFFFF) : -1;
   receiver.any.sa_family = is_v6 ? VKI_AF_INET6 : VKI_AF_INET;
   UChar* port_bytes = (UChar*)&receiver.v4.sin_port; /* both kinds have it there */
   port_bytes[0] = (UInt)port >> 8;
   port_bytes[1] = port & 0xFF;
   return port > 0 && *address == '\0';
}

static Bool await(Short events)
{
   const UInt start_ms = VG_(read_millisecond_timer)();
   const Bool ready = patience_ms > 0 && ht_await(fd, events, patience_ms);
   patience_ms -= VG_(read_millisecond_timer)() - start_ms;
   return ready;
}

static Int connect_to_receiver(void)
{
   const Int family = receiver.any.sa_family;
   fd = ht_hide_descriptor(
      ht_call(__NR_socket, family, VKI_SOCK_STREAM | VKI_O_NONBLOCK | HT_O_CLOEXEC, 0));
   if (fd < 0)
      return -fd;
   Int error = -ht_call(__NR_connect, fd, &receiver,
                        family == VKI_AF_INET ? sizeof receiver.v4 : sizeof receiver.v6);
   if (error != HT_EINPROGRESS)
      return error;
   if (!ht_await(fd, HT_POLLOUT, CONNECT_MS))
      return HT_ETIMEDOUT;
   UInt szB = sizeof error;
   ht_syscall(__NR_getsockopt, fd, VKI_SOL_SOCKET, SOCKET_ERROR, &error, &szB);
   return error;
}

static Int drain_to_receiver(const HChar* bytes, SizeT szB)
{
   while (szB > 0) {
      const Word sent = ht_call(__NR_sendto, fd, bytes, szB, VKI_MSG_NOSIGNAL, NULL, 0);
      if (sent == -VKI_EAGAIN) {
         if (!await(HT_POLLOUT))
            return HT_ETIMEDOUT;
         continue;
      }
      if (sent < 0)
         return -sent;
      bytes += sent;
      szB -= sent;
      patience_ms = VG_MIN(PATIENCE_MS, patience_ms + sent / BYTES_THAT_EARN_A_MS);
   }
   return 0;
}

/* What was sent may still be on its way over a slow link: waits for as long as it moves. */
static Bool await_answer(void)
{
   for (Int before = -1;;) {
      Int queued = 0;
      ht_syscall(__NR_ioctl, fd, VKI_TIOCOUTQ, &queued);
      if (before >= 0 && (before - queued) / BYTES_THAT_EARN_A_MS < PATIENCE_MS)
         return False;
      if (ht_await(fd, VKI_POLLIN, PATIENCE_MS))
         return True;
      before = queued;
   }
}

/* The receiver's reason to refuse, or NULL. A plain listener closes without a word. */
static const HChar* read_refusal(Int* error)
{
   static HChar answer[200];
   const Word szB = ht_call(__NR_read, fd, answer, sizeof answer - 1);
   if (szB < 0 && !*error)
      *error = -szB;
   answer[VG_MAX(szB, 0)] = '\0';
   answer[VG_(strcspn)(answer, "\n")] = '\0';
   ht_make_printable(answer);
   const HChar* reason = answer;
   return skip(&reason, "error: ") ? reason : NULL;
}

const HChar* ht_socket_send(HtContent content)
{
   patience_ms = PATIENCE_MS;
   Int error = connect_to_receiver();
   const HChar* refusal = NULL;
   if (!error) {
      error = content(drain_to_receiver);
      ht_syscall(__NR_shutdown, fd, SHUT_SENDING);
      if (!error && !await_answer())
         error = HT_ETIMEDOUT;
      refusal = read_refusal(&error);
   }
   ht_close(&fd);
   return refusal ? refusal : error ? ht_error_text(error) : NULL;
}

/* The socket never blocks. The program stands still while we wait, so a receiver gets a fixed time,
 * `patience_ms`, and earns more only by taking bytes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/socket.h"

#include "engine/base/descriptors.h"
#include "engine/base/linux.h"

enum {
   CONNECT_MS = 1500, /* time for one lost SYN to be sent again */
   PATIENCE_MS = 3000,
   BYTES_THAT_EARN_A_MS = 100
};

static union {
   struct sockaddr any;
   struct sockaddr_in v4;
   struct sockaddr_in6 v6;
} receiver;

static int fd = -1;
static int patience_ms;

/* Reads digits and nothing else. -1 if there are none, or the number is above `most`. */
static int read_number(const char** text, uint32_t base, int most)
{
   int number = -1;
   for (;; (*text)++) {
      const char c = **text >= 'A' && **text <= 'Z' ? **text - 'A' + 'a' : **text;
      const uint32_t digit = c >= '0' && c <= '9' ? c - '0' : c >= 'a' ? c - 'a' + 10 : 99;
      if (digit >= base)
         return number;
      number = HT_MAX(number, 0) * base + digit;
      if (number > most)
         return -1;
   }
}

static bool skip(const char** text, const char* word)
{
   const size_t length = ht_strlen(word);
   const bool found = ht_starts_with(*text, word);
   *text += found ? length : 0;
   return found;
}

static bool read_v4(const char** text, uint8_t* bytes)
{
   for (uint32_t i = 0; i < 4; i++) {
      const int number = i == 0 || skip(text, ".") ? read_number(text, 10, 255) : -1;
      if (number < 0)
         return false;
      bytes[i] = number;
   }
   return true;
}

static bool read_v6(const char** text, uint8_t* bytes)
{
   int n = 0, gap = -1;
   while (!skip(text, "]")) {
      if (gap < 0 && skip(text, "::")) {
         gap = n;
         continue;
      }
      const int group = n == 0 || n == gap || skip(text, ":") ? read_number(text, 16, 0xFFFF) : -1;
      if (group < 0 || n == 16)
         return false;
      bytes[n++] = group >> 8;
      bytes[n++] = group & 0xFF;
   }
   if (gap < 0)
      return n == 16;
   ht_memmove(bytes + gap + 16 - n, bytes + gap, n - gap);
   ht_memset(bytes + gap, 0, 16 - n);
   return n < 16;
}

bool ht_socket_init(const char* address)
{
   const char* loopback = "127.0.0.1";
   const bool is_v6 = skip(&address, "[");
   const bool has_host = is_v6 ? read_v6(&address, (uint8_t*)&receiver.v6.sin6_addr)
                               : read_v4(skip(&address, "localhost") ? &loopback : &address,
                                         (uint8_t*)&receiver.v4.sin_addr);
   const int port = has_host && skip(&address, ":") ? read_number(&address, 10, 0xFFFF) : -1;
   receiver.any.sa_family = is_v6 ? AF_INET6 : AF_INET;
   uint8_t* port_bytes = (uint8_t*)&receiver.v4.sin_port; /* both kinds have it there */
   port_bytes[0] = (uint32_t)port >> 8;
   port_bytes[1] = port & 0xFF;
   return port > 0 && *address == '\0';
}

static bool await_room(void)
{
   const uint64_t start_ms = ht_stopwatch_us() / 1000;
   const bool ready = patience_ms > 0 && ht_await_output(fd, patience_ms);
   patience_ms -= ht_stopwatch_us() / 1000 - start_ms;
   return ready;
}

static int connect_to_receiver(void)
{
   const int family = receiver.any.sa_family;
   fd = ht_hide_descriptor(ht_call(__NR_socket, family, SOCK_STREAM | O_NONBLOCK | O_CLOEXEC, 0));
   if (fd < 0)
      return -fd;
   int error = -ht_call(__NR_connect, fd, &receiver,
                        family == AF_INET ? sizeof receiver.v4 : sizeof receiver.v6);
   if (error != EINPROGRESS)
      return error;
   if (!ht_await_output(fd, CONNECT_MS))
      return ETIMEDOUT;
   uint32_t szB = sizeof error;
   ht_call(__NR_getsockopt, fd, SOL_SOCKET, SO_ERROR, &error, &szB);
   return error;
}

static int drain_to_receiver(const char* bytes, size_t szB)
{
   while (szB > 0) {
      const long sent = ht_call(__NR_sendto, fd, bytes, szB, MSG_NOSIGNAL, NULL, 0);
      if (sent == -EAGAIN) {
         if (!await_room())
            return ETIMEDOUT;
         continue;
      }
      if (sent < 0)
         return -sent;
      bytes += sent;
      szB -= sent;
      patience_ms = HT_MIN(PATIENCE_MS, patience_ms + sent / BYTES_THAT_EARN_A_MS);
   }
   return 0;
}

/* What was sent may still be on its way over a slow link: waits for as long as it moves. */
static bool await_answer(void)
{
   for (int before = -1;;) {
      int queued = 0;
      ht_call(__NR_ioctl, fd, TIOCOUTQ, &queued);
      if (before >= 0 && (before - queued) / BYTES_THAT_EARN_A_MS < PATIENCE_MS)
         return false;
      if (ht_await_input(fd, PATIENCE_MS))
         return true;
      before = queued;
   }
}

/* The receiver's reason to refuse, or NULL. A plain listener closes without a word. */
static const char* read_refusal(int* error)
{
   static char answer[200];
   const long szB = ht_call(__NR_read, fd, answer, sizeof answer - 1);
   if (szB < 0 && !*error)
      *error = -szB;
   answer[HT_MAX(szB, 0)] = '\0';
   answer[ht_strcspn(answer, "\n")] = '\0';
   ht_make_printable(answer);
   const char* reason = answer;
   return skip(&reason, "error: ") ? reason : NULL;
}

const char* ht_socket_send(HtContent content)
{
   patience_ms = PATIENCE_MS;
   int error = connect_to_receiver();
   const char* refusal = NULL;
   if (!error) {
      error = content(drain_to_receiver);
      ht_call(__NR_shutdown, fd, SHUT_WR);
      if (!error && !await_answer())
         error = ETIMEDOUT;
      refusal = read_refusal(&error);
   }
   ht_close(&fd);
   return refusal ? refusal : error ? ht_error_text(error) : NULL;
}
